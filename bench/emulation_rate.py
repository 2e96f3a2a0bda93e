"""Cases of grid_sample judged in a second on emulated CUDA kernels, beside the CPU reference."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent / "harness/tests/planted" / "cuda" / "plugin.cu"
STYLES = {
    "flat": "no barrier, 128 threads",
    "staged": "one barrier, 256 threads",
    "cached": "barriers in a loop, 32 threads",
    "quads": "shuffles, 64 threads",
}
ROUNDS = 3


def run(build_dir: Path) -> list[dict[str, Any]]:
    command = build_dir.resolve() / "bin" / "tensorvet"
    contenders = {"cpu": ["--impl=cpu"]}
    contenders.update({name: ["--impl=k.so", f"--option=style={name}"] for name in STYLES})
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [command, "build", SOURCE, "--emulate-cuda", "-ok.so"], cwd=folder, check=True
        )
        for seed in range(1, ROUNDS + 1):
            for name, flags in contenders.items():
                plan = ["--op=grid_sample", "--time=2", f"--seed={seed}", "--json=-"]
                done = subprocess.run(
                    [command, "fuzz", *plan, *flags], cwd=folder, check=True, capture_output=True
                )
                (result,) = json.loads(done.stdout)["implementations"]
                rates[name].append(result["passed"] / result["seconds"])
    median = {name: statistics.median(values) for name, values in rates.items()}
    return [
        {"name": name, "cases_per_second": rate, "times_cpu": rate / median["cpu"]}
        for name, rate in median.items()
    ]


def table(rows: list[dict[str, Any]]) -> str:
    lines = [f"{'emulated CUDA':<42}{'cases/s':>10}{'x cpu':>8}"]
    for row in rows:
        name = f"{row['name']}: {STYLES.get(row['name'], 'the reference')}"
        lines.append(f"{name:<42}{row['cases_per_second']:10.0f}{row['times_cpu']:8.2f}")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path)
    print(table(run(parser.parse_args().build_dir)))
