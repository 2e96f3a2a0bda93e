"""An array library over NumPy, for faults in the array API's keywords and in exchange tables.

Like capsules.py, it is correct unless `fault=NAME` is given. `variant=NAME` makes it correct in
another way.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, c_char_p, c_int, c_int32, c_void_p, py_object
from typing import Any

import capsules
import numpy as np
from capsules import NAMES, USED_NAMES, Descriptor, Legacy, Versioned

#: For each fault: its operation, and the kind and the rule of its finding.
FAULTS = {
    "passes-stream-0-on-the-cpu": ("from_dlpack", "protocol", "stream"),
    "passes-stream-0-on-cuda": ("from_dlpack", "protocol", "stream"),
    "passes-stream-1-on-rocm": ("from_dlpack", "protocol", "stream"),
    "passes-the-version-as-a-list": ("from_dlpack", "protocol", "arguments"),
    "passes-the-device-by-name": ("from_dlpack", "protocol", "arguments"),
    "swallows-a-refusal": ("from_dlpack", "wrong_error", "error"),
    "wraps-a-refusal": ("from_dlpack", "wrong_error", "error"),
    "ignores-copy": ("from_dlpack", "protocol", "copy"),
    "forgets-the-copy-for-an-old-producer": ("from_dlpack", "protocol", "copy"),
    "imports-copies": ("from_dlpack", "protocol", "copy"),
    "refuses-its-own-device": ("from_dlpack", "wrong_rejection", "device"),
    "drops-the-device-id": ("from_dlpack", "wrong_result", "device"),
    "table-version-unchecked": ("from_dlpack", "protocol", "table"),
    "table-view-unchecked": ("from_dlpack", "crash", "table"),
    "table-import-leaks": ("from_dlpack", "leak", "release"),
    "lacks-stream": ("to_dlpack", "protocol", "stream"),
    "refuses-none": ("to_dlpack", "protocol", "none"),
    "dies-on-none": ("to_dlpack", "crash", "none"),
    "copies-silently": ("to_dlpack", "protocol", "copy"),
    "refuses-a-device-with-type-error": ("to_dlpack", "wrong_error", "refusal"),
    "refuses-read-only-with-type-error": ("to_dlpack", "wrong_error", "refusal"),
    "max-version-not-implemented": ("to_dlpack", "wrong_error", "refusal"),
    "numbers-the-cpu-minus-one": ("to_dlpack", "protocol", "device"),
    "swaps-major-and-minor": ("to_dlpack", "protocol", "capsule"),
    "table-is-an-integer": ("to_dlpack", "protocol", "table"),
    "table-lacks-the-allocator": ("to_dlpack", "protocol", "table"),
    "table-fails-silently": ("to_dlpack", "protocol", "table"),
    "table-allocator-fails-silently": ("to_dlpack", "protocol", "table"),
    "table-allocator-ignores-the-device": ("to_dlpack", "protocol", "device"),
    "table-drops-a-conjugation": ("to_dlpack", "wrong_result", "values"),
    "table-view-has-no-strides": ("to_dlpack", "protocol", "null-strides"),
}
#: For each variant: the open rule on which it differs from NumPy, if that names a reading.
VARIANTS = {
    "tables": None,
    "tables-of-two-versions": None,
    "takes-views": None,
    "answers-with-its-own-version": None,
    "flags-copies": "to_dlpack.reuse",
    "needs-alignment": "from_dlpack.alignment",
    "asks-only-once": "from_dlpack.old-producer",
}

NAME = "array-api"
_DTYPES = [dtype.name for dtype in capsules.DTYPES.values()]
SUPPORTS = {
    # A function of a table that is written in Python cannot refuse.
    "from_dlpack": {"dtype": _DTYPES, "descriptor": ["usual", "gpu"]},
    "to_dlpack": {"dtype": _DTYPES},
}
CPU, CUDA, ROCM = 1, 2, 10
ATTRIBUTE, TABLE_NAME = "__dlpack_c_exchange_api__", b"dlpack_exchange_api"
SetError = CFUNCTYPE(None, c_void_p, c_char_p, c_char_p)
Out = POINTER(c_void_p)

on: set[str] = set()


class Table(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("older", c_void_p),
        ("allocate", PYFUNCTYPE(c_int, POINTER(Descriptor), Out, c_void_p, SetError)),
        ("export", PYFUNCTYPE(c_int, py_object, Out)),
        ("adopt", PYFUNCTYPE(c_int, c_void_p, POINTER(py_object))),
        ("view", PYFUNCTYPE(c_int, py_object, POINTER(Descriptor))),
        ("stream", PYFUNCTYPE(c_int, c_int32, c_int32, Out)),
    )


def peek(capsule: object) -> Legacy | Versioned:
    name = capsules.name_of(id(capsule))
    return (Legacy, Versioned)[NAMES.index(name)].from_address(
        capsules.pointer_of(id(capsule), name)
    )


def take(capsule: object) -> Legacy | Versioned:
    managed = peek(capsule)
    capsules.rename(id(capsule), USED_NAMES[isinstance(managed, Versioned)])
    return managed


class Array:
    def __init__(self, values: Any, place: tuple[int, int] = (CPU, 0), conjugate: bool = False):
        self.values, self.place, self.conjugate, self.device = values, place, conjugate, "host"
        #: The capsules whose descriptors it has lent.
        self.views: list[object] = []

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CPU, -1) if "numbers-the-cpu-minus-one" in on else self.place

    def _check(self, request: dict[str, Any]) -> None:
        if "lacks-stream" in on and "stream" in request:
            raise TypeError("__dlpack__() got an unexpected keyword argument 'stream'")
        if "refuses-none" in on and request.get("copy", True) is None:
            raise TypeError("copy must be a bool")
        if "dies-on-none" in on and request.get("dl_device", ()) is None:
            raise AttributeError("None has no device type")
        if "max-version-not-implemented" in on and request.get("max_version"):
            raise NotImplementedError("max_version")
        if "refuses-a-device-with-type-error" in on and (request.get("dl_device") or [1])[0] != CPU:
            raise TypeError("it cannot leave the CPU")
        if "refuses-read-only-with-type-error" in on and not self.values.flags.writeable:
            raise TypeError("it is read-only")

    def __dlpack__(self, **request: Any) -> object:
        self._check(request)
        values, copy = self.values, request.get("copy")
        if self.conjugate and copy is False:
            raise BufferError("a conjugation takes a copy")
        copies = self.conjugate or (copy is None and on & {"copies-silently", "flags-copies"})
        if copies:
            values = np.array(values.conj() if self.conjugate else values)
        if "answers-with-its-own-version" in on and request.get("max_version"):
            request["max_version"] = 1, 0
        capsule = values.__dlpack__(**request)
        managed = peek(capsule)
        managed.tensor.device[:] = self.__dlpack_device__()
        if isinstance(managed, Versioned):
            managed.flags |= capsules.COPIED if copies and "copies-silently" not in on else 0
            if "swaps-major-and-minor" in on:
                managed.version[:] = 3, 1
        return capsule


def array_of(managed: Legacy | Versioned) -> Array:
    """Takes ownership."""
    lease = capsules.Lease(managed)
    if isinstance(managed, Versioned) and managed.version[0] != 1:
        raise BufferError("another major version")
    tensor = managed.tensor
    if "needs-alignment" in on and (tensor.data or 0) % 256:
        raise BufferError("the data is not aligned")
    place = tensor.device[0], 0 if "drops-the-device-id" in on else tensor.device[1]
    tensor.device[0] = CPU  # A tensor on another device has no elements here.
    lease.__array_interface__ = capsules.interface_of(managed)
    return Array(np.asarray(lease), place)


def stream_for(device_type: int) -> int | None:
    if device_type == CUDA:
        return 0 if "passes-stream-0-on-cuda" in on else 1
    if device_type == ROCM:
        return 1 if "passes-stream-1-on-rocm" in on else 0
    return 0 if device_type == CPU and "passes-stream-0-on-the-cpu" in on else None


def ask(producer: Any, device: str | None, copy: bool | None) -> tuple[object, bool]:
    """The capsule, and whether the producer has understood `copy`."""
    stream = None if device else stream_for(producer.__dlpack_device__()[0])
    version = [1, 3] if "passes-the-version-as-a-list" in on else (1, 3)
    place = device if "passes-the-device-by-name" in on else device and (CPU, 0)
    try:
        capsule = producer.__dlpack__(
            stream=stream, max_version=version, dl_device=place, copy=copy
        )
    except TypeError:
        if "asks-only-once" in on:
            raise
        return producer.__dlpack__(stream=stream), "forgets-the-copy-for-an-old-producer" in on
    return capsule, True


def import_by_table(producer: Any) -> Array | None:
    capsule = getattr(type(producer), ATTRIBUTE, None)
    if capsule is None or not any("table" in name or name == "takes-views" for name in on):
        return None
    table = Table.from_address(capsules.pointer_of(id(capsule), TABLE_NAME))
    while table.version[0] != 1 and "table-version-unchecked" not in on:
        table = Table.from_address(table.older)
    if "table-view-unchecked" in on or ("takes-views" in on and table.view):
        managed = Versioned((1, 3))
        table.view(producer, managed.tensor)
        array = array_of(managed)
        array.values.base.producer = producer  # The view lasts as long as that.
        return array
    out = c_void_p()
    table.export(producer, out)
    return array_of(Versioned.from_address(out.value))


def from_dlpack(producer: Any, device: str | None = None, copy: bool | None = None) -> Array:
    if device not in (None, "host") or (device and "refuses-its-own-device" in on):
        raise ValueError(f"there is no device {device}")
    copy = None if "ignores-copy" in on and copy else copy
    try:
        array, has_copied = import_by_table(producer), False
        if array is None:
            capsule, has_copied = ask(producer, device, copy)
            array = array_of(take(capsule))
    except BufferError as error:
        if "this producer" in str(error) and "swallows-a-refusal" in on:
            return Array(np.array(producer))
        if "this producer" in str(error) and "wraps-a-refusal" in on:
            raise TypeError("it is no array") from error
        raise
    if (copy and not has_copied) or "imports-copies" in on:
        array.values = array.values.copy()
    return array


def to_dlpack(tensor: Any) -> Array:
    values, source = tensor.numpy(), tensor.attributes.get("source", "own")
    if source == "lazy" and values.dtype.kind == "c":
        return Array(np.array(values.conj()), conjugate=True)
    return Array(values if source == "wrapped" else values.copy())


def allocate(prototype: Any, out: Any, context: int, set_error: Callable[..., None]) -> int:
    wanted = prototype.contents
    if wanted.device[:] != [CPU, 0] and "table-allocator-ignores-the-device" not in on:
        if "table-allocator-fails-silently" not in on:
            set_error(context, b"BufferError", b"it allocates only on the CPU")
        return -1
    dtype = capsules.DTYPES[wanted.code, wanted.bits, wanted.lanes]
    return export(Array(np.empty(wanted.shape[: wanted.ndim], dtype)), out)


def export(array: Array, out: Any) -> int:
    if "table-fails-silently" in on and array.values.ndim == 3:
        return -1
    if "table-drops-a-conjugation" in on:
        array = Array(array.values)
    out[0] = ctypes.addressof(take(array.__dlpack__(max_version=(1, 3))))
    return 0


def adopt(address: int, out: Any) -> int:
    managed = Versioned.from_address(address)
    if "table-import-leaks" in on:
        managed.deleter = capsules.Callback()
    out[0] = array = array_of(managed)
    # The caller owns a reference. Assigning through a pointer has not given it one.
    ctypes.pythonapi.Py_IncRef(py_object(array))
    return 0


def view(array: Array, out: Any) -> int:
    if array.conjugate:
        array.values, array.conjugate = np.array(array.values.conj()), False
    array.views.append(array.values.__dlpack__(max_version=(1, 3)))
    out[0] = peek(array.views[-1]).tensor
    if "table-view-has-no-strides" in on and array.values.flags.c_contiguous:
        out[0].strides = None
    return 0


def stream(_: int, __: int, out: Any) -> int:
    out[0] = None
    return 0


TABLES = [Table((1, 3)), Table((2, 0))]


def configure(fault: str = "", variant: str = "") -> None:
    for name, known in ((fault, FAULTS), (variant, VARIANTS)):
        if name and name not in known:
            raise ValueError(f"there is no {name}")
        on.add(name)
    if not any("table" in name for name in on):
        return
    for function in (allocate, export, adopt, view, stream)["table-lacks-the-allocator" in on :]:
        setattr(TABLES[0], function.__name__, dict(Table._fields_)[function.__name__](function))
    TABLES[1].older = ctypes.addressof(TABLES[0])
    address = ctypes.addressof(TABLES["tables-of-two-versions" in on])
    capsule = capsules.new_capsule(address, TABLE_NAME, None)
    setattr(Array, ATTRIBUTE, address if "table-is-an-integer" in on else capsule)
