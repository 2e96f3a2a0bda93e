"""The benchmarks that need no GPU. Each part prints its tables of docs/performance.md."""

from __future__ import annotations

import argparse
import importlib.metadata
import importlib.util
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cpu_kernel
import declared_mutants
import emulation_rate
import false_alarms
import harness_rate
import mutants
import sizes
import time_to_catch

PEERS = ("torch", "onnxruntime")
#: How each part measures a build, and how it lays out the results.
PARTS: dict[str, tuple[Callable[[Path], Any], Callable[[Any], str]]] = {
    "harness": (harness_rate.run, harness_rate.table),
    "emulation": (emulation_rate.run, emulation_rate.table),
    "time_to_catch": (partial(time_to_catch.run, seeds=2), time_to_catch.table),
    "declared_mutants": (lambda build: declared_mutants.run([str(build)]), declared_mutants.table),
    "mutants": (lambda build: mutants.run([str(build)]), mutants.table),
    "false_alarms": (false_alarms.run, false_alarms.table),
    "sizes": (sizes.run, sizes.table),
    "cpu_kernel": (cpu_kernel.run, cpu_kernel.table),
    "cpu_backward": (
        partial(cpu_kernel.run, backward=True),
        partial(cpu_kernel.table, backward=True),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("parts", nargs="*", help="default: all")
    parser.add_argument("--json", type=Path)
    args = parser.parse_intermixed_args()
    for name in set(args.parts) - PARTS.keys():
        parser.error(f"{name} is not one of the parts {', '.join(PARTS)}")
    missing = [name for name in PEERS if not importlib.util.find_spec(name)]
    if missing:
        parser.error(f"{sys.executable} has no {' and no '.join(missing)}")
    if args.json:
        args.json.parent.mkdir(parents=True, exist_ok=True)

    results: dict[str, Any] = {"cores": os.cpu_count()}
    results["versions"] = {name: importlib.metadata.version(name) for name in PEERS}
    for name in args.parts or PARTS:
        run, table = PARTS[name]
        results[name] = run(args.build_dir)
        print(table(results[name]), end="\n\n", flush=True)
        if args.json:  # After each part, so that one that fails does not lose the others.
            args.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
