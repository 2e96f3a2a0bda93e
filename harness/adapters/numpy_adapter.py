"""NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from tensorvet_adapters import NUMPY_DTYPES, Array, excuse_if_too_large
from tensorvet_tensor import Tensor

NAME = "numpy"
VERSION = np.__version__
SUPPORTS: dict[str, dict[str, Any]] = {
    "is_contiguous": {"dtype": NUMPY_DTYPES, "lanes": 1, "device": "cpu"},
    "from_dlpack": {"dtype": NUMPY_DTYPES},
}


def is_contiguous(tensor: Tensor) -> bool:
    try:
        return from_dlpack(tensor).flags.c_contiguous
    except ValueError:
        excuse_if_too_large(tensor)
        raise


def from_dlpack(tensor: Any) -> Array:
    return np.from_dlpack(tensor)
