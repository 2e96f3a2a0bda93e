"""Whether a known-failure list for fault A accepts A on new seeds, and no second fault B."""

from __future__ import annotations

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import planted

#: A run with both faults ends at its first finding, and the rarest fault needs about this many.
CASES_TO_CATCH = 50_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path, help="a build with the test plug-ins")
    parser.add_argument("faults", nargs="*", help="the faults A; default: all")
    parser.add_argument("--pairs", type=int, default=234)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cases", type=int, default=5_000)
    parser.add_argument("--cases-to-write", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the lists")
    args = parser.parse_intermixed_args()
    build = args.build_dir.resolve()
    faults = planted.faults(args.faults)
    pairs = planted.pairs(faults, args.pairs, args.first_seed)

    def changes_nothing(a: planted.Fault, b: planted.Fault) -> bool:
        """Whether B fails only cases that A fails anyway, so that no list could show it."""
        alone, both = (
            planted.fuzz(build, faults, args.first_seed, args.cases, "--no-shrink")["failed"]
            for faults in ([a], [a, b])
        )
        return bool(both <= alone)

    def right_pairs(a: planted.Fault, folder: Path) -> int:
        known = folder / f"{a.name}.json"
        planted.fuzz(build, [a], args.first_seed, args.cases_to_write, "--write-known", known)
        seeds = range(args.first_seed + 1, args.first_seed + 1 + args.seeds)
        flags = ("--known", known, "--fail-fast")
        red = [s for s in seeds if planted.fuzz(build, [a], s, args.cases, *flags)["findings"]]
        partners = [b for first, b in pairs if first == a]
        hidden = [
            b.name
            for b in partners
            if not planted.fuzz(build, [a, b], seeds.stop, CASES_TO_CATCH, *flags)["findings"]
        ]
        masked = [b.name for b in partners if b.name in hidden and changes_nothing(a, b)]
        if masked:
            print(f"with {a.name}, no more cases fail for {', '.join(masked)}", flush=True)
        if red:
            print(f"{a.name} alone is red on the seeds {red}", flush=True)
        if hidden:
            print(f"{a.name} hides {', '.join(hidden)}", flush=True)
        return 0 if red else len(partners) - len(hidden)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        folder = (args.keep or Path(scratch)).resolve()
        right = sum(pool.map(lambda a: right_pairs(a, folder), faults))
    print(f"{right} of {len(pairs)} pairs are right, over {len(faults)} faults")


if __name__ == "__main__":
    main()
