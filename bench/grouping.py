"""How many findings one planted fault gives, and how many two of them give together."""

from __future__ import annotations

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path, help="a build with the test plug-ins")
    parser.add_argument("faults", nargs="*", help="default: all")
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_intermixed_args()
    build = args.build_dir.resolve()
    faults = planted.faults(args.faults)
    seeds = range(args.first_seed, args.first_seed + args.seeds)

    def worst_count(fault: planted.Fault) -> int:
        counts = [len(planted.fuzz(build, [fault], s, args.cases)["findings"]) for s in seeds]
        if set(counts) - {1}:
            print(f"{fault.name} gives {counts}", flush=True)
        return max(counts, key=lambda count: abs(count - 1), default=1)

    def pair_count(pair: tuple[planted.Fault, planted.Fault]) -> int:
        count = len(planted.fuzz(build, pair, args.first_seed, args.cases)["findings"])
        if count != 2:
            print(f"{pair[0].name},{pair[1].name} give {count}", flush=True)
        return count

    with ThreadPoolExecutor(args.jobs) as pool:
        alone = Counter(pool.map(worst_count, faults if seeds else []))
        together = Counter(pool.map(pair_count, planted.pairs(faults, args.pairs, args.first_seed)))
    print(f"faults by their findings on the worst seed: {dict(sorted(alone.items()))}")
    print(f"pairs by their findings: {dict(sorted(together.items()))}")


if __name__ == "__main__":
    main()
