"""PyTorch. Option: device=cpu or device=cuda."""

from __future__ import annotations

import functools
from typing import Any

import torch
from tensorvet_adapters import (
    FLOATS,
    NUMPY_DTYPES,
    Attribute,
    NoDeviceError,
    excuse_if_too_large,
    plainest_inputs,
    ranks_taken,
    takes,
)
from tensorvet_tensor import Tensor

NAME = "torch"
VERSION = str(torch.__version__)
DEVICE = "cpu"
SUPPORTS: dict[str, dict[str, Any]] = {
    "is_contiguous": {
        "dtype": [*NUMPY_DTYPES, "bfloat16"],
        "lanes": 1,
        "device": "cpu",
    },
    "from_dlpack": {"dtype": [*NUMPY_DTYPES, "bfloat16"]},
    "grid_sample": {"dtype": [*FLOATS, "bfloat16"], "dtypes": "same"},
}
#: Its checks raise this for an axis that a tensor does not have.
REJECTIONS = (IndexError,)


def configure(device: str = "cpu") -> None:
    global DEVICE
    if device not in ("cpu", "cuda"):
        raise ValueError(f"device is {device!r}, not cpu or cuda")
    torch.set_num_threads(1)
    if device != "cpu":
        _select_cuda()
    DEVICE = device
    SUPPORTS["grid_sample"]["rank"] = ranks_taken([4, 5], lambda rank: _has(rank, "bilinear"))


def _select_cuda() -> None:
    if not torch.cuda.is_available():
        raise NoDeviceError(f"PyTorch {VERSION} finds no CUDA device")
    del SUPPORTS["is_contiguous"]["device"]


@functools.cache
def _has(rank: int, mode: str) -> bool:
    x, grid = (torch.from_numpy(array).to(DEVICE) for array in plainest_inputs(rank))
    return takes(
        lambda: torch.nn.functional.grid_sample(x, grid, mode, align_corners=False),
        (RuntimeError, ValueError),
    )


def _hold(tensor: Tensor) -> Any:
    """The same memory and strides. A tensor that from_dlpack may refuse need not be held."""
    steps = zip(tensor.strides or (), tensor.shape)
    if 0 not in tensor.shape and any(step < 0 and n > 1 for step, n in steps):
        raise NotImplementedError("PyTorch has no reversed axes")
    try:
        return torch.from_dlpack(tensor)
    except (RuntimeError, ValueError):
        if tensor.strides is None and tensor.byte_offset:
            raise NotImplementedError("a byte_offset with NULL strides is not imported") from None
        raise


def _mode_name(opset: int, mode: Attribute | None) -> Any:
    """PyTorch has the names of opset 16. It gets an unknown name as it is."""
    if opset >= 20 and mode in ("bilinear", "bicubic"):
        raise NotImplementedError("PyTorch has no opsets, and so no mode name of another opset")
    renamed = mode is None or (opset >= 20 and mode in ("linear", "cubic"))
    return f"bi{mode or 'linear'}" if renamed else mode


def is_contiguous(tensor: Tensor) -> bool:
    try:
        return bool(_hold(tensor).is_contiguous())
    except (RuntimeError, ValueError):
        excuse_if_too_large(tensor)
        raise


def from_dlpack(tensor: Tensor) -> Any:
    return torch.from_dlpack(tensor)


def grid_sample(
    x: Tensor,
    grid: Tensor,
    opset: int,
    layout: str,
    mode: Attribute | None = None,
    padding_mode: Any = "zeros",
    align_corners: Any = 0,
) -> Any:
    name = _mode_name(opset, mode)
    # To PyTorch, channels-last is a matter of strides.
    channels_last = layout == "nhwc" and len(x.shape) > 2
    pixels = _hold(x).movedim(-1, 1) if channels_last else _hold(x)
    align = bool(align_corners) if align_corners in (0, 1) else align_corners
    points = _hold(grid)
    try:
        result = torch.nn.functional.grid_sample(pixels, points, name, padding_mode, align)
    except (RuntimeError, ValueError):
        if name == "bicubic" and len(x.shape) not in (0, 1, 2, 4) and not _has(len(x.shape), name):
            raise NotImplementedError("this release has no cubic at this rank") from None
        raise
    return result.movedim(1, -1) if channels_last else result
