"""Cases judged in a second, by `tensorvet fuzz` and by a Hypothesis test.

`python3 bench/harness_rate.py BUILD_DIR` measures only our own kernels, and needs no other library.
"""

from __future__ import annotations

import importlib.util
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from results import results_of
from workloads import spread

ROUNDS = 3
BASELINE = "hypothesis"
HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parent / "examples" / "operations"
#: Takes a seed. Gives the cases judged in a second, and in a second of CPU time.
Measure = Callable[[int], tuple[float, float]]


def _hypothesis(name: str, *arguments: object) -> Measure:
    def measure(seed: int) -> tuple[float, float]:
        line = [sys.executable, "-B", str(HERE / name), *map(str, arguments)]
        with tempfile.TemporaryDirectory() as folder:
            rate = float(subprocess.check_output(line, cwd=folder))
        return rate, rate  # It has one thread, which never waits.

    return measure


def _softmax(build_dir: Path) -> Path:
    """The example of a declared operation, with its kernel exported for the Hypothesis test."""
    source = build_dir.resolve() / "bench-softmax.cpp"
    source.write_text(
        f'#include "{EXAMPLE / "softmax.cpp"}"\n'
        'extern "C" TENSORVET_EXPORT void run(float* x, float* y, long m, long n, float scale) {\n'
        "  softmax(x, y, m, n, scale);\n}\n"
    )
    plugin = source.with_suffix(".so")
    subprocess.check_call([build_dir / "bin/tensorvet", "build", source, "-o", plugin, "--", "-O2"])
    return plugin


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _fuzzer(build_dir: Path, seconds: int, *flags: str, op: str = "grid_sample") -> Measure:
    def measure(seed: int) -> tuple[float, float]:
        plan = [f"--op={op}", f"--seed={seed}", f"--time={seconds}"]
        before = _cpu_seconds()
        result = results_of(build_dir, "fuzz", *plan, f"--python={sys.executable}", *flags)
        judged = result["passed"] + result["failed"]
        return judged / result["seconds"], judged / (_cpu_seconds() - before)

    return measure


def run(build_dir: Path, peers: bool = True) -> list[dict[str, Any]]:
    """Each row is compared with the one that it names under `against`."""
    contenders: dict[str, tuple[Measure, str]] = {}
    if peers and importlib.util.find_spec("hypothesis"):
        contenders[BASELINE] = (_hypothesis("hypothesis_baseline.py"), "")
    for impl, seconds in [("cpu", 4), *[("onnxruntime", 8)] * peers]:
        contenders[impl] = (_fuzzer(build_dir, seconds, f"--impl={impl}"), BASELINE)
        two_jobs = _fuzzer(build_dir, seconds, f"--impl={impl}", "--jobs=2")
        contenders[f"{impl} --jobs 2"] = (two_jobs, impl)
    if (build_dir / "lib/tensorvet/fuzz-grid_sample").exists():
        contenders["cpu --engine libfuzzer"] = (_fuzzer(build_dir, 4, "--engine=libfuzzer"), "cpu")
    plugin = _softmax(build_dir)
    declared: tuple[str, ...] = (f"--impl={plugin}", f"--define={EXAMPLE / 'ops.json'}")
    contenders["softmax"] = (_fuzzer(build_dir, 4, *declared, op="softmax"), "cpu")
    if importlib.util.find_spec("hypothesis"):
        contenders["softmax, hypothesis"] = (_hypothesis("hypothesis_softmax.py", plugin), "")
    declared += (f"--reference={EXAMPLE / 'reference.py'}",)
    contenders["softmax --reference"] = (
        _fuzzer(build_dir, 4, *declared, op="softmax"),
        "softmax, hypothesis",
    )
    rounds = [
        {name: measure(seed) for name, (measure, _) in contenders.items()}
        for seed in range(1, ROUNDS + 1)
    ]
    rates = {name: [one[name][0] for one in rounds] for name in contenders}
    median = {name: statistics.median(values) for name, values in rates.items()}
    return [
        {
            "name": name,
            "cases_per_second": median[name],
            "spread": spread(rates[name]),
            "cases_per_cpu_second": statistics.median(one[name][1] for one in rounds),
            "against": against if against in median else None,
            "ratio": median[name] / median[against] if against in median else None,
        }
        for name, (_, against) in contenders.items()
    ]


def table(rows: list[dict[str, Any]]) -> str:
    lines = [f"{'':<24}{'cases/s':>10}{'spread':>8}{'cases/CPU s':>13}  ratio"]
    for row in rows:
        ratio = f"{row['ratio']:.3g} x {row['against']}" if row["against"] else "-"
        lines.append(
            f"{row['name']:<24}{row['cases_per_second']:10.0f}{row['spread']:8.0%}"
            f"{row['cases_per_cpu_second']:13.0f}  {ratio}"
        )
    if rows[0]["name"] != BASELINE:
        lines.append("the baseline was skipped: it needs `scripts/bench`, and Hypothesis")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(run(Path(sys.argv[1]), peers=False)))
