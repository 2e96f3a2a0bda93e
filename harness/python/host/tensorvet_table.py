"""A library's C exchange table, which dlpack.h calls DLPackExchangeAPI, as the harness calls it."""

from __future__ import annotations

import contextlib
import ctypes
from collections import deque
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, c_char_p, c_int, c_int32, c_void_p, py_object
from typing import Any, ClassVar

import tensorvet_abi as abi
from tensorvet_tensor import Tensor

ATTRIBUTE = "__dlpack_c_exchange_api__"
CAPSULE_NAME = b"dlpack_exchange_api"
#: A chain of older tables that is longer than this has a loop.
MAX_TABLES = 16

SetError = CFUNCTYPE(None, c_void_p, c_char_p, c_char_p)
Out = POINTER(c_void_p)
#: The arguments of each function, in the table's order. `view` may be NULL.
ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "allocate": (c_void_p, Out, c_void_p, SetError),
    "export": (py_object, Out),
    "adopt": (c_void_p, Out),
    "view": (py_object, c_void_p),
    "stream": (c_int32, c_int32, Out),
}


class Table(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("older", c_void_p),
        *((name, c_void_p) for name in ARGUMENTS),
    )


class TableError(BufferError):
    """A function of a table has failed. dlpack.h allows it any type of exception."""


class MisreportError(TableError):
    """It is unclear whether one has failed. That has been noted, and the call has no result."""


class LibraryTable:
    """The table of major version 1 on the type of an array. `table` is None if there is none."""

    def __init__(self, bridge: abi.Bridge, call: abi.Call, array: object) -> None:
        self.bridge, self.call = bridge, call
        self.table = self._find(array)

    def _malformed(self, detail: str) -> None:
        self.bridge.blame(self.call, b"table-malformed", detail)

    def _find(self, array: object) -> Table | None:
        capsule = getattr(type(array), ATTRIBUTE, None)
        if capsule is None:
            if getattr(array, "__dict__", {}).get(ATTRIBUTE) is not None:
                self._malformed("it is set on the array, and not on its type")
            return None
        if not abi.capsule_is_named(capsule, CAPSULE_NAME):
            self._malformed(f"it is no capsule named {CAPSULE_NAME.decode()}")
            return None
        address = abi.capsule_pointer(capsule, CAPSULE_NAME)
        for _ in range(MAX_TABLES):
            table = Table.from_address(address)
            if table.major == 1:
                if all(getattr(table, name) for name in ARGUMENTS.keys() - {"view"}):
                    return table
                self._malformed("a function that it must have is NULL")
                return None
            if table.major == 0:
                self._malformed("it is of major version 0, which has no tables")
                return None
            if not (address := table.older):
                return None
        self._malformed("its chain of older tables has no end")
        return None

    def _call(self, name: str, *arguments: object) -> None:
        function = PYFUNCTYPE(c_int, *ARGUMENTS[name])(getattr(self.table, name))
        try:
            status = function(*arguments)
        except Exception as error:
            raise TableError(f"{type(error).__name__}: {error}") from None
        if status != 0:
            raise self._misreport(f"it returns {status}, and sets no exception")

    def _misreport(self, detail: str) -> MisreportError:
        self.bridge.blame(self.call, b"table-misreports", detail)
        return MisreportError(detail)

    def _result_of(self, name: str, argument: object) -> int:
        out = c_void_p()
        self._call(name, argument, out)
        if not out.value:
            raise self._misreport("it returns 0, and gives NULL")
        return out.value

    def export(self, array: object) -> int:
        """The address of a new managed tensor."""
        return self._result_of("export", array)

    def view(self, array: object, tensor: abi.DLTensor) -> None:
        self._call("view", array, ctypes.addressof(tensor))

    def ask_stream(self, device: tuple[int, int]) -> None:
        self._call("stream", *device, c_void_p())

    def adopt(self, managed: int) -> Any:
        """The library's array of a managed tensor."""
        address = self._result_of("adopt", managed)
        array = ctypes.cast(address, py_object).value
        abi.drop_reference(address)
        return array

    def allocate(self, prototype: abi.DLTensor) -> int:
        """The address of a new managed tensor."""
        assert self.table is not None
        errors: list[bytes] = []
        set_error = SetError(
            lambda _, kind, text: errors.append(b"%s: %s" % (kind or b"", text or b""))
        )
        function = PYFUNCTYPE(c_int, *ARGUMENTS["allocate"])(self.table.allocate)
        out = c_void_p()
        failed = function(ctypes.addressof(prototype), out, None, set_error) != 0
        if failed != bool(errors):
            what = "fails without" if failed else "succeeds after"
            raise self._misreport(f"the allocator {what} a call of SetError")
        if failed:
            raise TableError(errors[0].decode(errors="replace"))
        if not out.value:
            raise self._misreport("the allocator returns 0, and gives NULL")
        return out.value


class TableArray:
    """An array whose __dlpack__ calls its type's table, so that the same checks apply to that."""

    #: A view has no owner, so the last few are kept here.
    _views: ClassVar[deque[abi.ManagedTensorVersioned]] = deque(maxlen=8)

    def __init__(self, array: Any, table: LibraryTable, tensor: Tensor) -> None:
        self.array, self._table, self._tensor = array, table, tensor

    def __dlpack_device__(self) -> Any:
        return getattr(self.array, "__dlpack_device__", self._tensor.__dlpack_device__)()

    def __dlpack__(self, dl_device: tuple[int, int] | None = None, **keywords: object) -> object:
        try:
            return abi.new_capsule(
                self._export(dl_device, "stream" in keywords), abi.VERSIONED, None
            )
        except MisreportError:
            return None

    def _export(self, device: tuple[int, int] | None, asks_stream: bool) -> int:
        own = self._tensor.__dlpack_device__()
        if asks_stream:
            self._table.ask_stream(own)
        function = self._table.call.asked_table
        if function == abi.ALLOCATOR:
            return self._allocate(device or own)
        if function == abi.MANAGED:
            return self._table.export(self.array)
        managed = abi.ManagedTensorVersioned(1, 3)
        self._views.append(managed)
        self._table.view(self.array, managed.dl_tensor)
        return ctypes.addressof(managed)

    def _allocate(self, device: tuple[int, int]) -> int:
        """Fills the new tensor with the input's values, through the descriptor that it has."""
        tensor, table = self._tensor, self._table
        values, rank, dtype = tensor.numpy(), len(tensor.shape), abi.DTYPES[tensor.dtype]
        shape = (ctypes.c_int64 * rank)(*tensor.shape)
        address = table.allocate(abi.DLTensor(None, *device, rank, *dtype, 1, shape))
        given = abi.ManagedTensorVersioned.from_address(address).dl_tensor
        fields = given.device_type, given.ndim, given.code, given.bits, given.lanes
        if given.data and fields == (abi.CPU, rank, *dtype, 1) and (given.shape or not rank):
            target = Tensor(table.bridge, table.call, 0, ctypes.addressof(given))
            with contextlib.suppress(ValueError):  # A wrong shape is judged later.
                target.writable_view()[...] = values
        return address


def through_table(bridge: abi.Bridge, call: abi.Call, array: Any, tensor: Tensor) -> Any:
    """The array as a TableArray, or as it is if it lacks the function that the case asks for."""
    table = LibraryTable(bridge, call, array)
    if table.table is not None and (call.asked_table != abi.VIEW or table.table.view):
        return TableArray(array, table, tensor)
    bridge.note_event(b"lacks-table")
    return array
