"""Cases of grid_sample judged in a second, by `tensorvet fuzz` and by a Hypothesis test."""

from __future__ import annotations

import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workloads import spread

ROUNDS = 3
BASELINE = "hypothesis"


def _baseline(seed: int) -> float:
    script = Path(__file__).resolve().with_name("hypothesis_baseline.py")
    with tempfile.TemporaryDirectory() as folder:
        return float(subprocess.check_output([sys.executable, "-B", script], cwd=folder))


def _fuzzer(build_dir: Path, impl: str, jobs: int, seconds: int) -> Callable[[int], float]:
    def measure(seed: int) -> float:
        command = [str(build_dir / "bin" / "tensorvet"), "fuzz", "--op=grid_sample", "--json=-"]
        command += [f"--impl={impl}", f"--python={sys.executable}", f"--jobs={jobs}"]
        with tempfile.TemporaryDirectory() as folder:
            command += [f"--seed={seed}", f"--time={seconds}", f"--out={folder}"]
            done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise RuntimeError(done.stderr)
        (result,) = json.loads(done.stdout)["implementations"]
        # Unsupported cases are not judged, and so do not count.
        return float((result["passed"] + result["failed"]) / result["seconds"])

    return measure


def run(build_dir: Path) -> list[dict[str, Any]]:
    contenders: dict[str, Callable[[int], float]] = {}
    if importlib.util.find_spec("hypothesis"):
        contenders[BASELINE] = _baseline
    for impl, seconds in (("cpu", 2), ("onnxruntime", 8)):
        for jobs in (1, 2):
            contenders[f"{impl} jobs={jobs}"] = _fuzzer(build_dir, impl, jobs, seconds)
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for seed in range(1, ROUNDS + 1):
        for name, measure in contenders.items():
            rates[name].append(measure(seed))
    median = {name: statistics.median(values) for name, values in rates.items()}
    return [
        {
            "name": name,
            "cases_per_second": median[name],
            "spread": spread(rates[name]),
            "times_baseline": median[name] / median[BASELINE] if BASELINE in median else None,
            "times_one_job": median[name] / median[name.replace("jobs=2", "jobs=1")],
        }
        for name in rates
    ]


def table(rows: list[dict[str, Any]]) -> str:
    lines = [f"{'grid_sample':<22}{'cases/s':>10}{'spread':>8}{'x baseline':>12}{'x one job':>11}"]
    for row in rows:
        ratio = "-" if row["times_baseline"] is None else f"{row['times_baseline']:.1f}"
        lines.append(
            f"{row['name']:<22}{row['cases_per_second']:10.0f}{row['spread']:8.0%}"
            f"{ratio:>12}{row['times_one_job']:11.2f}"
        )
    if rows[0]["name"] != BASELINE:
        lines.append(f"the baseline was skipped: {sys.executable} has no hypothesis")
    return "\n".join(lines)
