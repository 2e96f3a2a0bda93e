"""Runs the command for a benchmark, and lays out its results."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def results_of(build_dir: Path, *arguments: object) -> dict[str, Any]:
    """Those of a run's one implementation. It runs in an empty folder, so give absolute paths."""
    line = [str(build_dir.resolve() / "bin" / "tensorvet"), *map(str, arguments), "--json=-"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{' '.join(line)}: {done.stderr.strip()}")
    return dict(json.loads(done.stdout)["implementations"][0])


def markdown(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table as docs/performance.md has it. A column whose name ends in ":" is aligned right."""
    rule = ["---:" if name.endswith(":") else "---" for name in columns]
    lines = [[name.removesuffix(":") for name in columns], rule, *rows]
    return "\n".join("|" + "".join(f" {c} |" if c != "" else " |" for c in line) for line in lines)


def rounded(number: float) -> str:
    """To three digits, or to a whole number where that has fewer."""
    return f"{float(f'{number:.3g}'):,.0f}"
