"""Times the CPU GridSample kernel against PyTorch's and ONNX Runtime's, at equal thread counts.

Run it with a Python that has torch and onnxruntime:

    python bench/cpu_kernel.py BUILD_DIR [--backward] [--only TEXT] [--json FILE]
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import importlib
import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from plugin_binding import Plugin
from workloads import GRIDS, Workload, check_agreement, onnx_model, spread

WORKLOADS = [
    *(
        Workload(mode, shape)
        for shape in ((1, 32, 128, 128), (8, 3, 256, 256))
        for mode in ("linear", "nearest", "cubic")
    ),
    Workload("linear", (1, 4, 64, 64, 64)),
]
THREADS = (1, 2)
PEERS = ("torch", "onnxruntime")
ROUNDS = 5
SECONDS_PER_TURN = 0.03
# Long enough for the last contender's idle threads to stop spinning on the cores.
SECONDS_BETWEEN_TURNS = 0.05

Call = Callable[[], object]


def _keep_freed_memory() -> None:
    """PyTorch allocates its output in each call. Spare it the page faults of fresh memory."""
    trim_threshold, mmap_threshold = -1, -3
    with contextlib.suppress(AttributeError):  # Only glibc has mallopt.
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def _onnxruntime_call(workload: Workload, x: Any, grid: Any, output: Any, threads: int) -> Call:
    ort = importlib.import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(
        onnx_model(len(workload.shape), mode=workload.mode), options, ["CPUExecutionProvider"]
    )
    binding = session.io_binding()
    binding.bind_cpu_input("x", x.numpy())
    binding.bind_cpu_input("grid", grid.numpy())
    binding.bind_output("y", "cpu", 0, output.numpy().dtype, output.shape, output.data_ptr())
    return lambda: session.run_with_iobinding(binding)


def _floor_call(x: Any, grid: Any, output: Any) -> Call:
    """Moves the bytes that any kernel must: reads x and the grid once, and writes the output."""
    return lambda: (output.copy_(x), grid.sum())


def _turn(call: Call) -> float:
    """The median milliseconds of back-to-back calls, after one that warms caches and threads."""
    time.sleep(SECONDS_BETWEEN_TURNS)
    call()
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS_PER_TURN:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def _forward_calls(plugin: Plugin, workload: Workload, kind: str, threads: int) -> dict[str, Call]:
    x, grid = workload.inputs(kind, "cpu")
    output = x.new_empty(x.shape)
    calls: dict[str, Call] = {
        "ours": plugin.bind("grid_sample", [x, grid], [output], workload.attributes()),
        "torch": lambda: workload.torch_call(x, grid),
        "onnxruntime": _onnxruntime_call(workload, x, grid, output, threads),
        "floor": _floor_call(x, grid, output),
    }
    for name in ("ours", "onnxruntime"):
        output.fill_(float("nan"))
        calls[name]()
        check_agreement(name, output, calls["torch"]())
    return calls


def _backward_calls(plugin: Plugin, workload: Workload, kind: str, _: int) -> dict[str, Call]:
    x, grid = workload.inputs(kind, "cpu")
    inputs = x, grid, x.flip(-1)
    outputs = [t.new_full(t.shape, float("nan")) for t in (x, grid)]
    calls: dict[str, Call] = {
        "ours": plugin.bind("grid_sample_backward", inputs, outputs, workload.attributes()),
        "torch": lambda: workload.torch_backward(*inputs),
        "floor": lambda: (outputs[0].copy_(inputs[2]), outputs[1].copy_(grid), x.sum()),
    }
    calls["ours"]()
    for ours, theirs in zip(outputs, workload.torch_backward(*inputs)):
        check_agreement("ours", ours, theirs)
    return calls


def _measure(
    plugin: Plugin, workload: Workload, kind: str, threads: int, backward: bool
) -> dict[str, Any]:
    importlib.import_module("torch").set_num_threads(threads)
    plugin.open(threads=str(threads))
    calls = (_backward_calls if backward else _forward_calls)(plugin, workload, kind, threads)
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            times[name].append(_turn(call))
    median = {name: statistics.median(values) for name, values in times.items()}
    return {
        "name": f"{workload.name} {kind} threads={threads}",
        "speedup": min(median[name] for name in PEERS if name in median) / median["ours"],
        "median_ms": median,
        "spread": {name: spread(values) for name, values in times.items()},
        "times_floor": median["ours"] / median["floor"],
    }


def run(build_dir: Path, only: str = "", backward: bool = False) -> list[dict[str, Any]]:
    """One row for each workload, grid and thread count whose name contains `only`."""
    # LLVM's OpenMP spins for 200 ms by default, which would run into the next contender's turn.
    os.environ.setdefault("KMP_BLOCKTIME", "10")
    _keep_freed_memory()
    # First, so that the plug-in shares PyTorch's OpenMP runtime if they use the same kind.
    importlib.import_module("torch")
    plugin = Plugin(build_dir, "cpu")
    return [
        _measure(plugin, workload, kind, threads, backward)
        for workload in WORKLOADS
        for kind in GRIDS
        for threads in THREADS
        if only in f"{workload.name} {kind} threads={threads}"
    ]


def table(rows: list[dict[str, Any]]) -> str:
    names = [name for name in ("ours", *PEERS) if name in rows[0]["median_ms"]]
    lines = [f"{'ms (spread)':<40}{''.join(f'{n:>16}' for n in names)}  speedup  x floor"]
    for row in rows:
        cells = "".join(f"{row['median_ms'][n]:9.2f} ({row['spread'][n]:4.0%})" for n in names)
        lines.append(f"{row['name']:<40}{cells}{row['speedup']:9.2f}{row['times_floor']:9.2f}")
    speedups = [row["speedup"] for row in rows]
    mean = statistics.geometric_mean(speedups)
    lines.append(f"against the faster peer: geometric mean {mean:.2f}, worst {min(speedups):.2f}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the CPU kernel against its peers.")
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--only", default="", help="run the rows whose name contains this")
    parser.add_argument("--backward", action="store_true", help="time the gradients")
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    rows = run(args.build_dir, args.only, args.backward)
    if not rows:
        parser.error(f"no row's name contains {args.only!r}")
    print(table(rows))
    if args.json:
        args.json.write_text(json.dumps({"cpu_kernel": rows}, indent=2) + "\n")


if __name__ == "__main__":
    main()
