"""Checks or fuzzes an implementation from a test. A finding raises an AssertionError."""

from tensorvet._results import Finding, FindingsError, NoDeviceError, Result, SetupError
from tensorvet._run import check, command, fuzz, replay

__all__ = [
    "Finding",
    "FindingsError",
    "NoDeviceError",
    "Result",
    "SetupError",
    "check",
    "command",
    "fuzz",
    "replay",
]
