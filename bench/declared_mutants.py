"""How many one-token mutants of ten declared operations are caught, and how soon.

Run it with a Python that has NumPy. It prints each mutant that survives.
"""

from __future__ import annotations

import argparse
import random
import re
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutants import LIMITS, SWAPS, Bench, Mutant, mutants_of
from results import markdown, results_of

FOLDER = Path(__file__).resolve().parents[1] / "harness" / "tests" / "declared"
MORE_SWAPS = {
    **{"%": "/", "fmaxf": "fminf", "expf": "exp2f", "sqrtf": "", "tanhf": "sinhf"},
    **{"rows": "columns", "columns": "rows", "queries": "keys", "keys": "queries"},
    **{"filters": "channels", "channels": "filters", "taps": "width", "weight": "bias"},
    **{"new_top": "top", "gate": "up", "stride": "pad", "continue": "break", "INFINITY": "0"},
}


def run(arguments: Sequence[str] | None = None) -> dict[str, float]:
    """Takes the arguments of the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--mutants", type=int, help="a sample of so many; default: all")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args(arguments)
    source = (FOLDER / "kernels.c").read_text()
    every = [
        (mark[1], mutant)
        for mark in re.finditer(r"/\* mutants of (\w+) \*/", source)
        for mutant in mutants_of(
            source, mark.start(), source.index("  return 1;", mark.start()), SWAPS | MORE_SWAPS
        )
    ]
    chosen = random.Random(1).sample(every, len(every))[: args.mutants]
    flags = [f"--define={FOLDER / 'ops.json'}", f"--reference={FOLDER / 'reference.py'}"]
    flags += [f"--python={sys.executable}", f"--time={args.seconds}", "--seed=1", "--fail-fast"]

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        bench = Bench(args.build_dir.resolve(), source, Path(scratch), 0)

        def attempt(op: str, mutant: Mutant) -> tuple[bool, float] | None:
            """Whether it is caught, and the seconds up to its shrunk finding."""
            plugin = bench.plugin(mutant)
            if not plugin:
                return None
            seen = results_of(args.build_dir, "fuzz", "--impl", plugin, "--op", op, *flags, *LIMITS)
            if not seen["findings"]:
                print(f"{op}: {mutant.name} survives {seen['passed']} cases", file=sys.stderr)
            return bool(seen["findings"]), seen["seconds"]

        outcomes = [one for one in pool.map(attempt, *zip(*chosen)) if one]
    times = [seconds for caught, seconds in outcomes if caught]
    return {
        "mutants": len(outcomes),
        "caught": len(times),
        "median_seconds": statistics.median(times),
        "max_seconds": max(times),
    }


def table(row: Mapping[str, float]) -> str:
    times = f"{row['median_seconds']:.2f} s", f"{row['max_seconds']:.1f} s"
    columns = ["mutants that compile:", "caught:", "median:", "slowest:"]
    return markdown(columns, [[row["mutants"], row["caught"], *times]])


if __name__ == "__main__":
    print(table(run()))
