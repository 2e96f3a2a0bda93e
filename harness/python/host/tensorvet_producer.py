"""The harness as a strict producer for a Python from_dlpack.

This file judges how a consumer asks, and exec/exchange/producer.cpp makes what it gets.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any

import tensorvet_abi as abi
import tensorvet_table as tables
from tensorvet_request import allows_stream, pair_of
from tensorvet_tensor import Tensor

Function = Callable[..., Any]


class Offered(Tensor):
    """The tensor of an import."""

    def _blame(self, event: bytes, keyword: str, value: object) -> None:
        self._bridge.blame(self._call, event, f"{keyword}={value!r:.60}")

    def _checked_pair(self, keyword: str, value: object) -> tuple[int, int] | None:
        pair = pair_of(value)
        if pair is None and value is not None:
            self._blame(b"bad-argument", keyword, value)
        return pair

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        version = self._checked_pair("max_version", max_version)
        device = self._checked_pair("dl_device", dl_device)
        if copy is not None and not isinstance(copy, bool):
            self._blame(b"bad-argument", "copy", copy)
        if not allows_stream((device or self._device)[0], stream):
            self._blame(b"bad-stream", "stream", stream)
        if self._call.manner == abi.REFUSES:
            self._bridge.note_event(b"sent-refusal")
            raise BufferError("this producer refuses the export")
        capsule = super().__dlpack__(max_version=version, dl_device=device)
        if copy:  # Nothing else uses the tensor's memory, so it is as good as a copy.
            self._bridge.note_event(b"sent-copy")
            if abi.capsule_is_named(capsule, abi.VERSIONED):
                abi.peek(capsule, abi.VERSIONED).flags |= abi.IS_COPIED
        return capsule

    def export(self) -> int:
        """The address of a new versioned managed tensor."""
        return int(self._bridge.export(ctypes.addressof(self._call), self._index, True))


class OldOffered(Offered):
    def __dlpack__(self, *, stream: object = None, **newer: object) -> object:
        for keyword in newer:
            self._bridge.note_event(b"sent-type-error")
            raise TypeError(f"__dlpack__() got an unexpected keyword argument {keyword!r}")
        return super().__dlpack__(stream=stream)


def make_table(bridge: abi.Bridge, major: int, refuses: bool, has_view: bool) -> tables.Table:
    """The harness's own table. It and its functions live as long as the process."""

    def allocate(_: int, __: Any, context: int, set_error: Any) -> int:
        set_error(context, b"BufferError", b"this producer allocates no tensors")
        return -1

    def export(tensor: Offered, out: Any) -> int:
        out[0] = tensor.export()
        return 0

    def view(tensor: Offered, out: int) -> int:
        managed = abi.ManagedTensorVersioned.from_address(tensor.export())
        weakref.finalize(tensor, abi.release, managed)
        ctypes.memmove(out, ctypes.addressof(managed.dl_tensor), ctypes.sizeof(abi.DLTensor))
        return 0

    def stream(_: int, __: int, out: Any) -> int:
        out[0] = None
        return 0

    def entry(function: Callable[..., int]) -> int | None:
        def noted(*arguments: Any) -> int:
            bridge.note_event(b"used-table" if major == 1 else b"used-other-table")
            return function(*arguments)

        callback = ctypes.CFUNCTYPE(ctypes.c_int, *tables.ARGUMENTS[function.__name__])(noted)
        abi.add_reference(callback)
        return ctypes.cast(callback, ctypes.c_void_p).value

    refuse = ctypes.cast(bridge.refuse, ctypes.c_void_p).value
    table = tables.Table(major, 3 if major == 1 else 0, None, entry(allocate), adopt=refuse)
    table.export = refuse if refuses and major == 1 else entry(export)
    table.view = has_view and (refuse if refuses and major == 1 else entry(view))
    table.stream = entry(stream)
    if major > 1:
        table.older = ctypes.addressof(make_table(bridge, 1, refuses, has_view))
    abi.add_reference(table)
    return table


@functools.cache
def keywords_named_by(function: Function) -> frozenset[str]:
    """A function that takes `**keywords` may ignore them, so only those that it names count."""
    try:
        return frozenset(list(inspect.signature(function).parameters)[1:])
    except ValueError:  # A function in C may have no signature.
        return frozenset()


