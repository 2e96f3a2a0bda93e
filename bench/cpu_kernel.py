"""Times the CPU GridSample kernel against PyTorch's and ONNX Runtime's, at equal thread counts.

Run it with a Python that has torch and onnxruntime:

    python bench/cpu_kernel.py BUILD_DIR [--backward] [--only TEXT] [--path PATH] [--json FILE]
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import importlib
import itertools
import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from model_workloads import MODEL_WORKLOADS, ModelWorkload
from plugin_binding import Plugin
from results import markdown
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


def _onnxruntime_call(model: bytes, x: Any, grid: Any, output: Any, threads: int) -> Call:
    ort = importlib.import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    dense = x.contiguous().numpy()
    binding.bind_cpu_input("x", dense)
    binding.bind_cpu_input("grid", grid.numpy())
    binding.bind_output("y", "cpu", 0, output.numpy().dtype, output.shape, output.data_ptr())
    return lambda: (session.run_with_iobinding(binding), dense, output)  # It keeps both alive.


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


def _forward_calls(workload: Workload, kind: str, plugin: Plugin, threads: int) -> dict[str, Call]:
    x, grid = workload.inputs(kind, "cpu")
    output = x.new_empty(x.shape)
    calls: dict[str, Call] = {
        "ours": plugin.bind("grid_sample", [x, grid], [output], workload.attributes()),
        "torch": lambda: workload.torch_call(x, grid),
        "onnxruntime": _onnxruntime_call(
            onnx_model(x.dim(), mode=workload.mode), x, grid, output, threads
        ),
        "floor": _floor_call(x, grid, output),
    }
    for name in ("ours", "onnxruntime"):
        output.fill_(float("nan"))
        calls[name]()
        check_agreement(name, output, calls["torch"]())
    return calls


def _model_calls(workload: ModelWorkload, plugin: Plugin, threads: int) -> dict[str, Call]:
    """ONNX Runtime has no other layout than nchw, so it gets a copy that costs it no time."""
    x, grid = workload.inputs()
    expected = workload.torch_call(x.double(), grid.double())
    axis = -1 if workload.layout == "nhwc" else 1
    output = x.new_full(expected.movedim(1, axis).shape, float("nan"))
    attributes = {"opset": 22, "layout": workload.layout, **workload.attributes()}
    calls: dict[str, Call] = {
        "ours": plugin.bind("grid_sample", [x.movedim(1, axis), grid], [output], attributes),
        "torch": lambda: workload.torch_call(x, grid),
    }
    calls["ours"]()
    check_agreement("ours", output.movedim(axis, 1), expected)
    if workload.dtype in ("float32", "float64"):
        model = onnx_model(x.dim(), workload.dtype, **workload.attributes())
        theirs = x.new_empty(expected.shape)
        calls["onnxruntime"] = _onnxruntime_call(model, x, grid, theirs, threads)
    return calls


def _backward_calls(workload: Workload, kind: str, plugin: Plugin, _: int) -> dict[str, Call]:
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


def _measure(calls: dict[str, Call]) -> dict[str, Any]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            times[name].append(_turn(call))
    median = {name: statistics.median(values) for name, values in times.items()}
    row = {
        "speedup": min(median[name] for name in PEERS if name in median) / median["ours"],
        "median_ms": median,
        "spread": {name: spread(values) for name, values in times.items()},
    }
    return row | ({"times_floor": median["ours"] / median["floor"]} if "floor" in median else {})


def run(
    build_dir: Path, only: str = "", backward: bool = False, **options: str
) -> list[dict[str, Any]]:
    """One row for each workload and thread count whose name contains `only`."""
    # LLVM's OpenMP spins for 200 ms by default, which would run into the next contender's turn.
    os.environ.setdefault("KMP_BLOCKTIME", "10")
    _keep_freed_memory()
    # First, so that the plug-in shares PyTorch's OpenMP runtime if they use the same kind.
    torch = importlib.import_module("torch")
    plugin = Plugin(build_dir, "cpu")
    square_calls = _backward_calls if backward else _forward_calls
    # Each has the first cells of its line in the table.
    makers = [
        ("square", f"{w.name} {kind}", [w.name], partial(square_calls, w, kind))
        for w in WORKLOADS
        for kind in GRIDS
    ]
    if not backward:
        makers += [("model", w.name, w.cells(), partial(_model_calls, w)) for w in MODEL_WORKLOADS]
    rows = []
    for (group, stem, cells, make_calls), threads in itertools.product(makers, THREADS):
        name = f"{stem} threads={threads}"
        if only in name:
            torch.set_num_threads(threads)
            plugin.open(threads=str(threads), **options)
            measured = _measure(make_calls(plugin, threads))
            rows.append({"name": name, "group": group, "cells": cells, **measured})
    return rows


def table(rows: list[dict[str, Any]], backward: bool = False) -> str:
    """The speed-ups of a whole run, with a line for each workload."""
    grids = ["random, 1 thread:", "random, 2:", "smooth, 1:", "smooth, 2:"]
    tables = {
        "model": ["use", "shape of x", "differs in", "1 thread:", "2 threads:"],
        "square": ["backward", *grids] if backward else ["workload", *grids, "times the floor:"],
    }
    parts = []
    for group, columns in tables.items():
        members = [row for row in rows if row["group"] == group]
        lines = []
        for cells, same in itertools.groupby(members, lambda row: row["cells"]):
            runs = list(same)
            lines.append([*cells, *(f"{row['speedup']:.1f}" for row in runs)])
            if "times the floor:" in columns:
                floors = [row["times_floor"] for row in runs]
                lines[-1].append(f"{min(floors):.0f} to {max(floors):.0f}")
        if members:
            mean = statistics.geometric_mean(row["speedup"] for row in members)
            parts += [markdown(columns, lines), f"The geometric mean is **{mean:.1f}**."]
    return "\n\n".join(parts)


def each_time(rows: list[dict[str, Any]]) -> str:
    names = ("ours", *PEERS)
    width = max(len(row["name"]) for row in rows)
    lines = [f"{'ms (spread)':<{width}}{''.join(f'{n:>16}' for n in names)}  speedup  x floor"]
    for row in rows:
        times, spreads = row["median_ms"], row["spread"]
        cells = "".join(
            f"{times[n]:9.2f} ({spreads[n]:4.0%})" if n in times else " " * 16 for n in names
        )
        floor = f"{row['times_floor']:9.2f}" if "times_floor" in row else ""
        lines.append(f"{row['name']:<{width}}{cells}{row['speedup']:9.2f}{floor}")
    for group in dict.fromkeys(row["group"] for row in rows):
        speedups = [row["speedup"] for row in rows if row["group"] == group]
        mean, worst = statistics.geometric_mean(speedups), min(speedups)
        lines.append(
            f"{group} workloads, to the faster peer: geometric mean {mean:.2f}, worst {worst:.2f}"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the CPU kernel against its peers.")
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--only", default="", help="run the rows whose name contains this")
    parser.add_argument("--backward", action="store_true", help="time the gradients")
    parser.add_argument("--path", help="take this tuned path wherever it can be taken")
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    options = {"path": args.path} if args.path else {}
    rows = run(args.build_dir, args.only, args.backward, **options)
    if not rows:
        parser.error(f"no row's name contains {args.only!r}")
    print(each_time(rows))
    if args.json:
        args.json.write_text(json.dumps({"cpu_kernel": rows}, indent=2) + "\n")


if __name__ == "__main__":
    main()
