"""TensorFlow, on the CPU. It has no GridSample."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorvet_adapters import (
    FITS_INT64,
    NUMPY_DTYPES,
    excuse_if_too_large,
    rejections,
    versioned_capsule,
)
from tensorvet_tensor import Tensor

NAME = "tensorflow"
VERSION = tf.__version__
_DTYPES = [*NUMPY_DTYPES, "bfloat16"]
SUPPORTS: dict[str, dict[str, Any]] = {
    "is_contiguous": {
        "dtype": _DTYPES,
        "lanes": 1,
        "device": "cpu",
        # Its import has a check for this, which calls a byte_offset unsupported.
        "tensor.byte_offset": "not non-zero",
        **FITS_INT64,
    },
    "from_dlpack": {"dtype": _DTYPES},
    # Its __dlpack__ says that it supports no dl_device.
    "to_dlpack": {"dtype": _DTYPES, "source": "own", "dl_device": "none"},
}
REJECTIONS = rejections(tf.errors.OpError)


def from_dlpack(tensor: Tensor) -> Any:
    """It takes a capsule, and no producer."""
    return tf.experimental.dlpack.from_dlpack(versioned_capsule(tensor) or tensor.__dlpack__())


def is_contiguous(tensor: Tensor) -> bool:
    """It imports contiguous tensors only, and has no other way to ask."""
    try:
        from_dlpack(tensor)
    except REJECTIONS:
        excuse_if_too_large(tensor)
        return False
    return True


def to_dlpack(tensor: Tensor) -> Any:
    with tf.device("CPU"):
        return tf.constant(tensor.numpy())
