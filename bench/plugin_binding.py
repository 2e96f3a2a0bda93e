"""Calls a plug-in's operations on PyTorch tensors through ctypes, with no harness in between."""

from __future__ import annotations

import ctypes as c
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

NO_DEVICE = 4
_DTYPES = {
    "torch.float16": (2, 16),
    "torch.float32": (2, 32),
    "torch.float64": (2, 64),
    "torch.bfloat16": (4, 16),
}


class _DataType(c.Structure):
    _fields_ = (("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16))


class _Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("dtype", _DataType),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class _Attribute(c.Structure):
    _fields_ = (("name", c.c_char_p), ("text", c.c_char_p), ("integer", c.c_int64))


_Allocate = c.CFUNCTYPE(c.c_void_p, c.c_void_p, _DataType, c.c_int32, c.c_void_p)
_SetError = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p)


class _Call(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("op", c.c_char_p),
        ("attributes", c.POINTER(_Attribute)),
        ("num_attributes", c.c_size_t),
        ("inputs", c.POINTER(_Tensor)),
        ("num_inputs", c.c_size_t),
        ("stream", c.c_void_p),
        ("allocate_output", _Allocate),
        ("set_error", _SetError),
        ("managed_versioned", c.c_void_p),
        ("managed_legacy", c.c_void_p),
    )


class _Plugin(c.Structure):
    _fields_ = (
        ("abi_version", c.c_uint32),
        ("size", c.c_uint32),
        ("name", c.c_char_p),
        ("version", c.c_char_p),
        ("device_type", c.c_int32),
        ("call", c.CFUNCTYPE(c.c_int, c.POINTER(_Call))),
        ("supports", c.c_void_p),
        ("num_supports", c.c_size_t),
        ("open", c.CFUNCTYPE(c.c_int, c.POINTER(_Attribute), c.c_size_t, c.POINTER(c.c_char_p))),
    )


class PluginError(RuntimeError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _describe(tensor: Any) -> _Tensor:
    axes = c.c_int64 * tensor.dim()
    return _Tensor(
        data=tensor.data_ptr(),
        device_type=2 if tensor.is_cuda else 1,
        ndim=tensor.dim(),
        dtype=_DataType(*_DTYPES[str(tensor.dtype)], 1),
        shape=axes(*tensor.shape),
        strides=axes(*tensor.stride()),
    )


def _attributes(values: Mapping[str, str | int]) -> c.Array[_Attribute]:
    rows = [
        _Attribute(name.encode(), value.encode(), 0)
        if isinstance(value, str)
        else _Attribute(name.encode(), None, value)
        for name, value in values.items()
    ]
    return (_Attribute * len(rows))(*rows)


class Plugin:
    """A built-in plug-in of a build folder, an installation or a bundle."""

    def __init__(self, root: Path, name: str) -> None:
        library = c.CDLL(str(root.resolve() / "lib/tensorvet/plugins" / f"{name}.so"))
        library.tensorvet_plugin.restype = c.POINTER(_Plugin)
        self._plugin = library.tensorvet_plugin().contents

    def open(self, **options: str) -> None:
        message = c.c_char_p()
        status = self._plugin.open(_attributes(options), len(options), c.byref(message))
        if status != 0:
            raise PluginError(status, (message.value or b"").decode())

    def bind(
        self,
        op: str,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        attributes: Mapping[str, str | int],
        stream: int = 0,
    ) -> Callable[[], None]:
        """Returns a function that computes into `outputs`."""
        described = itertools.cycle([_describe(output) for output in outputs])
        errors: list[bytes] = []
        call = _Call(
            size=c.sizeof(_Call),
            op=op.encode(),
            attributes=_attributes(attributes),
            num_attributes=len(attributes),
            inputs=(_Tensor * len(inputs))(*map(_describe, inputs)),
            num_inputs=len(inputs),
            stream=stream,
            allocate_output=_Allocate(lambda *_: c.addressof(next(described))),
            set_error=_SetError(lambda _call, _class, message: errors.append(message)),
        )

        def run(_kept_alive: object = (inputs, outputs)) -> None:
            status = self._plugin.call(call)
            if status != 0:
                raise PluginError(status, errors.pop().decode())

        return run
