"""Wall seconds from a cold start of `tensorvet fuzz` to its report of each planted fault."""

from __future__ import annotations

import argparse
import json
import math
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from results import markdown, results_of

MANIFEST = Path(__file__).resolve().parent.parent / "harness/tests/planted" / "manifest.json"
GIVE_UP_SECONDS = 20


def catch(build_dir: Path, fault: str, seed: int) -> tuple[float, int]:
    """Returns the seconds, shrinking included, and the cases that it took. A miss takes forever."""
    flags = [f"--impl={build_dir}/test-plugins/mutants.so", f"--option=fault={fault}"]
    flags += ["--fail-fast", "--jobs=1", f"--seed={seed}", f"--time={GIVE_UP_SECONDS}"]
    start = time.perf_counter()
    result = results_of(build_dir, "fuzz", *flags)
    seconds = time.perf_counter() - start
    return seconds if result["findings"] else math.inf, result["passed"] + result["failed"]


def run(build_dir: Path, seeds: int, only: Sequence[str] = ()) -> list[dict[str, Any]]:
    """One row for each fault that fuzzing can reach. A time that a miss decides is None."""
    faults = [f for f in json.loads(MANIFEST.read_text())["faults"] if not f["large_only"]]
    unknown = set(only) - {fault["name"] for fault in faults}
    if unknown or seeds < 1:
        raise ValueError(
            f"no such fault: {sorted(unknown)}" if unknown else "seeds must be positive"
        )
    rows = []
    for fault in (fault for fault in faults if not only or fault["name"] in only):
        runs = [catch(build_dir.resolve(), fault["name"], seed) for seed in range(1, seeds + 1)]
        seconds, cases = zip(*runs)
        times = {"median_seconds": statistics.median(seconds), "max_seconds": max(seconds)}
        rows.append(
            {
                **{key: fault.get(key) for key in ("name", "kind", "op", "upstream")},
                "hangs": "timeout" in fault["found_as"],
                "seeds": seeds,
                "caught": sum(map(math.isfinite, seconds)),
                **{key: value if math.isfinite(value) else None for key, value in times.items()},
                "median_cases": statistics.median(cases),
                "max_cases": max(cases),
            }
        )
    return rows


def table(rows: list[dict[str, Any]]) -> str:
    lines = []
    for name, hangs in (("returns or crashes", False), ("hangs until the time limit", True)):
        group = [row for row in rows if row["hangs"] == hangs]
        if group:
            caught, runs = (sum(row[key] for row in group) for key in ("caught", "seeds"))
            median = statistics.median(row["median_seconds"] or math.inf for row in group)
            worst = max(row["max_seconds"] or math.inf for row in group)
            times = f"{median:.2f} s", f"{worst:.1f} s"
            lines.append([name, len(group), f"{caught} of {runs}", *times])
    return markdown(
        ["a faulty call", "faults:", "caught, in runs:", "median:", "slowest run:"], lines
    )


def each_fault(rows: list[dict[str, Any]]) -> str:
    lines = [f"{'fault':32} {'caught':>6} {'median s':>9} {'max s':>9} {'max cases':>10}"]
    for row in sorted(rows, key=lambda row: -(row["max_seconds"] or math.inf)):
        median, worst = (
            "missed" if row[key] is None else f"{row[key]:.3f}"
            for key in ("median_seconds", "max_seconds")
        )
        lines.append(
            f"{row['name']:32} {row['caught']:6} {median:>9} {worst:>9} {row['max_cases']:10}"
        )
    caught, runs = (sum(row[key] for row in rows) for key in ("caught", "seeds"))
    return "\n".join(
        [*lines, f"{len(rows)} faults, the slowest first: {caught} of {runs} runs caught theirs"]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path, help="a build with tensorvet_mutants")
    parser.add_argument("faults", nargs="*", help="default: all")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--json", type=Path)
    args = parser.parse_intermixed_args()
    try:
        rows = run(args.build_dir, args.seeds, args.faults)
    except (OSError, RuntimeError, ValueError) as error:
        print(f"time_to_catch: {error}", file=sys.stderr)
        return 2
    if args.json:
        args.json.write_text(json.dumps(rows, indent=2) + "\n")
    print(each_fault(rows))
    return 0 if all(row["caught"] == args.seeds for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
