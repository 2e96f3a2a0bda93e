"""Each axis on its own at the widths that models use, and past 2^15.

Literal results of these sizes would take megabytes, so the oracle judges them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from . import contiguity, orders
from .cases import Json, case, label, topic
from .grids import settings
from .tensors import Random, Tensor, dense_strides

PAST_INT16 = (1 << 15) + 1
WIDTHS = (64, 128, 256, 512, 768, 1023, 1024, 1025, 2048, 4096, PAST_INT16)
WITH_NULL_STRIDES = (1024, PAST_INT16)
NOTE = "Each axis on its own at the widths that models use, and past 2^15."
SPATIAL = ("depth", "height", "width")


@dataclass(frozen=True)
class Call:
    """The axis that is wide, and how the call departs from the most usual one."""

    axis: str
    width: int
    rank: int = 2
    layout: str = "nchw"
    mode: str = "linear"
    padding: str = "zeros"
    dtype: str = "float32"
    null_strides: bool = False

    def name(self) -> str:
        kind = f"{self.rank}d-{self.layout}-{self.mode}-{self.padding}-{self.dtype}"
        return f"widths/{self.axis}-{self.width}-{kind}{'-null-strides' * self.null_strides}"

    def inputs(self) -> dict[str, Tensor]:
        sizes = dict.fromkeys(axes(self.rank), 1)
        if self.width < PAST_INT16:
            sizes.update(dict.fromkeys([*SPATIAL[-self.rank :], "output-width"], 2))
        # A second batch entry makes the largest strides count.
        sizes["batch"] += self.null_strides
        sizes[self.axis] = self.width
        batch, channels, *rest = sizes.values()
        extents, points = rest[: self.rank], rest[self.rank :]

        def arranged(spatial: Sequence[int]) -> list[int]:
            nhwc = self.layout == "nhwc"
            return [batch, *spatial, channels] if nhwc else [batch, channels, *spatial]

        grid = Tensor(self.dtype, [batch, *points, self.rank], Random(2, -1, 1))
        if self.axis in SPATIAL:
            # The last pixels have the highest indices.
            shape = [batch, *points[:-1], 3, self.rank]
            along = [g for g in (-0.6875, 0.3125, 0.99999) for _ in range(self.rank)]
            grid, points = Tensor(self.dtype, shape, along * batch), shape[1:-1]
        tensors = {
            "x": Tensor(self.dtype, arranged(extents), Random(1, 1, 100)),
            "grid": grid,
            "grad_output": Tensor(self.dtype, arranged(points), Random(3, 1, 2)),
        }
        return {name: replace(t, null_strides=self.null_strides) for name, t in tensors.items()}


def axes(rank: int) -> list[str]:
    spatial = SPATIAL[-rank:]
    return ["batch", "channels", *spatial, *(f"output-{axis}" for axis in spatial)]


def calls() -> Iterator[Call]:
    for axis in axes(2):
        yield from (Call(axis, width) for width in WIDTHS)
        yield from (Call(axis, width, null_strides=True) for width in WITH_NULL_STRIDES)
        yield Call(axis, 1024, layout="nhwc")
        yield from (Call(axis, 1024, mode=mode) for mode in ("nearest", "cubic"))
        yield from (Call(axis, 1024, padding=padding) for padding in ("border", "reflection"))
        yield from (Call(axis, 1024, dtype=dtype) for dtype in ("float16", "bfloat16", "float64"))
    yield from (Call(axis, 1024, rank=1) for axis in axes(1))
    for axis in axes(3):
        yield Call(axis, 1024, rank=3)
        if "depth" in axis:
            yield Call(axis, PAST_INT16, rank=3)
    yield from (Call("channels", width, layout="nhwc") for width in WIDTHS if width != 1024)


def sampling(op: str, names: Sequence[str]) -> Iterator[Json]:
    for call in calls():
        tensors = call.inputs()
        inputs = {name: tensors[name].json() for name in names}
        # Without align_corners, a point's weights depend on it even in an image of one pixel.
        given = settings(call.mode, call.padding, 0, layout=call.layout)
        yield case(op, call.name(), ["large-index"], inputs, None, given)


@topic("grid_sample-widths", NOTE)
def forward() -> Iterator[Json]:
    return sampling("grid_sample", ["x", "grid"])


@topic("grid_sample_backward-widths", NOTE)
def backward() -> Iterator[Json]:
    return sampling("grid_sample_backward", ["x", "grid", "grad_output"])


def wide_shapes() -> Iterator[list[int]]:
    for rank, width in itertools.product((1, 2, 3), WITH_NULL_STRIDES):
        for axis in range(rank):
            yield [width if a == axis else 2 if a in (0, rank - 1) else 1 for a in range(rank)]


@topic("from_dlpack-widths", NOTE)
def imports() -> Iterator[Json]:
    for shape, null_strides in itertools.product(wide_shapes(), (False, True)):
        tensor = Tensor("float32", shape, Random(1), null_strides=null_strides)
        name = f"widths/{label(shape)}{'-null-strides' * null_strides}"
        yield case("from_dlpack", name, ["contiguous"], {"tensor": tensor.json()}, None)


@topic("to_dlpack-widths", NOTE)
def exports() -> Iterator[Json]:
    for shape in wide_shapes():
        inputs = {"tensor": Tensor("float32", shape, Random(1)).json()}
        given = {"max_version": "1.3"}
        yield case("to_dlpack", f"widths/{label(shape)}", ["contiguous"], inputs, None, given)


def with_gap(strides: Sequence[int]) -> list[int]:
    """The largest stride, and any that equals it, is one too large."""
    return [stride + (stride == max(strides)) for stride in strides]


@topic("is_contiguous-widths", NOTE)
def row_major_tests() -> Iterator[Json]:
    for shape in wide_shapes():
        name, dense = f"widths/{label(shape)}", dense_strides(shape)
        yield contiguity.asked(name, "strides", shape, dense, True)
        yield contiguity.asked(f"{name}-null-strides", "null-strides", shape, None, True)
        yield contiguity.asked(f"{name}-gap", "strides", shape, with_gap(dense), False)


@topic("is_contiguous_as-widths", NOTE)
def order_tests() -> Iterator[Json]:
    for order, width, axis in itertools.product(
        ("column_major", "channels_last"), WITH_NULL_STRIDES, range(4)
    ):
        shape, rule = [width if a == axis else 2 for a in range(4)], order.replace("_", "-")
        name = f"widths/{rule}-{label(shape)}"
        packed = orders.packed(shape, orders.axes_for(order, 4))
        yield orders.asked(name, rule, order, shape, packed, True)
        yield orders.asked(f"{name}-null-strides", rule, order, shape, None, False)
        yield orders.asked(f"{name}-gap", rule, order, shape, with_gap(packed), False)
