"""NVIDIA Warp, on the CPU. It has no GridSample."""

from __future__ import annotations

from typing import Any

import warp as wp
from tensorvet_adapters import FLOATS, INTEGERS, source_of
from tensorvet_tensor import Tensor

NAME = "warp"
VERSION = wp.__version__
# An array has one to four axes.
_ARRAYS: dict[str, Any] = {"dtype": ["bool", *INTEGERS, *FLOATS, "bfloat16"], "rank": [1, 2, 3, 4]}
_ARRAYS["soft tensor.shape"] = f"at most {2**31 - 1}"
SUPPORTS = {
    "is_contiguous": {**_ARRAYS, "lanes": 1, "device": "cpu"},
    "from_dlpack": _ARRAYS,
    "to_dlpack": {**_ARRAYS, "source": ["own", "wrapped"]},
}

wp.config.log_level = wp.LOG_WARNING
wp.init()


def from_dlpack(tensor: Tensor) -> Any:
    if int(tensor.attributes.get("type_lanes", 1)) > 1:
        raise NotImplementedError("it turns lanes into one more axis")
    try:
        return wp.from_dlpack(tensor)
    except ValueError:
        if max(tensor.shape) >= 2**31:
            raise NotImplementedError("it documents that an extent fits in int32") from None
        raise


def is_contiguous(tensor: Tensor) -> bool:
    return bool(from_dlpack(tensor).is_contiguous)


def to_dlpack(tensor: Tensor) -> Any:
    dtype, own = getattr(wp, tensor.dtype), source_of(tensor) == "own"
    return wp.array(tensor.numpy(), dtype, device="cpu", copy=own)
