"""Cases judged in a second, by `tensorvet fuzz` and by a Hypothesis test.

`python3 bench/harness_rate.py BUILD_DIR` measures only our own kernels, and needs only NumPy.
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

from results import markdown, results_of, rounded
from workloads import spread

ROUNDS = 3
SECONDS = 3
#: Its first seconds go to shrinking its findings.
ONNXRUNTIME_SECONDS = 10
BASELINE = "the Hypothesis test"
SOFTMAX_BASELINE = "the Hypothesis test of softmax"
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


def _softmax(build_dir: Path, folder: Path) -> Path:
    """The example of a declared operation, with its kernel exported for the Hypothesis test."""
    source = folder / "softmax.cpp"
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


def _fuzzer(build_dir: Path, seconds: float, *flags: str, op: str = "grid_sample") -> Measure:
    def measure(seed: int) -> tuple[float, float]:
        plan = [f"--op={op}", f"--seed={seed}", f"--time={seconds}"]
        before = _cpu_seconds()
        result = results_of(build_dir, "fuzz", *plan, f"--python={sys.executable}", *flags)
        judged = result["passed"] + result["failed"]
        return judged / result["seconds"], judged / (_cpu_seconds() - before)

    return measure


def _contenders(build_dir: Path, peers: bool, folder: Path) -> dict[str, tuple[Measure, str]]:
    """Each has the name of the one that it is compared with."""
    contenders: dict[str, tuple[Measure, str]] = {}
    if peers and importlib.util.find_spec("hypothesis"):
        contenders[BASELINE] = (_hypothesis("hypothesis_baseline.py"), "")
    for impl, seconds in [("cpu", SECONDS), *[("onnxruntime", ONNXRUNTIME_SECONDS)] * peers]:
        contenders[f"`{impl}`"] = (_fuzzer(build_dir, seconds, f"--impl={impl}"), BASELINE)
        two_jobs = _fuzzer(build_dir, seconds, f"--impl={impl}", "--jobs=2")
        contenders[f"`{impl} --jobs 2`"] = (two_jobs, f"`{impl}`")
    if (build_dir / "lib/tensorvet/fuzz-grid_sample").exists():
        guided = _fuzzer(build_dir, SECONDS, "--engine=libfuzzer")
        contenders["`cpu --engine libfuzzer`"] = (guided, "`cpu`")
    plugin = _softmax(build_dir, folder)
    if importlib.util.find_spec("hypothesis"):
        contenders[SOFTMAX_BASELINE] = (_hypothesis("hypothesis_softmax.py", plugin), "")
    declared = [f"--impl={plugin}", f"--define={EXAMPLE / 'ops.json'}"]
    for name, flags, against in [
        ("with the NumPy reference", [f"--reference={EXAMPLE / 'reference.py'}"], SOFTMAX_BASELINE),
        ("without a reference", [], "`cpu`"),
    ]:
        measure = _fuzzer(build_dir, SECONDS, *declared, *flags, op="softmax")
        contenders[f"softmax {name}"] = (measure, against)
    return contenders


def run(build_dir: Path, peers: bool = True) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        contenders = _contenders(build_dir, peers, Path(folder))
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
    def ratio(row: dict[str, Any]) -> str:
        if not row["against"]:
            return ""
        times = f"{row['ratio']:.2g}" if row["ratio"] < 10 else rounded(row["ratio"])
        return f"{times} times {row['against']}"

    return markdown(
        ["run", "cases a second:", "spread:", "ratio"],
        ([r["name"], rounded(r["cases_per_second"]), f"{r['spread']:.0%}", ratio(r)] for r in rows),
    )


if __name__ == "__main__":
    print(table(run(Path(sys.argv[1]), peers=False)))
