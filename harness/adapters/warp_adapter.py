"""NVIDIA Warp, on the CPU. It has no GridSample."""

from __future__ import annotations

from typing import Any

import warp as wp
from tensorvet_adapters import FLOATS, INTEGERS, rejections, source_of, versioned_capsule
from tensorvet_tensor import Tensor

NAME = "warp"
VERSION = wp.__version__
# Its page "Limitations" allows four axes, with extents that fit in int32. It has no rank 0.
_ARRAYS: dict[str, Any] = {"dtype": ["bool", *INTEGERS, *FLOATS, "bfloat16"], "rank": [1, 2, 3, 4]}
_ARRAYS["soft tensor.shape"] = f"at most {2**31 - 1}"
SUPPORTS = {
    "is_contiguous": {**_ARRAYS, "lanes": 1, "device": "cpu"},
    "from_dlpack": _ARRAYS,
    "to_dlpack": {**_ARRAYS, "source": ["own", "wrapped"]},
}
REJECTIONS = rejections()

wp.config.log_level = wp.LOG_WARNING
wp.init()


def from_dlpack(tensor: Tensor) -> Any:
    try:
        held = wp.from_dlpack(versioned_capsule(tensor) or tensor)
    except REJECTIONS:
        if max(tensor.shape) >= 2**31:
            raise NotImplementedError("it documents that an extent fits in int32") from None
        raise
    if int(tensor.attributes.get("type_lanes", 1)) > 1:
        # A comment in its dlpack.py says so.
        raise NotImplementedError("it turns lanes into one more axis")
    return held


def is_contiguous(tensor: Tensor) -> bool:
    return bool(from_dlpack(tensor).is_contiguous)


def to_dlpack(tensor: Tensor) -> Any:
    dtype, own = getattr(wp, tensor.dtype), source_of(tensor) == "own"
    return wp.array(tensor.numpy(), dtype, device="cpu", copy=own)
