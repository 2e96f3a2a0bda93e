"""A tensor as a case file describes it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction

from . import dtypes
from .dtypes import Value

Shape = Sequence[int]


def dense_strides(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def replaced(numbers: Shape, axis: int, number: int) -> list[int]:
    return [number if a == axis % len(numbers) else n for a, n in enumerate(numbers)]


def indices(shape: Shape) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, shape))


@dataclass(frozen=True)
class Random:
    """Procedural data; docs/case-format.md defines it."""

    seed: int
    low: int = 0
    high: int = 255

    def at(self, position: int) -> Fraction:
        mixed = (position + 1 + (self.seed << 40)) * 0x9E3779B97F4A7C15 % 2**64
        mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 % 2**64
        return self.low + Fraction((self.high - self.low) * (mixed >> 56), 255)


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: Shape
    data: Sequence[Value] | Random | None = None
    strides: Shape | None = None
    null_strides: bool = False
    offset: int = 0  # in elements

    def position(self, index: Shape) -> int:
        strides = dense_strides(self.shape) if self.strides is None else self.strides
        return self.offset + sum(i * stride for i, stride in zip(index, strides))

    def at(self, index: Shape) -> Value:
        assert self.data is not None
        if isinstance(self.data, Random):
            return dtypes.cast(self.data.at(self.position(index)), self.dtype)
        return dtypes.stored(self.data[self.position(index)], self.dtype)

    def values(self) -> list[Value]:
        return [self.at(index) for index in indices(self.shape)]

    def channels_last(self) -> Tensor:
        """Returns a dense copy with axis 1 moved to the end."""
        shape = [self.shape[0], *self.shape[2:], self.shape[1]]
        return Tensor(self.dtype, shape, [self.at((i[0], i[-1], *i[1:-1])) for i in indices(shape)])

    def laid_out(self, strides: Shape, skip: int = 0) -> Tensor:
        """Returns the same values under other strides, with a decoy in every gap.

        Where elements share an address, as under a stride of 0, the last one stays.
        """
        reach = [(extent - 1) * stride for extent, stride in zip(self.shape, strides)]
        view = replace(self, strides=strides, offset=skip - sum(r for r in reach if r < 0))
        decoy = 0 if self.dtype == "bool" else 113
        storage: list[Value] = [decoy] * (skip + sum(map(abs, reach)) + 1)
        for index in indices(self.shape):
            storage[view.position(index)] = self.at(index)
        return replace(view, data=storage)

    def json(self) -> dict[str, object]:
        result: dict[str, object] = {"dtype": self.dtype, "shape": list(self.shape)}
        if self.null_strides or self.strides is not None:
            result["strides"] = None if self.strides is None else list(self.strides)
        if self.offset:
            result["byte_offset"] = self.offset * dtypes.size(self.dtype)
        if isinstance(self.data, Random):
            result["random"] = asdict(self.data)
        elif self.data is not None:
            held = (dtypes.stored(value, self.dtype) for value in self.data)
            result["data"] = [dtypes.literal(value, self.dtype) for value in held]
        return result


def pixel(position: int, dtype: str) -> Value:
    """Successive powers modulo a prime: distinct, and far from any ramp, so a wrong tap shows.

    The integer ranges leave room for cubic overshoot in 8 bits, and cross 127 when unsigned.
    """
    if dtype == "bool":
        return pow(6, position + 5, 251) % 2 == 1
    if dtype in dtypes.INTEGERS:
        level = pow(2, position + 7, 61)
        return 100 + level if dtype.startswith("u") else 2 * level - 61
    real = pow(6, position + 5, 251)
    return complex(real, -pow(6, position + 90, 251)) if dtype in dtypes.COMPLEX else real


def image(shape: Shape, dtype: str = "float32") -> Tensor:
    return Tensor(dtype, shape, [pixel(i, dtype) for i in range(math.prod(shape))])


def arrangements(shape: Shape) -> dict[str, list[int]]:
    """Strides that are not contiguous, for a shape with at least two extents above 1."""
    dense = dense_strides(shape)
    outer = next(axis for axis, extent in enumerate(shape) if extent > 1)

    return {
        "column-major": dense_strides(shape[::-1])[::-1],
        "every-other": [2 * stride for stride in dense],
        "padded-rows": dense_strides([*shape[:-1], shape[-1] + 1]),
        "gap-in-outer-axis": replaced(dense, outer, dense[outer] + 3),
        "reversed": [-stride for stride in dense],
        "reversed-inner-axis": replaced(dense, -1, -1),
        "reversed-outer-axis": replaced(dense, outer, -dense[outer]),
        "broadcast-inner-axis": [*dense_strides(shape[:-1]), 0],
        "broadcast-outer-axis": replaced(dense, outer, 0),
        "overlapping": [1] * len(shape),
    }
