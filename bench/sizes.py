"""The time and memory of runs on many cases and on large tensors. It needs NumPy."""

from __future__ import annotations

import importlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from results import markdown

SUITE = Path(__file__).resolve().parents[1] / "conformance" / "cases"
COPIES = 10
#: Of x and of the result: 32 MiB of float32.
SHAPE = (1, 8, 1024, 1024)
#: A process starts with its parent's peak of memory, so the parent has to be a small one.
LAUNCHER = (
    "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:], stdout=sys.stderr); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def _measure(build_dir: Path, folder: Path, *arguments: str) -> dict[str, float]:
    line = [str(build_dir.resolve() / "bin" / "tensorvet"), *arguments, "--json=results.json"]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *line], cwd=folder, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(line)}: {done.stderr.strip()}")
    results = json.loads((folder / "results.json").read_text())
    cases = results["implementations"][0]["passed"] if "implementations" in results else 1
    return {"cases": cases, "seconds": seconds, "megabytes": int(done.stdout) * 1024 / 1e6}


def _write_copies(folder: Path) -> None:
    folder.mkdir()
    cases = [c for path in SUITE.glob("*.json") for c in json.loads(path.read_text())["cases"]]
    for number in range(COPIES):
        renamed = [{**case, "id": f"{case['id']}-copy{number}"} for case in cases]
        (folder / f"{number}.json").write_text(json.dumps({"format": 1, "cases": renamed}))


def _write_large_case(folder: Path) -> None:
    """Its grid samples the centre of each pixel, so the result is x."""
    np = importlib.import_module("numpy")
    np.save(folder / "x.npy", np.random.default_rng(1).standard_normal(SHAPE, np.float32))
    centres = [(2 * np.arange(n, dtype=np.float32) + 1) / n - 1 for n in (SHAPE[3], SHAPE[2])]
    np.save(folder / "grid.npy", np.stack(np.meshgrid(*centres), -1)[None])
    inputs = {name: {"npy": f"{name}.npy"} for name in ("x", "grid")}
    case = {"id": "large", "op": "grid_sample", "inputs": inputs, "expect": inputs["x"]}
    (folder / "large.json").write_text(json.dumps(case))


RUNS = {
    "`check`": ["check"],
    f"`check` on {COPIES} copies of the suite, with new ids": ["check", "copies"],
    "`check --large`": ["check", "--large"],
    "`verify` on an x and a result of 32 MiB each": ["verify", "large.json"],
    "`check` on that x, with the result as `expect`": ["check", "large.json"],
}


def run(build_dir: Path) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_copies(folder / "copies")
        _write_large_case(folder)
        return [{"name": name, **_measure(build_dir, folder, *line)} for name, line in RUNS.items()]


def table(rows: list[dict[str, Any]]) -> str:
    return markdown(
        ["run", "cases:", "time:", "largest process:"],
        (
            [r["name"], f"{r['cases']:,}", f"{r['seconds']:.1f} s", f"{r['megabytes']:,.0f} MB"]
            for r in rows
        ),
    )
