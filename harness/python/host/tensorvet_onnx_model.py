"""The model of one node that a case of an `onnx:` operation stands for, as protobuf bytes.

It does not use onnx.helper: a finding must replay where the runtime is installed without the onnx
package. The field numbers are those of onnx.proto. docs/onnx.md explains the attributes whose
names begin with @.
"""

from __future__ import annotations

import base64
import functools
import struct
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

PREFIX = "onnx:"
#: TensorProto.DataType
ELEMENT_TYPES = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "uint16": 4,
    "int16": 5,
    "int32": 6,
    "int64": 7,
    "bool": 9,
    "float16": 10,
    "float64": 11,
    "uint32": 12,
    "uint64": 13,
    "complex64": 14,
    "complex128": 15,
    "bfloat16": 16,
}
#: A node of another domain comes with this opset of the default one, which some runtimes require.
DEFAULT_OPSET = 17


class Operand(Protocol):
    dtype: str
    shape: tuple[int, ...]

    def dense_bytes(self) -> bytes: ...


T = TypeVar("T", bound=Operand)


class Model(bytes):
    """A serialized ModelProto, with some facts that would otherwise take onnx to read."""

    input_names: list[str]
    output_names: list[str]
    has_constants: bool


@functools.lru_cache(maxsize=4096)
def _varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number >> 7)


def field(number: int, value: float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    payload = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def attribute(name: str, value: Any) -> bytes:
    """An AttributeProto of a number, a text or a list. An empty list is one of integers."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, str) for item in items):
        number, kind, items = 4, 3, [str(item) for item in items]
    elif any(isinstance(item, float) for item in items):
        number, kind, items = 2, 1, [float(item) for item in items]
    else:
        number, kind = 3, 2
    if isinstance(value, list):  # The fields and types of lists come five later.
        number, kind = number + 5, kind + 5
    return field(1, name) + b"".join([field(number, item) for item in items]) + field(20, kind)


@functools.lru_cache(maxsize=4096)
def value_info(name: str, dtype: str, rank: int | None) -> bytes:
    """The extents stay open, so that a runtime meets them only in the call."""
    shape = b"" if rank is None else field(2, field(1, b"") * rank)
    return field(1, name) + field(2, field(1, field(1, ELEMENT_TYPES[dtype]) + shape))


def _tensor(name: str, tensor: Operand) -> bytes:
    head = b"".join([field(1, extent) for extent in tensor.shape])
    head += field(2, ELEMENT_TYPES[tensor.dtype]) + field(8, name)
    return head + field(9, tensor.dense_bytes())


def wrap_graph(graph: bytes, opset: int, domain: str = "") -> bytes:
    """A ModelProto with an IR version that is no newer than it has to be."""
    default = DEFAULT_OPSET if domain else opset
    model = field(1, 10 if default > 20 else 9 if default > 18 else 8) + field(7, graph)
    model += field(8, field(2, default))
    return model + field(8, field(1, domain) + field(2, opset)) if domain else model


def names_in(attributes: Mapping[str, Any], key: str) -> list[str]:
    text: str = attributes.get(key, "")
    return text.split(",") if text else []


def make_model(
    op: str, attributes: Mapping[str, Any], tensors: Sequence[T]
) -> tuple[Model, list[T]]:
    """Returns the model, and those of the tensors that are its inputs."""
    inputs, outputs = names_in(attributes, "@inputs"), names_in(attributes, "@outputs")
    constants, graphs = names_in(attributes, "@constants"), names_in(attributes, "@graphs")
    domain = attributes.get("@domain", "")
    node = [field(1, name) for name in inputs] + [field(2, name) for name in outputs]
    node.append(field(4, op[len(PREFIX) :]) + (field(7, domain) if domain else b""))
    for name, value in attributes.items():
        if name in graphs:
            node.append(field(5, field(1, name) + field(6, base64.b64decode(value)) + field(20, 5)))
        elif not name.startswith("@"):
            node.append(field(5, attribute(name, value)))

    graph, fed, rest = [field(2, "case")], [], iter(tensors)
    has_ranks = attributes.get("@ranks") != "open"
    for name, tensor in zip(filter(None, inputs), rest):
        if name in constants:
            graph.append(field(5, _tensor(name, tensor)))
        else:
            rank = len(tensor.shape) if has_ranks else None
            graph.append(field(11, value_info(name, tensor.dtype, rank)))
            fed.append(tensor)
    for name, tensor in zip(names_in(attributes, "@tensors"), rest):
        node.append(field(5, field(1, name) + field(5, _tensor(name, tensor)) + field(20, 4)))
    for name, dtype in zip(outputs, names_in(attributes, "@types") + [""] * len(outputs)):
        if name:
            graph.append(field(12, value_info(name, dtype, None) if dtype else field(1, name)))
    whole = field(1, b"".join(node)) + b"".join(graph)
    model = Model(wrap_graph(whole, attributes["@opset"], domain))
    model.input_names = [name for name in inputs if name and name not in constants]
    model.output_names = [name for name in outputs if name]
    model.has_constants = bool(constants)
    return model, fed
