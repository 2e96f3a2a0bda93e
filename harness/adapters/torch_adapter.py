"""PyTorch. Option: device=cpu or device=cuda."""

from __future__ import annotations

from typing import Any

import torch
from tensorvet_adapters import (
    FLOATS,
    NUMPY_DTYPES,
    Attribute,
    NoDeviceError,
    excuse_if_too_large,
    translate_mode,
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
    # It takes images and volumes. Ranks below 3 are invalid, and so are still sent.
    "grid_sample": {"dtype": [*FLOATS, "bfloat16"], "dtypes": "same", "rank": [0, 1, 2, 4, 5]},
}


def configure(device: str = "cpu") -> None:
    global DEVICE
    if device not in ("cpu", "cuda"):
        raise ValueError(f"device is {device!r}, not cpu or cuda")
    torch.set_num_threads(1)
    if device == "cpu":
        return
    if not torch.cuda.is_available():
        raise NoDeviceError(f"PyTorch {VERSION} finds no CUDA device")
    DEVICE = device
    del SUPPORTS["is_contiguous"]["device"]


def _hold(tensor: Tensor) -> Any:
    """The same memory and strides. How the import fails on the others is from_dlpack's case."""
    if min(tensor.strides or (), default=0) < 0:
        raise NotImplementedError("PyTorch has no negative strides")
    if tensor.strides is None and tensor.byte_offset:
        raise NotImplementedError("PyTorch imports no byte_offset together with NULL strides")
    return torch.from_dlpack(tensor)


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
    name = translate_mode(opset, mode, "bilinear", "nearest", "bicubic")
    if name == "bicubic" and len(x.shape) == 5:
        raise NotImplementedError("cubic is for images only")
    # To PyTorch, channels-last is a matter of strides.
    channels_last = layout == "nhwc" and len(x.shape) > 2
    pixels = _hold(x).movedim(-1, 1) if channels_last else _hold(x)
    align = bool(align_corners) if align_corners in (0, 1) else align_corners
    try:
        result = torch.nn.functional.grid_sample(pixels, _hold(grid), name, padding_mode, align)
    except IndexError as error:  # Its error for an axis that a tensor does not have.
        raise ValueError(str(error)) from None
    return result.movedim(1, -1) if channels_last else result
