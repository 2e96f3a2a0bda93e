"""The tensors that a Python plug-in gets, and the arrays that it gives back."""

from __future__ import annotations

import ctypes
import functools
import importlib
from types import SimpleNamespace
from typing import Any

import numpy as np
import tensorvet_abi as abi

# A capsule keeps the pointer to its name, so these must live as long as the process.
_LEGACY = b"dltensor"
_VERSIONED = b"dltensor_versioned"
_USED = {_LEGACY: b"used_dltensor", _VERSIONED: b"used_dltensor_versioned"}


@functools.cache
def _numpy_dtype(name: str) -> np.dtype[Any] | None:
    try:
        if name == "bfloat16":
            return np.dtype(importlib.import_module("ml_dtypes").bfloat16)  # type: ignore[no-any-return]
    except ImportError:
        return None
    code, bits = abi.DTYPES[name]
    return np.dtype(name) if bits >= 8 and code <= 6 else None


@functools.cache
def _dlpack_dtype(dtype: np.dtype[Any]) -> tuple[int, int]:
    """A type that DLPack lacks becomes an opaque handle, which is judged as the wrong dtype."""
    return abi.DTYPES.get(dtype.name, (3, 0))


class Tensor:
    """A descriptor exactly as the case has it, on guarded memory. Valid during one call."""

    def __init__(self, bridge: ctypes.CDLL, call: abi.Call, index: int) -> None:
        raw = call.inputs[index]
        self._bridge, self._call, self._index = bridge, call, index
        self._device: tuple[int, int] = (raw.device_type, raw.device_id)
        self.shape: tuple[int, ...] = tuple(raw.shape[: raw.ndim])
        #: In elements, or None for a NULL pointer.
        self.strides: tuple[int, ...] | None = (
            tuple(raw.strides[: raw.ndim]) if raw.strides else None
        )
        self.byte_offset: int = raw.byte_offset
        self.dtype: str = abi.DTYPE_NAMES[raw.code, raw.bits]
        self.lanes: int = raw.lanes
        #: The data pointer, without byte_offset. 0 for NULL.
        self.data_ptr: int = raw.data or 0

    def __repr__(self) -> str:
        return f"Tensor({self.dtype}, shape={self.shape}, strides={self.strides})"

    def numpy(self) -> np.ndarray[Any, Any]:
        """A view with the tensor's strides. The case is unsupported where NumPy can make none."""
        dtype = _numpy_dtype(self.dtype)
        if dtype is None or self.lanes != 1:
            raise NotImplementedError(f"NumPy here has no {self.dtype} with {self.lanes} lane(s)")
        if self._device[0] != abi.CPU:
            raise NotImplementedError("NumPy cannot view a CUDA tensor")
        size = dtype.itemsize
        interface = {
            "version": 3,
            "shape": self.shape,
            "typestr": "<u2" if self.dtype == "bfloat16" else dtype.str,
            # NumPy allocates in place of a NULL pointer, and then ignores the strides.
            "data": ((self.data_ptr + self.byte_offset) or size, False),
            "strides": tuple(step * size for step in self.strides) if self.strides else None,
        }
        try:
            view = np.asarray(SimpleNamespace(__array_interface__=interface))
        except (ValueError, OverflowError):
            raise NotImplementedError("NumPy cannot represent this shape or stride") from None
        return view.view(dtype) if self.dtype == "bfloat16" else view

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """A versioned capsule, unless the case or the consumer has only the legacy kind."""
        if copy or (dl_device is not None and tuple(dl_device) != self._device):
            raise BufferError("a tensor under test is handed over as it is, never copied")
        versioned = max_version is not None and max_version[0] >= 1
        versioned = versioned and not self._call.managed_legacy
        managed = self._bridge.tensorvet_host_export(
            ctypes.addressof(self._call), self._index, versioned
        )
        return abi.new_capsule(managed, _VERSIONED if versioned else _LEGACY, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device


def _deliver_capsule(bridge: ctypes.CDLL, call: int, producer: Any) -> None:
    """Consumes a capsule of either kind. The producer's export is not what the case tests."""
    try:
        capsule = producer.__dlpack__(max_version=(1, 3))
    except Exception:
        capsule = producer.__dlpack__()
    name = _VERSIONED if abi.capsule_is_named(capsule, _VERSIONED) else _LEGACY
    if not abi.capsule_is_named(capsule, name):
        raise TypeError(f"the result's __dlpack__ gave {capsule!r}, not an unused DLPack capsule")
    address = abi.capsule_pointer(capsule, name)
    struct = abi.ManagedTensorVersioned if name == _VERSIONED else abi.ManagedTensor
    managed = struct.from_address(address)
    abi.rename_capsule(capsule, _USED[name])
    try:
        if name == _VERSIONED and managed.major != 1:
            raise BufferError(f"the result's capsule has the major version {managed.major}, not 1")
        bridge.tensorvet_host_deliver(call, ctypes.addressof(managed.dl_tensor))
    finally:
        if managed.deleter:
            managed.deleter(address)


def deliver(bridge: ctypes.CDLL, call: int, result: Any) -> None:
    """Hands a function's result to the harness: anything NumPy reads, or a DLPack producer."""
    if result is None:
        return
    if not isinstance(result, (np.ndarray, np.generic)) and hasattr(result, "__dlpack__"):
        _deliver_capsule(bridge, call, result)
        return
    array = np.asarray(result)
    if not array.flags.c_contiguous or not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    code, bits = _dlpack_dtype(array.dtype)
    shape = (ctypes.c_int64 * array.ndim)(*array.shape)
    data = array.__array_interface__["data"][0]
    tensor = abi.DLTensor(data, abi.CPU, 0, array.ndim, code, bits, 1, shape)
    bridge.tensorvet_host_deliver(call, ctypes.addressof(tensor))
