"""All the benchmarks that need no GPU. It runs in a Python that has torch and onnxruntime."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import sys
from pathlib import Path

import cpu_kernel
import emulation_rate
import harness_rate
import time_to_catch

SEEDS = 3


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    missing = [name for name in ("torch", "onnxruntime") if not importlib.util.find_spec(name)]
    if missing:
        parser.error(f"{sys.executable} has no {' and no '.join(missing)}")
    if args.json:
        args.json.parent.mkdir(parents=True, exist_ok=True)

    rates = harness_rate.run(args.build_dir)
    print(harness_rate.table(rates), end="\n\n", flush=True)
    emulated = emulation_rate.run(args.build_dir)
    print(emulation_rate.table(emulated), end="\n\n", flush=True)
    catches = time_to_catch.run(args.build_dir, SEEDS)
    print(time_to_catch.table(catches, slowest=8), end="\n\n", flush=True)
    kernels = cpu_kernel.run(args.build_dir)
    print(cpu_kernel.table(kernels), end="\n\n", flush=True)
    gradients = cpu_kernel.run(args.build_dir, backward=True)
    print(cpu_kernel.table(gradients))
    if args.json:
        versions = {name: sys.modules[name].__version__ for name in ("torch", "onnxruntime")}
        results = {"cores": os.cpu_count(), "versions": versions, "harness": rates}
        results["emulation"] = emulated
        results.update(time_to_catch=catches, cpu_kernel=kernels, cpu_backward=gradients)
        args.json.write_text(json.dumps(results, indent=2) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
