"""Apache Arrow's Tensor."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from tensorvet_adapters import (
    FITS_INT64,
    FLOATS,
    INTEGERS,
    excuse_if_stride_is_negative,
    excuse_if_too_large,
    given,
    rejections,
    source_of,
)
from tensorvet_tensor import Tensor

NAME = "pyarrow"
VERSION = pa.__version__
#: Its header tensor.h gives each constructor "non-negative strides".
_FORWARD = {"soft tensor.strides": "not negative"}
SUPPORTS: dict[str, dict[str, Any]] = {
    # Its one test asks for row-major or column-major, which up to rank 2 is any order.
    "is_contiguous_as": {
        "dtype": [*INTEGERS, *FLOATS],
        "lanes": 1,
        "device": "cpu",
        "order": "any",
        "rank": [0, 1, 2],
        **_FORWARD,
        **FITS_INT64,
    },
    "from_dlpack": {"dtype": [*INTEGERS, *FLOATS], **_FORWARD},
    "to_dlpack": {"dtype": [*INTEGERS, *FLOATS], "source": ["own", "wrapped"]},
}
REJECTIONS = rejections()


def is_contiguous_as(tensor: Tensor, order: str) -> bool:
    try:
        return bool(pa.Tensor.from_dlpack(tensor).is_contiguous)
    except REJECTIONS:
        if min(tensor.strides or (), default=0) < 0:
            raise NotImplementedError("it does not import negative strides") from None
        excuse_if_too_large(tensor)
        raise


def from_dlpack(tensor: Tensor, device: Any = None, copy: bool | None = None) -> Any:
    """Its `device` is in the form that __dlpack_device__ gives, and it has only the CPU."""
    try:
        held = pa.Tensor.from_dlpack(tensor, **given(device=device and (1, 0), copy=copy))
    except REJECTIONS:
        excuse_if_stride_is_negative(tensor)
        raise
    return held.to_numpy()


def to_dlpack(tensor: Tensor) -> Any:
    """It allocates no tensors, so NumPy's memory stands in for its own."""
    array = tensor.numpy()
    return pa.Tensor.from_numpy(array.copy("K") if source_of(tensor) == "own" else array)
