"""A GridSample model of one node as protobuf bytes. The field numbers are those of onnx.proto."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tensorvet_adapters import Attribute
from tensorvet_onnx_model import ELEMENT_TYPES, attribute, field, value_info, wrap_graph
from tensorvet_tensor import Tensor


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
        for dtype in {self.x_dtype, self.grid_dtype} - ELEMENT_TYPES.keys():
            raise NotImplementedError(f"GridSample has no {dtype}")
        node = field(1, "x") + field(1, "grid") + field(2, "y") + field(4, "GridSample")
        node += b"".join(field(5, attribute(*item)) for item in self.attributes)
        graph = field(1, node) + field(2, "case")
        graph += field(11, value_info("x", self.x_dtype, self.x_rank))
        graph += field(11, value_info("grid", self.grid_dtype, self.grid_rank))
        graph += field(12, value_info("y", self.x_dtype, self.x_rank))
        return wrap_graph(graph, self.opset)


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
