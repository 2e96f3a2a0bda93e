"""Apache Arrow's Tensor. Its contiguity test has no order to ask for, and so is none of ours."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from tensorvet_adapters import FLOATS, INTEGERS, source_of
from tensorvet_tensor import Tensor

NAME = "pyarrow"
VERSION = pa.__version__
SUPPORTS = {
    "from_dlpack": {"dtype": [*INTEGERS, *FLOATS]},
    "to_dlpack": {"dtype": [*INTEGERS, *FLOATS], "source": ["own", "wrapped"]},
}


def from_dlpack(tensor: Tensor) -> Any:
    return pa.Tensor.from_dlpack(tensor).to_numpy()


def to_dlpack(tensor: Tensor) -> Any:
    """It allocates no tensors, so NumPy's memory stands in for its own."""
    array = tensor.numpy()
    return pa.Tensor.from_numpy(array.copy("K") if source_of(tensor) == "own" else array)
