"""From any DLPack producer to a tensor of a case file."""

from __future__ import annotations

import ctypes
from pathlib import Path
from typing import Any

import numpy as np

_CPU, _UINT, _BFLOAT = 1, 1, 4
#: Where the dtype's code lies in each kind of managed tensor, in bytes.
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _ForNumPy:
    """Exports from the CPU, and calls bfloat16 uint16, since NumPy would refuse it."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.is_bfloat16 = False

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU, 0

    def __dlpack__(self, **keywords: Any) -> Any:
        keywords = {name: value for name, value in keywords.items() if value is not None}
        if self._producer.__dlpack_device__()[0] != _CPU:
            keywords.update(dl_device=(_CPU, 0), copy=True)
        capsule = self._producer.__dlpack__(**keywords)
        name = _capsule_name(capsule)
        code = ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])
        self.is_bfloat16 = code.value == _BFLOAT
        if self.is_bfloat16:
            code.value = _UINT
        return capsule


def _as_numpy(value: Any) -> tuple[np.ndarray[Any, Any], str]:
    """The array, and its dtype's name. That of bfloat16 holds the bits."""
    if isinstance(value, (np.ndarray, np.generic)) or not hasattr(value, "__dlpack__"):
        array = np.asarray(value)
        name = array.dtype.name
        return (array.view(np.uint16) if name == "bfloat16" else array), name
    # PyTorch exports no tensor that records gradients, and drops its lazy negation.
    for method in ("detach", "resolve_neg", "resolve_conj"):
        value = getattr(value, method)() if hasattr(value, method) else value
    producer = _ForNumPy(value)
    array = np.from_dlpack(producer)
    return array, "bfloat16" if producer.is_bfloat16 else array.dtype.name


def saved(value: Any, path: Path) -> dict[str, object]:
    array, dtype = _as_numpy(value)
    if array.dtype.hasobject:
        raise TypeError(f"{path.stem} is a {type(value).__name__}, and no array of numbers")
    np.save(path, array)
    return {"npy": path.name, **({"dtype": dtype} if dtype == "bfloat16" else {})}


def described(value: Any) -> dict[str, object]:
    """Without its data, but with its strides."""
    array, dtype = _as_numpy(value)
    if any(step % array.itemsize for step in array.strides):
        raise ValueError(f"the strides {array.strides} are no whole numbers of elements")
    strides = [step // array.itemsize for step in array.strides]
    return {"dtype": dtype, "shape": array.shape, "strides": strides}
