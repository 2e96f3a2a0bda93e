"""A Numba kernel. With NUMBA_ENABLE_CUDASIM=1 it runs on the CPU, in Python threads."""

from typing import Any

import numpy as np
from numba import cuda

LIMITS = {"dtype": "float32", "grid_dtype": "float32", "rank": 3, "layout": "nchw", "valid": "yes"}
SUPPORTS = {"grid_sample": {**LIMITS, "strided": "no", "mode": "linear", "padding_mode": "zeros"}}


@cuda.jit  # type: ignore[untyped-decorator]
def kernel(x: Any, grid: Any, y: Any, scale: float) -> None:
    (_, channels, n), points = x.shape, y.shape[2]
    for at in range(cuda.grid(1), y.size, cuda.gridsize(1)):
        image, channel, point = at // points // channels, at // points % channels, at % points
        position = float(grid[image, point, 0]) * scale + (n - 1) / 2
        total = 0.0
        if -1 < position < n:
            for tap in range(max(int(position + 1) - 1, 0), min(int(position + 1) + 1, n)):
                total += x[image, channel, tap] * (1 - abs(position - tap))
        y[image, channel, point] = total


def grid_sample(x: Any, grid: Any, align_corners: int = 0, **attributes: Any) -> Any:
    y = np.empty((*x.shape[:2], grid.shape[1]), np.float32)
    if y.size != 0:
        kernel[2, 4](x.numpy(), grid.numpy(), y, (x.shape[2] - bool(align_corners)) / 2)
    return y
