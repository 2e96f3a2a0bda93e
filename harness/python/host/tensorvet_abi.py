"""The structs of dlpack.h and tensorvet/plugin.h, for ctypes."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p

OK, REJECTED, UNSUPPORTED, INTERNAL_ERROR = range(4)
CPU, CUDA = 1, 2

#: DLPack's (code, bits) for each dtype's name.
DTYPES: dict[str, tuple[int, int]] = {
    **{f"int{bits}": (0, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "bool": (6, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e5m2": (12, 8),
    "float4_e2m1fn": (17, 4),
}
DTYPE_NAMES = {code: name for name, code in DTYPES.items()}


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


class ManagedTensor(ctypes.Structure):
    _fields_ = (("dl_tensor", DLTensor), ("manager_ctx", c_void_p), ("deleter", Deleter))


class ManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager_ctx", c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("dl_tensor", DLTensor),
    )


class Attribute(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("text", c_char_p), ("integer", c_int64))


class Call(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("op", c_char_p),
        ("attributes", POINTER(Attribute)),
        ("num_attributes", c_size_t),
        ("inputs", POINTER(DLTensor)),
        ("num_inputs", c_size_t),
        ("stream", c_void_p),
        ("allocate_output", c_void_p),
        ("set_error", ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)),
        ("managed_versioned", c_void_p),
        ("managed_legacy", c_void_p),
    )


class Support(ctypes.Structure):
    _fields_ = (("op", c_char_p), ("feature", c_char_p), ("values", c_char_p))


CallFunction = ctypes.CFUNCTYPE(c_int, c_void_p)
ForkFunction = ctypes.CFUNCTYPE(c_int)


class Plugin(ctypes.Structure):
    _fields_ = (
        ("abi_version", c_uint32),
        ("size", c_uint32),
        ("name", c_char_p),
        ("version", c_char_p),
        ("device_type", c_int32),
        ("call", CallFunction),
        ("supports", POINTER(Support)),
        ("num_supports", c_size_t),
        ("open", c_void_p),
    )


def load_bridge(path: str) -> ctypes.CDLL:
    """Loads the worker library of exec/hosts/python.cpp."""
    bridge = ctypes.CDLL(path)
    bridge.tensorvet_host_serve.argtypes = (POINTER(Plugin), ForkFunction)
    bridge.tensorvet_host_fail.argtypes = (c_int, c_char_p, c_char_p)
    bridge.tensorvet_host_export.argtypes = (c_void_p, c_size_t, c_int)
    bridge.tensorvet_host_export.restype = c_void_p
    bridge.tensorvet_host_name_exception.argtypes = (c_void_p, c_char_p)
    bridge.tensorvet_host_add_frame.argtypes = (c_void_p, c_char_p, c_char_p, c_int)
    bridge.tensorvet_host_deliver.argtypes = (c_void_p, c_void_p)
    return bridge


def to_c(text: object) -> bytes:
    return str(text).encode("utf-8", "backslashreplace").replace(b"\0", b"\\x00")


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_is_named = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
