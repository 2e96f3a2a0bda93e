"""Checks the suite's expected values against other libraries, without tensorvet's runner."""
