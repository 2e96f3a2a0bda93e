"""NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from tensorvet_adapters import (
    FITS_INT64,
    NUMPY_DTYPES,
    Array,
    excuse_if_too_large,
    given,
    rejections,
    source_of,
)
from tensorvet_tensor import Tensor

NAME = "numpy"
VERSION = np.__version__
SUPPORTS: dict[str, dict[str, Any]] = {
    "is_contiguous": {"dtype": NUMPY_DTYPES, "lanes": 1, "device": "cpu", **FITS_INT64},
    "is_contiguous_as": {
        "dtype": NUMPY_DTYPES,
        "lanes": 1,
        "device": "cpu",
        "order": "column_major",
        **FITS_INT64,
    },
    "from_dlpack": {"dtype": NUMPY_DTYPES},
    "to_dlpack": {"dtype": NUMPY_DTYPES, "source": ["own", "wrapped"]},
}
REJECTIONS = rejections()


def _flags(tensor: Tensor) -> Any:
    try:
        return from_dlpack(tensor).flags
    except REJECTIONS:
        excuse_if_too_large(tensor)
        raise


def is_contiguous(tensor: Tensor) -> bool:
    return bool(_flags(tensor).c_contiguous)


def is_contiguous_as(tensor: Tensor, order: str) -> bool:
    return bool(_flags(tensor).f_contiguous)


def to_dlpack(tensor: Tensor) -> Array:
    return tensor.numpy().copy("K") if source_of(tensor) == "own" else tensor.numpy()


def from_dlpack(tensor: Any, device: Any = None, copy: bool | None = None) -> Array:
    return np.from_dlpack(tensor, **given(device=device, copy=copy))
