"""A Triton kernel. With TRITON_INTERPRET=1 it runs on the CPU, on the harness's guarded memory."""

import os
from typing import Any

import torch
import triton
import triton.language as tl

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
LIMITS = {"dtype": "float32", "grid_dtype": "float32", "rank": 3, "layout": "nchw", "valid": "yes"}
SUPPORTS = {
    "grid_sample": {**LIMITS, "strides": "canonical", "mode": "linear", "padding_mode": "zeros"}
}


@triton.jit  # type: ignore[untyped-decorator]
def kernel(
    x: Any, grid: Any, y: Any, channels: Any, n: Any, points: Any, total: Any, scale: Any
) -> None:
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    live, plane = at < total, at // points
    position = tl.load(grid + plane // channels * points + at % points, live) * scale + (n - 1) / 2
    result = tl.zeros_like(position)
    for step in tl.static_range(2):
        tap = tl.floor(position) + step
        inside = live & (tap >= 0) & (tap < n)
        pixel = tl.load(x + plane * n + tl.where(inside, tap, 0).to(tl.int32), inside, other=0)
        result += pixel * (1 - tl.abs(position - tap))
    tl.store(y + at, result, live)


def grid_sample(x: Any, grid: Any, align_corners: int = 0, **attributes: Any) -> Any:
    (batch, channels, n), points = x.shape, grid.shape[1]
    y = torch.empty((batch, channels, points), device=DEVICE)
    if y.numel() != 0:
        inputs = torch.from_dlpack(x), torch.from_dlpack(grid)
        scale = (n - bool(align_corners)) / 2
        kernel[(triton.cdiv(y.numel(), 1024),)](*inputs, y, channels, n, points, y.numel(), scale)
    return y
