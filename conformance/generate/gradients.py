"""GridSample's gradients in exact rational arithmetic, from the forward weights alone."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from fractions import Fraction

from .dtypes import Value
from .sampling import Settings, Tap, blend, coordinates, corners, edges, taps
from .tensors import Tensor, indices

# Between two kinks a weight is a polynomial of degree 3 at most. Its values after 1, 2, 3 and 4
# steps, times these factors, therefore give its derivative from that side exactly.
STEP = Fraction(1, 2**80)
FACTORS = (Fraction(-13, 3), Fraction(19, 2), Fraction(-7), Fraction(11, 6))

Terms = list[tuple[Value, Fraction]]


class Side(Enum):
    """Which slope counts at a kink."""

    RIGHT = "right"
    LEFT = "left"
    FLAT_EDGE = "0 on the centre of an edge pixel"


@functools.cache
def slopes(coordinate: Fraction, extent: int, settings: Settings, side: Side) -> list[Tap]:
    """The derivative of each pixel's weight by the coordinate."""
    low, high = edges(extent, settings.align)
    if side is Side.FLAT_EDGE and low + (coordinate + 1) / 2 * (high - low) in (0, extent - 1):
        return []
    step = -STEP if side is Side.LEFT else STEP
    total: dict[int, Fraction] = defaultdict(Fraction)
    for count, factor in enumerate(FACTORS, 1):
        for pixel, weight in taps(coordinate + count * step, extent, settings):
            total[pixel] += factor * weight / step
    return list(total.items())


def gradients(
    x: Tensor, grid: Tensor, upstream: Tensor, settings: Settings, side: Side = Side.RIGHT
) -> tuple[list[Value], list[Value]]:
    """The elements of grad_x and grad_grid. NaN marks one that the rules leave free."""
    extents, channels = settings.extents(x), range(settings.channels(x))
    by_pixel: dict[tuple[int, ...], Terms] = defaultdict(list)
    free_planes: set[tuple[int, int]] = set()
    grad_grid: list[Value] = []
    for batch, *point in indices(grid.shape[:-1]):
        pairs = coordinates(grid, (batch, *point), extents)
        factors = [upstream.at(settings.arrange(batch, c, point)).real for c in channels]
        spoilt = [c for c in channels if not pairs or not math.isfinite(factors[c])]
        free_planes.update((batch, c) for c in spoilt)
        if not pairs or not channels:
            grad_grid += [0.0 if pairs else math.nan] * len(extents)
            continue
        weights = [taps(g, n, settings) for g, n in pairs]
        for where, weight in corners(weights):
            for c in channels:
                by_pixel[settings.arrange(batch, c, where)].append((factors[c], weight))
        for axis in reversed(range(len(extents))):
            stencil = [*weights[:axis], slopes(*pairs[axis], settings, side), *weights[axis + 1 :]]
            terms: Sequence[tuple[Value, Fraction]] = [
                (x.at(settings.arrange(batch, c, where)), weight * Fraction(factors[c]))
                for where, weight in corners(stencil)
                for c in (() if spoilt else channels)
            ]
            grad_grid.append(math.nan if spoilt else blend(terms, grid.dtype))

    channel_axis = -1 if settings.channels_last else 1
    grad_x = [
        math.nan if (i[0], i[channel_axis]) in free_planes else blend(by_pixel[i], x.dtype)
        for i in indices(x.shape)
    ]
    return grad_x, grad_grid
