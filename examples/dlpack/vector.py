"""NumPy stands for your library."""

from typing import Any

import numpy as np

SUPPORTS = {
    "from_dlpack": {"dtype": "float32"},
    "to_dlpack": {"dtype": "float32"},
    "is_contiguous_as": {"dtype": "float32", "order": "column_major", "valid": "yes"},
}


def from_dlpack(tensor: Any) -> Any:
    return np.from_dlpack(tensor)


def to_dlpack(tensor: Any) -> Any:
    view = tensor.numpy()
    return view.copy() if tensor.attributes.get("source", "own") == "own" else view


def is_contiguous_as(tensor: Any, order: str) -> bool:
    return bool(tensor.numpy().flags.f_contiguous)
