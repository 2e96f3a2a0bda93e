"""Times the CUDA GridSample kernel against PyTorch's, with events, on sizes that fill a large GPU.

Run it with a Python that has a CUDA build of torch. It exits with 77 if there is no GPU.

    python bench/cuda_kernel.py BUILD_DIR [--backward] [--json FILE]
"""

from __future__ import annotations

import argparse
import importlib
import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from plugin_binding import NO_DEVICE, Plugin, PluginError
from workloads import GRIDS, Workload, check_agreement, spread

# The CPU's workloads, with batches that take them well past an H100's 50 MB of L2 cache. Each call
# then outlasts the Python that enqueues the next one, so the events time the GPU alone.
WORKLOADS = [
    *(
        Workload(mode, shape)
        for shape in ((128, 32, 128, 128), (256, 3, 256, 256))
        for mode in ("linear", "nearest", "cubic")
    ),
    Workload("linear", (64, 4, 64, 64, 64)),
]
LAYOUTS = ("nchw", "nhwc")
ROUNDS = 7
CALLS_PER_TURN = 10
SKIPPED = 77


def _turn(call: Callable[[], object]) -> float:
    """The mean milliseconds of back-to-back calls."""
    cuda = importlib.import_module("torch").cuda
    start, stop = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
    call()  # Keeps the GPU busy while the timed calls are enqueued.
    start.record()
    for _ in range(CALLS_PER_TURN):
        call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / CALLS_PER_TURN


def _measure(
    plugin: Plugin, workload: Workload, kind: str, layout: str, backward: bool
) -> dict[str, Any]:
    torch = importlib.import_module("torch")
    x, grid = workload.inputs(kind, "cuda")

    def seen_by_torch(image: Any) -> Any:
        """Both get the same memory. PyTorch sees channels-last input through its strides."""
        return image if layout == "nchw" else image.movedim(-1, 1)

    x = x if layout == "nchw" else x.movedim(1, -1).contiguous()
    inputs = [x, grid, x.flip(0)] if backward else [x, grid]
    outputs = [torch.full_like(like, float("nan")) for like in inputs[: 1 + backward]]
    theirs = [t if t is grid else seen_by_torch(t) for t in inputs]
    op = "grid_sample_backward" if backward else "grid_sample"
    stream = torch.cuda.current_stream().cuda_stream
    calls: dict[str, Callable[[], Any]] = {
        "ours": plugin.bind(op, inputs, outputs, workload.attributes(layout), stream),
        "torch": lambda: (
            workload.torch_backward(*theirs) if backward else [workload.torch_call(*theirs)]
        ),
    }
    calls["ours"]()
    for ours, expected in zip([seen_by_torch(outputs[0]), *outputs[1:]], calls["torch"]()):
        check_agreement("ours", ours, expected)

    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            times[name].append(_turn(call))
    median = {name: statistics.median(values) for name, values in times.items()}
    return {
        "name": f"{workload.name} {kind} {layout}",
        "layout": layout,
        "speedup": median["torch"] / median["ours"],
        "median_ms": median,
        "spread": {name: spread(values) for name, values in times.items()},
        "gigabytes_per_second": 4e-6 * sum(t.numel() for t in inputs + outputs) / median["ours"],
    }


def run(build_dir: Path, backward: bool = False) -> list[dict[str, Any]]:
    """One row for each layout, workload and grid. Raises PluginError if there is no GPU."""
    plugin = Plugin(build_dir, "cuda")
    plugin.open()
    return [
        _measure(plugin, workload, kind, layout, backward)
        for layout in LAYOUTS
        for workload in WORKLOADS
        for kind in GRIDS
    ]


def table(rows: list[dict[str, Any]]) -> str:
    names = ("ours", "torch")
    lines = [f"{'ms (spread)':<40}{''.join(f'{n:>16}' for n in names)}  speedup     GB/s"]
    for row in rows:
        cells = "".join(f"{row['median_ms'][n]:9.3f} ({row['spread'][n]:4.0%})" for n in names)
        rate = row["gigabytes_per_second"]
        lines.append(f"{row['name']:<40}{cells}{row['speedup']:9.2f}{rate:9.0f}")
    # Apart, because PyTorch's kernel is written for nchw.
    for layout in LAYOUTS:
        speedups = [row["speedup"] for row in rows if row["layout"] == layout]
        mean = statistics.geometric_mean(speedups)
        lines.append(f"{layout}: geometric mean {mean:.2f}, worst {min(speedups):.2f}")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the CUDA kernel against PyTorch's.")
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--backward", action="store_true", help="time the gradients")
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    try:
        rows = run(args.build_dir, args.backward)
    except PluginError as error:
        if error.status != NO_DEVICE:
            raise
        print(f"skipped: {error}", file=sys.stderr)
        return SKIPPED
    torch = importlib.import_module("torch")
    setting = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    print(f"{setting}\n{table(rows)}")
    if args.json:
        args.json.write_text(json.dumps({"setting": setting, "cuda_kernel": rows}, indent=2) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
