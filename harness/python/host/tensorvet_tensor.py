"""The tensors that a Python plug-in gets, and the arrays that it gives back."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import json
import math
import mmap
import os
import struct
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorvet_abi as abi

#: Readers of so many numbers: enough for any shape of NumPy's, and three more.
_INT64S = [struct.Struct(f"{count}q") for count in range(68)]
_PLAIN_DTYPES = {np.dtype(name): abi.DTYPES[name] for name in ("float16", "float32", "float64")}
#: The index of PyDataMem_SetHandler in NumPy's C API, and the name of the capsule that it takes.
_SET_HANDLER, _HANDLER_NAME = 304, b"mem_handler"
#: One byte that forks share: whether any of them has needed bfloat16.
_NEEDS_BFLOAT16 = mmap.mmap(-1, 1)


@functools.cache
def _bfloat16() -> np.dtype[Any] | None:
    """The import can take over a second, so it waits until a case needs it."""
    _NEEDS_BFLOAT16[0] = 1
    try:
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16)  # type: ignore[no-any-return]
    except ImportError:
        return None


# Or the fork that follows each crash would import it again.
os.register_at_fork(before=lambda: _NEEDS_BFLOAT16[0] and _bfloat16())


@functools.cache
def _numpy_dtype(name: str) -> np.dtype[Any] | None:
    code, bits = abi.DTYPES[name]
    return np.dtype(name) if bits >= 8 and code <= 6 else None


@functools.cache
def _dlpack_dtype(dtype: np.dtype[Any]) -> tuple[int, int]:
    """A type that DLPack lacks becomes an opaque handle, which is judged as the wrong dtype."""
    return abi.DTYPES.get(dtype.name, (3, 0))


def turn_off_pool() -> None:
    """Has NumPy, from 1.22 on, take each array's memory from malloc, where it is guarded."""
    handler = getattr(ctypes.CDLL(None), "tensorvet_numpy_handler", None)
    version = tuple(map(int, np.__version__.split(".")[:2]))
    if handler is None or version < (1, 22):
        return
    core = importlib.import_module("numpy._core" if version >= (2, 0) else "numpy.core")
    table = abi.capsule_pointer(core._multiarray_umath._ARRAY_API, None)
    address = ctypes.cast(table, ctypes.POINTER(ctypes.c_void_p))[_SET_HANDLER]
    set_handler = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(address)
    set_handler(abi.new_capsule(handler, _HANDLER_NAME, None))


class NoViewError(NotImplementedError):
    """NumPy cannot view a tensor. That is a limit of this host, and not of the plug-in."""


class _Lender:
    """What a NumPy view of a tensor keeps alive, as it would the owner of a user's buffer."""

    def __init__(self, interface: dict[str, object]) -> None:
        self.__array_interface__ = interface


class Tensor:
    """A descriptor exactly as the case has it, on guarded memory. Valid during one call."""

    def __init__(self, bridge: abi.Bridge, call: abi.Call, index: int, address: int) -> None:
        """`address` is that of the DLTensor."""
        self._bridge, self._call, self._index = bridge, call, index
        memory, start = abi.MEMORY, abi.MEMORY_START
        data, device_type, device_id, rank, code, bits, lanes, shape, strides, offset = (
            abi.DLTENSOR.unpack_from(memory, address - start)
        )
        self._device: tuple[int, int] = (
            (call.device_type, call.device_id)
            if call.is_odd and index == 0
            else (device_type, device_id)
        )
        self._data: int = data
        #: For the test of an export: one for each view, and whether it was lent in another way.
        self.lenders: list[weakref.ref[_Lender]] = []
        self.lent_otherwise = False
        read = _INT64S[rank].unpack_from
        self.shape: tuple[int, ...] = read(memory, shape - start) if rank else ()
        #: In elements, or None for a NULL pointer.
        self.strides: tuple[int, ...] | None = read(memory, strides - start) if strides else None
        self.byte_offset: int = offset
        self.dtype: str = abi.DTYPE_NAMES[code, bits]
        self.lanes: int = lanes

    @property
    def data_ptr(self) -> int:
        """The data pointer, without byte_offset. 0 for NULL."""
        self.lent_otherwise = True
        return self._pinned()

    @property
    def attributes(self) -> dict[str, Any]:
        """Those of the case."""
        return attributes_of(self._call)

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Holds the call's time limit back."""
        self._bridge.note_compiling(True)
        try:
            yield
        finally:
            self._bridge.note_compiling(False)

    def _pinned(self) -> int:
        if self._call.is_strict:
            self._bridge.pin()
        return self._data

    def __repr__(self) -> str:
        return f"Tensor({self.dtype}, shape={self.shape}, strides={self.strides})"

    def numpy(self) -> np.ndarray[Any, Any]:
        """A view with the tensor's strides. The case is unsupported where NumPy can make none."""
        return self._view(self._call.read_only)

    def writable_view(self) -> np.ndarray[Any, Any]:
        """For the harness, which fills a tensor that the library has allocated."""
        return self._view(False)

    def _view(self, read_only: bool) -> np.ndarray[Any, Any]:
        if self.dtype == "bfloat16":
            with self.compiling():
                dtype = _bfloat16()
        else:
            dtype = _numpy_dtype(self.dtype)
        if dtype is None or self.lanes != 1:
            raise NoViewError(f"NumPy here has no {self.dtype} with {self.lanes} lane(s)")
        if self._device[0] == abi.CUDA:
            raise NoViewError("NumPy cannot view a CUDA tensor")
        size, call = dtype.itemsize, self._call
        strides = [step * size for step in self.strides] if self.strides else None
        # Most calls do not test who keeps the memory alive, and need no owner for it.
        if self._data and not (call.is_offered or call.export_request or 0 in self.shape):
            at = self._data + self.byte_offset - abi.MEMORY_START
            try:
                return np.ndarray(self.shape, dtype, abi.MEMORY, at, strides)
            except (ValueError, TypeError, OverflowError):
                pass  # A descriptor without data may reach past all addresses.
        interface: dict[str, object] = {
            "version": 3,
            "shape": self.shape,
            "typestr": "<u2" if self.dtype == "bfloat16" else dtype.str,
            # NumPy allocates in place of a NULL pointer, and then ignores the strides.
            "data": ((self._pinned() + self.byte_offset) or size, read_only),
            "strides": strides and tuple(strides),
        }
        lender = _Lender(interface)
        if self._call.export_request:
            self.lenders.append(weakref.ref(lender))
        try:
            view = np.asarray(lender)
        except (ValueError, OverflowError):
            raise NoViewError("NumPy cannot represent this shape or stride") from None
        return view.view(dtype) if self.dtype == "bfloat16" else view

    def dense_bytes(self) -> bytes:
        """The elements of a dense tensor on the CPU. Unlike numpy(), it needs no ml_dtypes."""
        size = math.prod(self.shape) * abi.DTYPES[self.dtype][1] // 8
        return ctypes.string_at(self._data + self.byte_offset, size) if size else b""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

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
        versioned = versioned and not self._call.offers_legacy
        self.lent_otherwise = True
        managed = self._bridge.export(ctypes.addressof(self._call), self._index, versioned)
        # An import's second tensor only makes the library show an array of its own.
        is_watched = self._call.is_strict and not (self._index and self._call.is_offered)
        destructor = self._bridge.destructor(versioned) if is_watched else None
        return abi.new_capsule(managed, abi.VERSIONED if versioned else abi.LEGACY, destructor)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device