class Producer:
    def __init__(self, bridge: abi.Bridge, rejections: tuple[type[Exception], ...]) -> None:
        self._bridge, self._note, self._rejections = bridge, bridge.note_event, rejections
        self._types: dict[tuple[int, int], type[Offered]] = {}

    def type_for(self, call: abi.Call) -> type[Offered]:
        """A consumer may remember the table of each type, so each table has a type of its own."""
        if call.offered_table in (abi.NO_TABLE, abi.OWN_TABLE):
            return OldOffered if call.manner == abi.OLD else Offered
        key = call.offered_table, call.manner
        if key not in self._types:
            major, refuses = 1 + (key[0] == abi.NEWER_TABLE), call.manner == abi.REFUSES
            table = make_table(self._bridge, major, refuses, key[0] != abi.MINIMAL_TABLE)
            capsule = abi.new_capsule(ctypes.addressof(table), tables.CAPSULE_NAME, None)
            self._types[key] = type("Offered", (Offered,), {tables.ATTRIBUTE: capsule})
        return self._types[key]

    def offer(self, call: abi.Call, function: Function, tensor: Offered) -> Any:
        """Calls a plug-in's from_dlpack as the case says, and gives its result."""
        if call.offered_table == abi.OWN_TABLE:
            return self._offer_to_table(call, function, tensor)
        keywords = self._keywords(call, function)
        if call.offered_table:
            self._note(b"offered-table")
        failure = None
        try:
            return function(tensor, **keywords)
        except Exception as error:
            failure = type(error)
            raise
        finally:
            self._note_ending(call, failure, keywords)

    def _note_ending(self, call: abi.Call, failure: type | None, keywords: dict[str, Any]) -> None:
        def is_among(*kinds: type) -> bool:
            return failure is not None and issubclass(failure, kinds)

        has_noted = self._bridge.has_noted
        if call.manner == abi.REFUSES and has_noted(b"sent-refusal") and not is_among(BufferError):
            self._note(b"error-lost")
        if keywords.get("copy") is False and is_among(BufferError, ValueError):
            self._note(b"refused-to-copy")
        if call.offered_table and failure is None and not has_noted(b"used-table"):
            self._note(b"ignored-table")

    def _keywords(self, call: abi.Call, function: Function) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        if call.import_copy < 0 and not call.names_device:
            return keywords
        named = keywords_named_by(function)
        if call.import_copy >= 0 and "copy" in named:
            keywords["copy"] = bool(call.import_copy)
        if call.names_device and "device" in named:
            own = "cuda" if self._plainest(call).__dlpack_device__()[0] == abi.CUDA else "cpu"
            keywords["device"] = getattr(self._own_array(call, function), "device", own)
        is_named = len(keywords) == (call.import_copy >= 0) + call.names_device
        if is_named and self._takes(call, function, keywords):
            return keywords
        self._note(b"lacks-keyword")
        return {}

    def _takes(self, call: abi.Call, function: Function, keywords: dict[str, Any]) -> bool:
        """A plug-in may pass keywords on to a release of its library that lacks them."""
        try:
            function(self._plainest(call), **keywords)
        except self._rejections as error:
            return not isinstance(error, (TypeError, NotImplementedError))
        return True

    def _plainest(self, call: abi.Call) -> Tensor:
        return Tensor(self._bridge, call, 1, self._bridge.decoy(ctypes.addressof(call)))

    def _own_array(self, call: abi.Call, function: Function) -> Any:
        """An array of the library's, which shows its type and its device. None if it makes none."""
        try:
            return function(self._plainest(call))
        except self._rejections:
            return None

    def _offer_to_table(self, call: abi.Call, function: Function, tensor: Offered) -> Any:
        table = tables.LibraryTable(self._bridge, call, self._own_array(call, function))
        if table.table is None:
            self._note(b"lacks-table")
            return function(tensor)
        try:
            return table.adopt(tensor.export())
        except tables.TableError as error:
            # dlpack.h does not say who owns the tensor after a failure.
            self._bridge.write_off(ctypes.addressof(call))
            if isinstance(error, tables.MisreportError):
                return None
            raise
