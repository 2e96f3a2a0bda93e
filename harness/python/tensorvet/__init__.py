"""Checks or fuzzes an implementation from a test. A finding raises an AssertionError."""

from tensorvet._results import Finding, FindingsError, NoDeviceError, Result, SetupError
from tensorvet._run import check, command, fuzz, replay
from tensorvet._verify import Verified, WrongResultError, verify

__all__ = [
    "Finding",
    "FindingsError",
    "NoDeviceError",
    "Result",
    "SetupError",
    "Verified",
    "WrongResultError",
    "check",
    "command",
    "fuzz",
    "replay",
    "verify",
]
