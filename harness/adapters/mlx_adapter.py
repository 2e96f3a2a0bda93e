"""MLX, on the CPU. Its Python package has neither a contiguity test nor GridSample."""

from __future__ import annotations

from typing import Any

import mlx.core as mx
from tensorvet_adapters import (
    FLOATS,
    INTEGERS,
    excuse_if_stride_is_negative,
    given,
    rejections,
    source_of,
)
from tensorvet_tensor import Tensor

NAME = "mlx"
VERSION = mx.__version__
_DTYPES = ["bool", *INTEGERS, *FLOATS, "bfloat16", "complex64"]
# It copies all the memory between the first element and the last, which may be gigabytes.
_ARRAYS = {"dtype": _DTYPES, "soft tensor.bytes": f"at most {2**26}"}
SUPPORTS = {
    "from_dlpack": {
        **_ARRAYS,
        # Its guide "Conversion to NumPy and Other Frameworks" says that float64 becomes float32.
        "dtype": [dtype for dtype in _DTYPES if dtype != "float64"],
        # Its import has a check for negative strides, which says that it cannot convert them.
        "soft tensor.strides": "not negative",
    },
    "to_dlpack": _ARRAYS,
}
REJECTIONS = rejections()

mx.set_default_device(mx.cpu)
mx.set_cache_limit(0)  # A pool would hide its blocks from the heap's guards.


def _excuse_if_sparse(tensor: Tensor) -> None:
    span = sum(abs(step) * (n - 1) for step, n in zip(tensor.strides or (), tensor.shape))
    if span > 2**26 and 0 not in tensor.shape:
        raise NotImplementedError("it would copy the gigabytes between these elements")


def from_dlpack(tensor: Tensor, copy: bool | None = None) -> Any:
    _excuse_if_sparse(tensor)
    try:
        return mx.from_dlpack(tensor, **given(copy=copy))
    except REJECTIONS:
        excuse_if_stride_is_negative(tensor)
        raise


def to_dlpack(tensor: Tensor) -> Any:
    """A lazy array is a view that has not been evaluated."""
    _excuse_if_sparse(tensor)
    dtype = mx.bool_ if tensor.dtype == "bool" else getattr(mx, tensor.dtype)
    if source_of(tensor) == "lazy":
        return mx.array(tensor.numpy().T, dtype).T
    return mx.asarray(tensor.numpy(), dtype, copy=source_of(tensor) == "own" or None)
