"""Writes the conformance suite. Shares nothing with the oracle or the references."""
