"""PaddlePaddle, on the CPU."""

from __future__ import annotations

from typing import Any

import paddle
from tensorvet_adapters import (
    COMPLEX,
    FITS_INT64,
    FLOATS,
    OPSET16_NAMES,
    Attribute,
    as_flag,
    excuse_if_too_large,
    opset16_mode,
    source_of,
)
from tensorvet_tensor import Tensor

NAME = "paddle"
VERSION = paddle.__version__
_DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", *FLOATS, *COMPLEX]
#: It documents at most 9 axes, and a declaration cannot tell 9 from more.
_RANKS = list(range(9))
SUPPORTS: dict[str, dict[str, Any]] = {
    "is_contiguous": {
        "dtype": [*_DTYPES, "bfloat16"],
        "rank": _RANKS,
        "lanes": 1,
        "device": "cpu",
        **FITS_INT64,
    },
    "from_dlpack": {"dtype": [*_DTYPES, "bfloat16"], "rank": _RANKS},
    "to_dlpack": {"dtype": _DTYPES, "source": ["own", "wrapped"]},
    "grid_sample": {
        "dtype": ["float32", "float64"],
        "dtypes": "same",
        "layout": "nchw",
        "mode": ["linear", "nearest", "invalid"],
        "rank": [0, 1, 2, 4, 5],
        **OPSET16_NAMES,
    },
}
SUPPORTS["grid_sample_backward"] = SUPPORTS["grid_sample"]


def from_dlpack(tensor: Tensor) -> Any:
    return paddle.from_dlpack(tensor)


def is_contiguous(tensor: Tensor) -> bool:
    try:
        return bool(paddle.from_dlpack(tensor).is_contiguous())
    except (RuntimeError, ValueError):
        excuse_if_too_large(tensor)
        raise


def _hold(tensor: Tensor) -> Any:
    """By way of NumPy, so that the faults of its import are not found again in each operation."""
    return paddle.from_dlpack(tensor.numpy())


def to_dlpack(tensor: Tensor) -> Any:
    return paddle.to_tensor(tensor.numpy()) if source_of(tensor) == "own" else _hold(tensor)


def _sample(
    x: Any,
    grid: Any,
    opset: int,
    layout: str,
    mode: Attribute | None = None,
    padding_mode: Attribute = "zeros",
    align_corners: Attribute = 0,
) -> Any:
    name = opset16_mode(opset, mode)
    return paddle.nn.functional.grid_sample(x, grid, name, padding_mode, as_flag(align_corners))


def grid_sample(x: Tensor, grid: Tensor, **attributes: Any) -> Any:
    return _sample(_hold(x), _hold(grid), **attributes).numpy()


def grid_sample_backward(x: Tensor, grid: Tensor, grad_output: Tensor, **attributes: Any) -> Any:
    inputs = [_hold(x), _hold(grid)]
    for held in inputs:
        held.stop_gradient = False
    gradients = paddle.grad(_sample(*inputs, **attributes), inputs, _hold(grad_output))
    return [gradient.numpy() for gradient in gradients]
