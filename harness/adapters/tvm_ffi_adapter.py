"""Apache TVM FFI, through its Python package."""

from __future__ import annotations

import os
from typing import Any

from tensorvet_adapters import NUMPY_DTYPES, rejections, source_of, versioned_capsule
from tensorvet_tensor import Tensor

# Where PyTorch is installed too, the import would otherwise compile an extension for it.
os.environ.setdefault("TVM_FFI_DISABLE_TORCH_C_DLPACK", "1")

import tvm_ffi

NAME = "tvm-ffi"
VERSION = tvm_ffi.__version__
SUPPORTS = {"to_dlpack": {"dtype": NUMPY_DTYPES, "source": ["own", "wrapped"]}}
REJECTIONS = rejections()


def is_contiguous(tensor: Tensor) -> bool:
    """require_contiguous reaches the C++ IsContiguous in every release."""
    tvm_ffi.from_dlpack(tensor)  # So that a refusal with another cause is not taken for an answer.
    try:
        tvm_ffi.from_dlpack(tensor, require_contiguous=True)
    except REJECTIONS:
        return False
    return True


def from_dlpack(tensor: Tensor) -> Any:
    return tvm_ffi.from_dlpack(versioned_capsule(tensor) or tensor)


def to_dlpack(tensor: Tensor) -> Any:
    """Its Python package allocates no tensors, so NumPy's memory stands in for its own."""
    return tvm_ffi.from_dlpack(tensor.numpy().copy("K") if source_of(tensor) == "own" else tensor)
