"""ONNX GridSample in exact rational arithmetic, under each accepted reading."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from . import dtypes
from .dtypes import Value
from .tensors import Shape, Tensor, indices

HALF = Fraction(1, 2)
KEYS_COEFFICIENT = Fraction(-3, 4)

Tap = tuple[int, Fraction]


@dataclass(frozen=True)
class Settings:
    mode: str  # linear, nearest or cubic
    padding: str
    align: bool
    channels_last: bool
    # The other reading of nearest with reflection.
    reflect_first: bool = False
    # The other reading of cubic with border. It clamps a point that lies "past-edge" (beyond -1 or
    # 1), "from-edge" (there too) or "past-centre" (beyond the centre of an edge pixel).
    clamp_point: str = ""
    # The other reading of the cast to an integer type.
    round_integers: bool = False
    # Where the pitch of the pixels is no power of two, a position may be rounded to either side of
    # a tie. This is the side, -1 or 1, or 0 for the even pixel.
    tie_side: int = 0

    def channels(self, x: Tensor) -> int:
        return x.shape[-1 if self.channels_last else 1]

    def extents(self, x: Tensor) -> Shape:
        return x.shape[1:-1] if self.channels_last else x.shape[2:]

    def arrange(self, batch: int, channel: int, spatial: Shape) -> tuple[int, ...]:
        return (batch, *spatial, channel) if self.channels_last else (batch, channel, *spatial)


def edges(extent: int, align: bool) -> tuple[Fraction, Fraction]:
    """The pixel positions that the coordinates -1 and 1 stand for."""
    return (Fraction(0), Fraction(extent - 1)) if align else (-HALF, extent - HALF)


def reflect(position: Fraction, low: Fraction, high: Fraction) -> Fraction:
    if low == high:
        return low
    width = high - low
    return high - abs((position - low) % (2 * width) - width)


def kernel(distance: Fraction, mode: str) -> Fraction:
    a, d = KEYS_COEFFICIENT, abs(distance)
    if mode == "linear":
        return 1 - d
    if d <= 1:
        return (a + 2) * d**3 - (a + 3) * d**2 + 1
    return a * d**3 - 5 * a * d**2 + 8 * a * d - 4 * a


@functools.cache
def taps(coordinate: Fraction, extent: int, settings: Settings) -> list[Tap]:
    """The pixels that one coordinate reaches along one axis, and their weights."""
    low, high = edges(extent, settings.align)
    position = low + (coordinate + 1) / 2 * (high - low)
    if settings.reflect_first:
        position = reflect(position, low, high)
    clamps = {
        "past-edge": abs(coordinate) > 1,
        "from-edge": abs(coordinate) >= 1,
        "past-centre": True,
    }
    if clamps.get(settings.clamp_point):
        position = min(max(position, Fraction(0)), Fraction(extent - 1))

    if settings.mode == "nearest":
        size = int(high - low)
        if size & (size - 1) and position % 1 == HALF:
            position += settings.tie_side * HALF
        reached = [(round(position), Fraction(1))]  # round() takes ties to even
    else:
        radius, cell = (1 if settings.mode == "linear" else 2), math.floor(position)
        nearby = range(cell - radius + 1, cell + radius + 1)
        reached = [(i, kernel(position - i, settings.mode)) for i in nearby]

    if settings.padding == "zeros":
        return [(i, weight) for i, weight in reached if 0 <= i < extent]
    if settings.padding == "border":
        return [(min(max(i, 0), extent - 1), weight) for i, weight in reached]
    return [(int(reflect(Fraction(i), low, high)), weight) for i, weight in reached]


def blend(terms: Sequence[tuple[Value, Fraction]], dtype: str, rounds: bool = False) -> Value:
    if dtype in dtypes.COMPLEX:
        real = blend([(value.real, weight) for value, weight in terms], dtypes.COMPLEX[dtype])
        imag = blend([(value.imag, weight) for value, weight in terms], dtypes.COMPLEX[dtype])
        return complex(real.real, imag.real)
    if not all(math.isfinite(value.real) for value, _ in terms):
        return math.nan
    exact = sum((Fraction(v.real) * w for v, w in terms), Fraction(0))
    return dtypes.cast(Fraction(round(exact)) if rounds else exact, dtype)


def output_shape(x: Tensor, grid: Tensor, settings: Settings) -> list[int]:
    return list(settings.arrange(x.shape[0], settings.channels(x), grid.shape[1:-1]))


def coordinates(grid: Tensor, point: Shape, extents: Shape) -> list[tuple[Fraction, int]] | None:
    """Each axis's coordinate and extent, outermost first. None if one is or becomes non-finite."""
    listed = [grid.at((*point, k)).real for k in range(len(extents))]
    pairs = list(zip(reversed(listed), extents))
    largest = max(dtypes.largest(grid.dtype), dtypes.largest("float32"))
    if not all((abs(g) + 1) * n <= largest for g, n in pairs):
        return None
    return [(Fraction(g), n) for g, n in pairs]


def corners(axes: Iterable[Sequence[Tap]]) -> list[tuple[list[int], Fraction]]:
    """Every way to take one tap of each axis, with the product of their weights."""
    return [
        ([i for i, _ in corner], Fraction(math.prod(w for _, w in corner)))
        for corner in itertools.product(*axes)
    ]


def sample(x: Tensor, grid: Tensor, settings: Settings) -> tuple[list[int], list[Value]]:
    """Returns the output's shape and elements. NaN marks an element that the rules leave free."""
    output: dict[tuple[int, ...], Value] = {}
    for batch, *point in indices(grid.shape[:-1]) if settings.channels(x) else ():
        pairs = coordinates(grid, (batch, *point), settings.extents(x))
        reached = corners(taps(g, n, settings) for g, n in pairs) if pairs else []
        for channel in range(settings.channels(x)):
            terms = [(x.at(settings.arrange(batch, channel, where)), w) for where, w in reached]
            value = blend(terms, x.dtype, settings.round_integers) if pairs else math.nan
            output[settings.arrange(batch, channel, point)] = value
    shape = output_shape(x, grid, settings)
    return shape, [output[index] for index in indices(shape)]
