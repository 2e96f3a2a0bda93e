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
    given,
    opset16_mode,
    rejections,
    source_of,
)
from tensorvet_tensor import Tensor

NAME = "paddle"
VERSION = paddle.__version__
_DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", *FLOATS, *COMPLEX]
#: DDim::kMaxRank, in its header ddim.h.
_MAX_RANK = 9
_IMPORTS = {
    "dtype": [*_DTYPES, "uint16", "uint32", "uint64", "bfloat16"],
    "soft rank": list(range(9)),
}
SUPPORTS: dict[str, dict[str, Any]] = {
    "is_contiguous": {**_IMPORTS, "lanes": 1, "device": "cpu", **FITS_INT64},
    "from_dlpack": _IMPORTS,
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
REJECTIONS = rejections()


def from_dlpack(tensor: Tensor, device: Any = None, copy: bool | None = None) -> Any:
    try:
        return paddle.from_dlpack(tensor, **given(device=device, copy=copy))
    except REJECTIONS:
        if len(tensor.shape) > _MAX_RANK:
            raise NotImplementedError(f"a tensor has at most {_MAX_RANK} axes") from None
        raise


def is_contiguous(tensor: Tensor) -> bool:
    try:
        return bool(from_dlpack(tensor).is_contiguous())
    except REJECTIONS:
        excuse_if_too_large(tensor)
        raise


def _hold(tensor: Tensor) -> Any:
    """The same memory, as a NumPy array. Only from_dlpack and is_contiguous test descriptors."""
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
