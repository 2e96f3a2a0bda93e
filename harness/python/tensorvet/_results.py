"""What a run gives back, or raises."""

from __future__ import annotations

import unittest
from dataclasses import dataclass, field, fields
from typing import Any


def _pick(cls: type[Any], record: dict[str, Any]) -> dict[str, Any]:
    return {item.name: record[item.name] for item in fields(cls)}


@dataclass(frozen=True)
class Finding:
    """A group of failures with one cause. `case` is the smallest, as a case file has it."""

    op: str
    kind: str
    rule: str
    count: int
    summary: str
    replay: str
    case: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Result:
    """The counts are cases. `report` is what the command prints."""

    name: str
    version: str
    passed: int
    failed: int
    unsupported: int
    known: int
    seconds: float
    findings: tuple[Finding, ...]
    report: str = field(repr=False)


def to_result(record: dict[str, Any], report: str) -> Result:
    findings = tuple(Finding(**_pick(Finding, finding)) for finding in record["findings"])
    return Result(**_pick(Result, {**record, "findings": findings, "report": report}))


class FindingsError(AssertionError):
    """The implementation has faults."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.report)
        self.result = result


class SetupError(RuntimeError):
    """Nothing could run: bad arguments, a plug-in that does not load, or no supported case."""


class NoDeviceError(unittest.SkipTest):
    """The implementation's device is absent. pytest and unittest count the test as skipped."""
