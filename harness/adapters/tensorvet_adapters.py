"""What the adapters have in common."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Callable
from typing import Any, Union

import numpy as np
from tensorvet_tensor import Tensor

Array = np.ndarray[Any, Any]
#: As the case has them, invalid values included.
Attribute = Union[str, int]

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
NUMPY_DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]
#: The limits to declare with excuse_if_too_large(), and with opset16_mode().
FITS_INT64 = {"soft tensor.bytes": f"at most {2**63 - 1}"}
OPSET16_NAMES = {"soft mode if opset=20,22": "not invalid"}

#: The classes by which libraries check their arguments. export/libraries.cpp names them too.
_CHECKS = (ValueError, TypeError, BufferError, RuntimeError, IndexError, AssertionError)
_OF_VERSIONED = {"version", "read_only", "copied", "padded"}


def rejections(*own: type[Exception]) -> tuple[type[Exception], ...]:
    """Every adapter's REJECTIONS. `own` are the error classes that its library defines.

    A built-in class means the same in all adapters, so no adapter can add one. Any other
    exception, such as AttributeError, OverflowError or SystemError, is a crash.
    """
    for kind in own:
        if kind.__module__ == "builtins":
            raise ValueError(f"{kind.__name__} is built in, and no class of a library's own")
    return (*_CHECKS, *own)


class NoDeviceError(Exception):
    """Raised while loading, it makes the run a skipped one."""

    no_device = True


def without_cuda(why: str) -> Exception:
    """What to raise where a library cannot use CUDA. Only an absent driver or device skips."""
    stub_driver, no_device = 34, 100
    try:
        code = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError as error:
        # The loader's text starts with a path once it has found a file.
        absent = str(error).startswith("libcuda.so.1")
        return NoDeviceError(why) if absent else RuntimeError(f"{why}: {error}")
    if code in (stub_driver, no_device):
        return NoDeviceError(why)
    return RuntimeError(f"{why}, and the CUDA driver's cuInit gives {code}")


def excuse_if_too_large(tensor: Tensor) -> None:
    """For a library that has refused to import a tensor, so that its contiguity cannot be asked.

    No tensor takes or spans 2^63 bytes, so refusing one says nothing of that test.
    """
    if min(tensor.shape, default=0) < 0 or math.prod(tensor.shape) >= 2**63:
        return  # These are invalid, and to refuse them is an answer.
    bits = re.search(r"\d+", tensor.dtype)
    size = max(int(bits[0]) // 8, 1) if bits else 1
    count = math.prod(filter(None, tensor.shape))
    span = sum(abs(step) * max(n - 1, 1) for step, n in zip(tensor.strides or (), tensor.shape))
    if max(count, span + 1) * size + tensor.byte_offset >= 2**63:
        raise NotImplementedError("refused, with a size in bytes past int64")


def excuse_if_stride_is_negative(tensor: Tensor) -> None:
    """For a library that says that it has no negative strides, and has refused an import.

    To refuse a reversed axis is an answer. On any other axis, the stride moves no element.
    """
    if min(tensor.strides or (), default=0) < 0 and not is_reversed(tensor):
        raise NotImplementedError("it has no negative strides")


def is_reversed(tensor: Tensor) -> bool:
    steps = zip(tensor.strides or (), tensor.shape)
    return 0 not in tensor.shape and any(step < 0 and n > 1 for step, n in steps)


def given(**keywords: object) -> dict[str, Any]:
    """Leaves out each keyword that is None, as a caller would."""
    return {name: value for name, value in keywords.items() if value is not None}


def versioned_capsule(tensor: Tensor) -> object | None:
    """The capsule of a case that is about the versioned kind, and otherwise None.

    For an import that asks a producer for the legacy kind, but can also be handed a capsule.
    """
    asked = tensor.attributes
    if asked.get("capsule") == "versioned" or asked.keys() & _OF_VERSIONED:
        return tensor.__dlpack__(max_version=(1, 3))
    return None


def takes(call: Callable[[], object], refusals: tuple[type[Exception], ...]) -> bool:
    """Asks the library whether it has a feature that only some releases have.

    `call` makes the plainest use of it. Never ask about what the library has always had: a release
    that broke it would then be excused.
    """
    try:
        call()
    except refusals:
        return False
    return True


def plainest_inputs(rank: int) -> tuple[Array, Array]:
    """A valid x and grid of that rank, with one point."""
    spatial = rank - 2
    x = np.ones((1, 1, *[4] * spatial), np.float32)
    return x, np.zeros((1, *[1] * spatial, spatial), np.float32)


def ranks_taken(documented: list[int], takes_rank: Callable[[int], bool]) -> list[int]:
    """The ranks of x to declare. Those below 3 are invalid, and so are always sent."""
    return [rank for rank in range(9) if rank < 3 or rank in documented or takes_rank(rank)]


def source_of(tensor: Tensor) -> str:
    """How to_dlpack is asked to make its array: "own", "wrapped" or "lazy"."""
    return str(tensor.attributes.get("source", "own"))


def opset16_mode(opset: int, mode: Attribute | None) -> Any:
    """For a library that has the names of opset 16 alone. It gets an unknown name as it is."""
    if opset >= 20 and mode in ("bilinear", "bicubic"):
        raise NotImplementedError("it has no opsets, and so no mode name of another opset")
    renamed = mode is None or (opset >= 20 and mode in ("linear", "cubic"))
    return f"bi{mode or 'linear'}" if renamed else mode


def as_flag(align_corners: Attribute) -> Any:
    """For a library that takes a bool. It gets any other value as it is."""
    return bool(align_corners) if align_corners in (0, 1) else align_corners
