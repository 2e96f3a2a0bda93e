"""A GridSample model of one node as protobuf bytes.

It does not use onnx.helper, since ONNX Runtime, OpenCV, OpenVINO and MNN are installed without the
onnx package, and their adapters must run in such an environment. The field numbers are those of
onnx.proto.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tensorvet_adapters import Attribute
from tensorvet_tensor import Tensor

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


def _varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number >> 7)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _attribute(name: str, value: Attribute) -> bytes:
    field, kind = (4, 3) if isinstance(value, str) else (3, 2)
    return _field(1, name) + _field(field, value) + _field(20, kind)


def _value_info(name: str, dtype: str, rank: int) -> bytes:
    """ONNX requires the rank. The extents stay open, so that one model serves them all."""
    if dtype not in ELEMENT_TYPES:
        raise NotImplementedError(f"GridSample has no {dtype}")
    tensor_type = _field(1, ELEMENT_TYPES[dtype]) + _field(2, _field(1, b"") * rank)
    return _field(1, name) + _field(2, _field(1, tensor_type))


class Node(NamedTuple):
    """All that a model fixes of a call, and so the key to a cache of sessions."""

    x_dtype: str
    x_rank: int
    grid_dtype: str
    grid_rank: int
    opset: int
    attributes: tuple[tuple[str, Attribute], ...] = ()

    def model(self) -> bytes:
        """The inputs are named x and grid, and the output y."""
        node = _field(1, "x") + _field(1, "grid") + _field(2, "y") + _field(4, "GridSample")
        node += b"".join(_field(5, _attribute(*item)) for item in self.attributes)
        graph = _field(1, node) + _field(2, "case")
        graph += _field(11, _value_info("x", self.x_dtype, self.x_rank))
        graph += _field(11, _value_info("grid", self.grid_dtype, self.grid_rank))
        graph += _field(12, _value_info("y", self.x_dtype, self.x_rank))
        ir_version = 10 if self.opset > 20 else 9 if self.opset > 18 else 8
        return _field(1, ir_version) + _field(7, graph) + _field(8, _field(2, self.opset))


def common_nodes(dtype: str) -> Iterator[Node]:
    """The valid calls at ranks 4 and 5. What loading prepares for them outlives a crash."""
    for rank, opset in ((4, 16), (4, 20), (4, 22), (5, 20), (5, 22)):
        prefix = "bi" if opset < 20 else ""
        values = {
            "align_corners": (None, 0, 1),
            "mode": (None, f"{prefix}linear", "nearest", f"{prefix}cubic"),
            "padding_mode": (None, "zeros", "border", "reflection"),
        }
        for chosen in itertools.product(*values.values()):
            given = tuple((name, value) for name, value in zip(values, chosen) if value is not None)
            yield Node(dtype, rank, dtype, rank, opset, given)


def node_for(x: Tensor, grid: Tensor, opset: int, attributes: dict[str, Attribute]) -> Node:
    given = tuple(sorted(attributes.items()))
    return Node(x.dtype, len(x.shape), grid.dtype, len(grid.shape), opset, given)
