"""ONNX GridSample in exact rational arithmetic, under each accepted reading."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from . import dtypes
from .dtypes import Value
from .tensors import Tensor, indices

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


def sample(x: Tensor, grid: Tensor, settings: Settings) -> tuple[list[int], list[Value]]:
    """Returns the output's shape and elements. NaN marks an element that the rules leave free."""
    last = settings.channels_last
    channels, extents = (x.shape[-1], x.shape[1:-1]) if last else (x.shape[1], x.shape[2:])

    def arrange(batch: int, channel: int, spatial: Sequence[int]) -> tuple[int, ...]:
        return (batch, *spatial, channel) if last else (batch, channel, *spatial)

    output: dict[tuple[int, ...], Value] = {}
    for batch, *point in indices(grid.shape[:-1]) if channels else ():
        # The grid lists the innermost axis first.
        listed = [grid.at((batch, *point, k)).real for k in range(len(extents))]
        pairs = list(zip(reversed(listed), extents))
        if not all((abs(g) + 1) * n <= dtypes.largest(grid.dtype) for g, n in pairs):
            output.update({arrange(batch, c, point): math.nan for c in range(channels)})
            continue
        corners = [
            ([i for i, _ in corner], math.prod((w for _, w in corner), start=Fraction(1)))
            for corner in itertools.product(*(taps(Fraction(g), n, settings) for g, n in pairs))
        ]
        for channel in range(channels):
            terms = [(x.at(arrange(batch, channel, where)), Fraction(w)) for where, w in corners]
            output[arrange(batch, channel, point)] = blend(terms, x.dtype, settings.round_integers)
    shape = list(arrange(x.shape[0], channels, grid.shape[1:-1]))
    return shape, [output[index] for index in indices(shape)]
