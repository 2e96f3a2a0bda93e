"""Cases of grid_sample judged in a second on emulated CUDA kernels, beside the CPU reference."""

from __future__ import annotations

import argparse
import itertools
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from results import markdown, results_of, rounded

SOURCE = Path(__file__).resolve().parent.parent / "harness/tests/planted" / "cuda" / "plugin.cu"
STYLES = {
    "flat": "no barrier, 128 threads in a block",
    "staged": "one barrier, 256 threads",
    "cached": "barriers in a loop, 32 threads",
    "quads": "shuffles, 64 threads",
}
ROUNDS = 3
SECONDS = 2


def run(build_dir: Path) -> list[dict[str, Any]]:
    rates: dict[str, list[float]] = {name: [] for name in ("cpu", *STYLES)}
    with tempfile.TemporaryDirectory() as folder:
        command, kernel = build_dir / "bin" / "tensorvet", Path(folder, "k.so")
        subprocess.run([command, "build", SOURCE, "--emulate-cuda", "-o", kernel], check=True)
        for seed, name in itertools.product(range(1, ROUNDS + 1), rates):
            flags = [] if name == "cpu" else [f"--impl={kernel}", f"--option=style={name}"]
            plan = ["--op=grid_sample", f"--time={SECONDS}", f"--seed={seed}"]
            result = results_of(build_dir, "fuzz", *plan, *flags)
            if result["findings"]:
                raise RuntimeError(f"{name} has a fault: {result['findings'][0]['summary']}")
            rates[name].append(result["passed"] / result["seconds"])
    median = {name: statistics.median(values) for name, values in rates.items()}
    return [
        {"name": name, "cases_per_second": rate, "times_cpu": rate / median["cpu"]}
        for name, rate in median.items()
    ]


def table(rows: list[dict[str, Any]]) -> str:
    return markdown(
        ["kernel", "cases a second:", "ratio to `cpu`:"],
        (
            [STYLES[row["name"]], rounded(row["cases_per_second"]), f"{row['times_cpu']:.2f}"]
            for row in rows
            if row["name"] in STYLES
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path)
    print(table(run(parser.parse_args().build_dir)))