class ArrayTensor(Tensor, np.lib.mixins.NDArrayOperatorsMixin):
    """An input of a generic operation. It has the operators and methods of its NumPy view too."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        def views(items: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(item.numpy() if isinstance(item, Tensor) else item for item in items)

        if "out" in options:
            options["out"] = views(options["out"])
        return getattr(ufunc, method)(*views(inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a tensor has no attribute {name!r}")
        return getattr(self.numpy(), name)

    def __getitem__(self, index: Any) -> Any:
        return self.numpy()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.numpy()[index] = value

    def __len__(self) -> int:
        return len(self.numpy())


def attributes_of(call: abi.Call) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for i, item in enumerate(call.attributes[: call.num_attributes]):
        value: Any = item.integer if item.text is None else item.text.decode()
        if call.forms[i] != abi.PLAIN:
            value = json.loads(value) if call.forms[i] == abi.JSON else bool(value)
        attributes[item.name.decode()] = value
    return attributes


def _export_of(result: Any, in_place: bool) -> tuple[object, bool]:
    """A capsule of either kind, and whether the result has refused to give one `in_place`."""
    needs_copy = False
    if in_place:
        try:
            return result.__dlpack__(max_version=(1, 3), copy=False), False
        except Exception as error:
            needs_copy = not isinstance(error, TypeError)
    try:
        return result.__dlpack__(max_version=(1, 3)), needs_copy
    except Exception:
        return result.__dlpack__(), needs_copy


def _deliver_capsule(bridge: abi.Bridge, call: int, producer: Any) -> None:
    """The case does not test this export, so a copy here must not count as the import's."""
    capsule, is_copy = _export_of(producer, abi.Call.from_address(call).import_copy >= 0)
    name = abi.unused_name(capsule)
    if name is None:
        raise TypeError(f"the result's __dlpack__ gave {capsule!r}, not an unused DLPack capsule")
    managed = abi.take(capsule, name)
    try:
        if name == abi.VERSIONED and managed.major != 1:
            raise BufferError(f"the result's capsule has the major version {managed.major}, not 1")
        flags = (managed.flags if name == abi.VERSIONED else 0) | abi.IS_COPIED * is_copy
        bridge.deliver(call, ctypes.addressof(managed.dl_tensor), flags)
    finally:
        abi.release(managed)


def deliver(bridge: abi.Bridge, call: int, result: Any) -> None:
    """Hands a function's result to the harness: anything NumPy reads, or a DLPack producer."""
    if result is None:
        return
    if not isinstance(result, (np.ndarray, np.generic)) and hasattr(result, "__dlpack__"):
        _deliver_capsule(bridge, call, result)
        return
    array = np.asarray(result)
    size, flags = array.itemsize, array.flags
    dense = flags.c_contiguous
    if dense and flags.writeable and array.size and (plain := _PLAIN_DTYPES.get(array.dtype)):
        numbers = _INT64S[3 + array.ndim].pack(*plain, array.ndim, *array.shape)
        bridge.deliver_dense(call, ctypes.addressof(ctypes.c_char.from_buffer(array.data)), numbers)
        return
    if not array.dtype.isnative or not (
        dense or (size and all(s % size == 0 for s in array.strides))
    ):
        array, dense = array.astype(array.dtype.newbyteorder("="), order="C"), True
    code, bits = _dlpack_dtype(array.dtype)
    dims = ctypes.c_int64 * array.ndim
    strides = None if dense else dims(*(step // size for step in array.strides))
    data, read_only = array.__array_interface__["data"]
    tensor = abi.DLTensor(data, abi.CPU, 0, array.ndim, code, bits, 1, dims(*array.shape), strides)
    bridge.deliver(call, ctypes.addressof(tensor), abi.READ_ONLY * read_only)
