"""Judges a result that has been computed already."""

from __future__ import annotations

import functools
import json
import operator
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tensorvet._results import SetupError
from tensorvet._run import command


@dataclass(frozen=True)
class Verified:
    """How many elements were judged, and how many of those may have any value."""

    elements: int
    free: int


class WrongResultError(AssertionError):
    """`index` is that of the first wrong element of `output`. A wrong shape or dtype has none."""

    def __init__(
        self, message: str, output: str | None = None, index: tuple[int, ...] | None = None
    ) -> None:
        super().__init__(message)
        self.output, self.index = output, index


@functools.cache
def _operations() -> dict[str, Any]:
    line = [str(command()), "list", "operations", "--json=-"]
    listed = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    return {entry["name"]: entry for entry in listed["operations"]}


def _by_name(given: Any, names: Sequence[str], what: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        named = dict(given)
    else:
        items = given if isinstance(given, (list, tuple)) else [given]
        named = dict(zip(names, items)) if len(items) == len(names) else {}
    if set(named) != set(names):
        raise ValueError(f"{what} must be {' and '.join(names)}, in a sequence or by name")
    return named


def _case(op: str, inputs: Any, output: Any, folder: Path) -> dict[str, object]:
    from tensorvet._arrays import described, saved  # It imports NumPy, which is slow.

    if op not in _operations():
        raise ValueError(f"op is {op!r}, not one of {', '.join(_operations())}")
    spec = _operations()[op]
    tensors = _by_name(inputs, spec["inputs"], "inputs")
    if spec["predicate"]:
        return {
            "inputs": {"tensor": described(tensors["tensor"])},
            "expect": {"result": bool(output)},
        }

    def save_all(named: Mapping[str, Any]) -> dict[str, object]:
        return {name: saved(value, folder / f"{name}.npy") for name, value in named.items()}

    outputs = save_all(_by_name(output, spec["outputs"], "output"))
    return {"inputs": save_all(tensors), "expect": outputs.get("output") or {"outputs": outputs}}


def verify(
    op: str,
    inputs: Any,
    output: Any,
    *,
    like: str | None = None,
    precision: str | None = None,
    **attributes: str | int,
) -> Verified:
    """Raises WrongResultError unless the oracle accepts `output` as the result of `op`.

    Tensors are NumPy arrays or any DLPack producers. The attributes are those of a case file.
    Raises SetupError if the bounds leave most of an output unconstrained.
    """
    __tracebackhide__ = True
    given = {k: v if isinstance(v, str) else operator.index(v) for k, v in attributes.items()}
    terms = {"like": like, "precision": precision}
    flags = [f"--{name}={value}" for name, value in terms.items() if value is not None]
    with tempfile.TemporaryDirectory(prefix="tensorvet-") as folder:
        case = {"id": op, "op": op, "attributes": given, **_case(op, inputs, output, Path(folder))}
        Path(folder, "verify").write_text(json.dumps(case))
        line = [str(command().absolute()), "verify", "verify", "--json=-", *flags]
        done = subprocess.run(
            line, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
    if done.returncode not in (0, 1, 2) or not done.stdout:
        raise SetupError(done.stderr.strip())
    (verdict,) = json.loads(done.stdout)["verdicts"]
    if done.returncode == 2:
        raise SetupError(verdict["message"])
    if done.returncode == 1:
        index = tuple(verdict["index"]) if "index" in verdict else None
        raise WrongResultError(verdict["message"], verdict.get("output"), index)
    return Verified(verdict["elements_judged"], verdict["elements_free"])
