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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutants import LIMITS, SWAPS, Bench, Mutant, mutants_of
from results import results_of

FOLDER = Path(__file__).resolve().parents[1] / "harness" / "tests" / "declared"
MORE_SWAPS = {
    **{"%": "/", "fmaxf": "fminf", "expf": "exp2f", "sqrtf": "", "tanhf": "sinhf"},
    **{"rows": "columns", "columns": "rows", "queries": "keys", "keys": "queries"},
    **{"filters": "channels", "channels": "filters", "taps": "width", "weight": "bias"},
    **{"new_top": "top", "gate": "up", "stride": "pad", "continue": "break", "INFINITY": "0"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--mutants", type=int, help="a sample of so many; default: all")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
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
            run = results_of(args.build_dir, "fuzz", "--impl", plugin, "--op", op, *flags, *LIMITS)
            if not run["findings"]:
                print(f"{op}: {mutant.name} survives {run['passed']} cases", flush=True)
            return bool(run["findings"]), run["seconds"]

        outcomes = [one for one in pool.map(attempt, *zip(*chosen)) if one]
    times = [seconds for caught, seconds in outcomes if caught]
    print(
        f"{len(times)} of {len(outcomes)} mutants that compile are caught: "
        f"in {statistics.median(times):.2f} s at the median, and {max(times):.1f} s at most"
    )


if __name__ == "__main__":
    main()
