"""JAX, on its CPU backend. It has neither a contiguity test nor GridSample."""

from __future__ import annotations

from typing import Any

import jax
import jax.dlpack
import numpy as np
from tensorvet_adapters import NUMPY_DTYPES, rejections, source_of
from tensorvet_tensor import Tensor

NAME = "jax"
VERSION = jax.__version__
SUPPORTS = {
    "from_dlpack": {"dtype": [*NUMPY_DTYPES, "bfloat16"]},
    "to_dlpack": {"dtype": [*NUMPY_DTYPES, "bfloat16"], "source": ["own", "wrapped"]},
}
REJECTIONS = rejections()

jax.config.update("jax_platforms", "cpu")
# By default it narrows 64-bit types, as it documents.
jax.config.update("jax_enable_x64", True)


def from_dlpack(tensor: Tensor, device: Any = None, copy: bool | None = None) -> Any:
    held = jax.dlpack.from_dlpack(tensor, device and jax.devices("cpu")[0], copy)
    if copy is not None:
        return held.block_until_ready()  # Its address shows whether it is a copy.
    values = np.array(held)
    held.delete()  # Now, so that a fault in letting go is not charged to a later case.
    return values


def to_dlpack(tensor: Tensor) -> Any:
    """device_put uses a buffer in place where its alignment and strides allow."""
    return jax.device_put(tensor.numpy(), may_alias=source_of(tensor) != "own").block_until_ready()
