from typing import Any

import numpy as np

LIMITS = {"dtype": "float32", "grid_dtype": "float32", "rank": 3, "layout": "nchw", "valid": "yes"}
SUPPORTS = {"grid_sample_backward": {**LIMITS, "mode": "nearest", "padding_mode": "border"}}


def grid_sample_backward(
    x: Any, grid: Any, grad_output: Any, align_corners: int = 0, **attributes: Any
) -> tuple[Any, Any]:
    batch, channels, n = x.shape
    if n == 0:
        raise ValueError("there is nothing to sample")
    g = grid.numpy()[:, None, :, 0].astype(np.float64)
    position = (g + 1) * (n - 1) / 2 if align_corners else ((g + 1) * n - 1) / 2
    index = np.rint(np.nan_to_num(position)).clip(0, n - 1).astype(np.int64)
    grad_x = np.zeros(x.shape, np.float32)
    np.add.at(grad_x, (*np.ogrid[:batch, :channels, :1][:2], index), grad_output.numpy())
    return grad_x, np.zeros(grid.shape, np.float32)
