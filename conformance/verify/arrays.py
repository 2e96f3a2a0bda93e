"""Reads a case's tensors with NumPy alone, as a user without the runner would."""

from __future__ import annotations

import ctypes
import math
from typing import Any

import numpy as np

Json = dict[str, Any]
Array = Any

# Absolute error allowed, as a share of the largest pixel, for each unit of the longest axis.
TOLERANCE = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-21, "complex64": 2**-21}
ROUNDING = {"float16": 2**-11, "bfloat16": 2**-8, "float32": 2**-24, "float64": 2**-53}
DLPACK_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}


def decode(values: list[Any], dtype: str) -> Array:
    """bfloat16 comes back as float32, which holds it exactly."""
    if dtype.startswith("complex"):
        return np.array([complex(float(re), float(im)) for re, im in values], dtype)
    numbers = [float(value) if isinstance(value, str) else value for value in values]
    return np.array(numbers, "float32" if dtype == "bfloat16" else dtype)


def strides_of(tensor: Json) -> list[int]:
    shape = tensor["shape"]
    return list(tensor.get("strides") or (math.prod(shape[i + 1 :]) for i in range(len(shape))))


def bits_of(dtype: str) -> int:
    return int("".join(filter(str.isdigit, dtype)) or 8)


def storage(tensor: Json) -> Array:
    if "random" not in tensor:
        return decode(tensor.get("data", []), tensor["dtype"])
    seed, low, high = (tensor["random"][key] for key in ("seed", "low", "high"))
    mixed = np.arange(math.prod(tensor["shape"]), dtype=np.uint64) + np.uint64(1 + (seed << 40))
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    levels = (mixed >> np.uint64(56)).astype(np.float64)
    return decode(list(low + (high - low) * levels / 255), tensor["dtype"])


def dense(tensor: Json) -> Array:
    positions = np.full(
        tensor["shape"], tensor.get("byte_offset", 0) * 8 // bits_of(tensor["dtype"])
    )
    for index, stride in zip(np.indices(tensor["shape"]), strides_of(tensor)):
        positions += index * stride
    return np.asarray(storage(tensor)[positions])


class Managed(ctypes.Structure):
    """DLManagedTensor. NumPy's own export would tidy up the strides under test."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


ALIVE: list[object] = []


def capsule(tensor: Json, deleter: bool = True) -> object:
    """A legacy capsule whose memory lives until the process ends."""
    dtype, rank = tensor["dtype"], len(tensor["shape"])
    data = storage(tensor)
    if dtype == "bfloat16":
        data = (data.view(np.uint32) >> 16).astype(np.uint16)
    managed = Managed(data.ctypes.data, (1, 0), rank, DLPACK_CODES[dtype.rstrip("0123456789")])
    managed.bits, managed.lanes = bits_of(dtype), 1
    managed.byte_offset = tensor.get("byte_offset", 0)
    managed.shape = (ctypes.c_int64 * rank)(*tensor["shape"])
    if tensor.get("strides", []) is not None:
        managed.strides = (ctypes.c_int64 * rank)(*strides_of(tensor))
    if deleter:
        managed.deleter = type(managed.deleter)(lambda _: None)
    ALIVE.append((managed, data))
    new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    return new(("PyCapsule_New", ctypes.pythonapi))(ctypes.addressof(managed), b"dltensor", None)


def gradient_matches(case: Json, expect: Json, got: Array, dtype: str) -> bool:
    """`got` was worked out in float64, so the literal is that, rounded once to `dtype`."""
    wanted = decode(expect["values"], dtype).astype(np.float64)
    magnitudes = (np.abs(dense(case["inputs"][name])) for name in ("x", "grad_output"))
    scale = math.prod(float(m[np.isfinite(m)].max(initial=1)) for m in magnitudes)
    allowed = ROUNDING[dtype] * np.abs(wanted) + 2**-40 * scale + 2**-25 * (dtype == "float16")
    close = (np.abs(got.ravel() - wanted) <= allowed) | np.isnan(wanted)
    return list(got.shape) == expect["shape"] and bool(np.all(close))


def matches(case: Json, expect: Json, got: Array) -> bool:
    """Whether a result is the one that `expect` spells out."""
    if "outputs" in expect:
        return all(gradient_matches(case, expect["outputs"][name], *got[name]) for name in got)
    if "values" not in expect:
        return isinstance(got, bool) and expect.get("result") == got
    if list(got.shape) != expect["shape"]:
        return False
    source = next(iter(case["inputs"].values()))
    wanted, got = decode(expect["values"], source["dtype"]), got.ravel()
    if case["op"] == "from_dlpack" or not got.size:
        return bool(got.dtype == wanted.dtype and got.tobytes() == wanted.tobytes())
    if wanted.dtype.kind in "biu" or case.get("attributes", {}).get("mode") == "nearest":
        return bool(np.all((got == wanted) | (wanted != wanted)))
    unit = max(TOLERANCE.get(tensor["dtype"], 2**-50) for tensor in case["inputs"].values())
    pixels = np.abs(dense(source))
    scale = float(pixels[pixels < 1e20].max()) * min(max(source["shape"]), 2**-6 / unit)
    allowed = unit * (scale + np.abs(wanted.astype(np.complex128)))
    return bool(np.all((np.abs(got - wanted) <= allowed) | np.isnan(wanted)))
