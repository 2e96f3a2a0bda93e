"""Runs the command for a benchmark."""

from __future__ import annotations

import json
import subprocess
import tempfile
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
