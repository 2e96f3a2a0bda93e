"""What the adapters have in common."""

from __future__ import annotations

import math
from typing import Any, Union

import numpy as np
from tensorvet_abi import DTYPES
from tensorvet_tensor import Tensor

Array = np.ndarray[Any, Any]
#: As the case has them, invalid values included.
Attribute = Union[str, int]

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
NUMPY_DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]


class NoDeviceError(Exception):
    """Raised while loading, it makes the run a skipped one."""

    no_device = True


def excuse_if_too_large(tensor: Tensor) -> None:
    """For a library that has refused to import a tensor, so that its contiguity cannot be asked.

    No tensor takes or spans 2^63 bytes, so refusing one says nothing of that test.
    """
    if min(tensor.shape, default=0) < 0 or math.prod(tensor.shape) >= 2**63:
        return  # These are invalid, and to refuse them is an answer.
    size = max(DTYPES[tensor.dtype][1] // 8, 1)
    count = math.prod(filter(None, tensor.shape))
    span = sum(abs(step) * max(n - 1, 1) for step, n in zip(tensor.strides or (), tensor.shape))
    if max(count, span + 1) * size + tensor.byte_offset >= 2**63:
        raise NotImplementedError("refused, with a size in bytes past int64")


def translate(names: dict[str, Any], attribute: str, value: Attribute) -> Any:
    """The library's spelling of an attribute, for a library that does not take ONNX's.

    To refuse another value here would credit the library with the adapter's own check.
    """
    if value not in names:
        raise NotImplementedError(f"the library has no way to be given this {attribute}")
    return names[str(value)]


def translate_mode(
    opset: int, mode: Attribute | None, linear: Any, nearest: Any, cubic: Any
) -> Any:
    prefix = "bi" if opset < 20 else ""
    names = {f"{prefix}linear": linear, "nearest": nearest, f"{prefix}cubic": cubic}
    return linear if mode is None else translate(names, "mode", mode)
