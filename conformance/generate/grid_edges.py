"""grid_sample: points at the edge, outside, very far away, and nowhere."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from . import dtypes
from .cases import Json, topic
from .grids import COMBINATIONS, MODES, PADDINGS, along, grid_of, inside, sampled, settings
from .tensors import Tensor, image

BAND = [sign * g for g in (0.875, 1, 1.0625, 1.1875, 1.3125, 1.5625, 1.9375) for sign in (-1, 1)]
FREE = 'an expected "nan" marks an element that may hold anything'


@topic("grid_sample-padding", "The band around the edge, and reflections.")
def edges() -> Iterator[Json]:
    for mode, padding, align in COMBINATIONS:
        rule = "reflection" if padding == "reflection" else "padding"
        how, given = f"{mode}-{padding}-align{align}", settings(mode, padding, align)
        for axis in (0, 1):
            grid = along(axis, 2, BAND)
            yield sampled(
                f"{rule}/band-axis-{axis}-{how}", [rule], image([1, 1, 4, 5]), grid, given
            )
        for extent in (1, 2):
            x, grid = image([1, 1, extent, extent]), along(1, 2, [0, 0.4375, -1, 1.3125, -4.625])
            yield sampled(f"{rule}/extent-{extent}-{how}", [rule], x, grid, given)
        middle = grid_of([[0.0625, -0.1875], [-0.125, 0.0625]])
        yield sampled(f"{rule}/control-inside-{how}", [rule], image([1, 1, 5, 5]), middle, given)
    for mode, align in itertools.product(MODES, (0, 1)):
        laps = [
            sign * (lap + 0.3125) for lap in (1, 2, 3, 4, 5, 6, 7, 40, 1001) for sign in (-1, 1)
        ]
        name, given = f"reflection/many-{mode}-align{align}", settings(mode, "reflection", align)
        yield sampled(name, ["reflection"], image([1, 1, 2, 5]), along(1, 2, laps), given)

    rule = "nearest-reflection-tie"
    x, given = image([1, 1, 1, 4]), settings("nearest", "reflection")
    yield sampled(f"{rule}/outside", [rule], x, along(1, 2, [-2.5, -2, -1.5, 1.5, 2, 2.5]), given)
    yield sampled(f"{rule}/control-inside", [rule], x, along(1, 2, [-0.5, 0, 0.5]), given)
    yield sampled(f"{rule}/control-no-tie", [rule], x, along(1, 2, [-1.5625, 1.4375]), given)
    rule = "cubic-border"
    for align in (0, 1):
        given = settings("cubic", "border", align)
        outside, within = along(1, 2, [-1.125, 1.1875, 1.375]), along(1, 2, [-0.6875, 0.5625])
        yield sampled(f"{rule}/outside-align{align}", [rule], x, outside, given)
        yield sampled(f"{rule}/control-inside-align{align}", [rule], x, within, given)


@topic("grid_sample-far", "Huge coordinates that are still finite.")
def far() -> Iterator[Json]:
    rule = "far-coordinates"
    # On an axis of 4 the position is about 2g, so these sit where integer types run out.
    distances = {
        "float16": [300.0, 8000.0],
        "float32": [2.0**14, 2.0**23, 2.0**23 + 1, 2.0**30, 2.0**31, 2.0**62, 2.0**63, 1e37],
        "float64": [2.0**30 + 0.25, 2.0**31 + 0.25, 2.0**52, 2.0**62, 1e300],
    }
    for (dtype, sizes), (mode, padding, align) in itertools.product(
        distances.items(), COMBINATIONS
    ):
        if dtype != "float32" and align:
            continue
        x, note = image([1, 1, 4, 4], dtype), ""
        if padding == "reflection":
            x = Tensor(dtype, x.shape, [12] * 16)
            note = "rounding leaves the position open, so every pixel is the same"
        points = [[sign * g, 0.0625] for g in sizes for sign in (-1, 1)]
        grid = grid_of([*points, [0.3125, sizes[-1]], [sizes[-1], -sizes[-1]]], dtype)
        name = f"{rule}/{dtype}-{mode}-{padding}-align{align}"
        yield sampled(name, [rule], x, grid, settings(mode, padding, align), note=note)
    for padding in PADDINGS:
        given = settings("linear", padding)
        name, grid = f"{rule}/control-near-{padding}", along(1, 2, [-1.125, 1.125])
        yield sampled(name, [rule], image([1, 1, 4, 4]), grid, given)
        x = image([1, 1, 2, 3, 4])
        if padding == "reflection":
            x = Tensor(x.dtype, x.shape, [12] * 24)
        yield sampled(f"{rule}/3d-{padding}", [rule], x, along(0, 3, [-3e9, 3e9, 1e20]), given)


@topic("grid_sample-non-finite", "NaN and infinity spoil only their own.")
def non_finite() -> Iterator[Json]:
    rule = "non-finite"
    odd = [math.nan, math.inf, -math.inf, dtypes.largest("float32")]
    for rank, mode, padding in itertools.product((2, 3), MODES, PADDINGS):
        # Ordinary points stand between the others, in even and odd lanes, and must come out right.
        points = inside(rank, rank * (2 * len(odd) + 1))
        for i, (axis, g) in enumerate(itertools.product(range(rank), odd)):
            points[2 * i + 1 + axis] = [g if k == axis else 0.0625 for k in range(rank)]
        x, given = image([1, 1, *[5] * (rank - 1), 4]), settings(mode, padding)
        name = f"{rule}/coordinates-{rank}d-{mode}-{padding}"
        yield sampled(name, [rule], x, grid_of(points), given, note=FREE)
    for mode, (what, value) in itertools.product(MODES, {"nan": math.nan, "inf": math.inf}.items()):
        x = Tensor("float32", [1, 2, 1, 8], [value, *image([15]).values()])
        grid = along(1, 2, [-0.8125, 0.3125, 0.8125], others=0)
        yield sampled(f"{rule}/{what}-pixel-{mode}", [rule], x, grid, settings(mode), note=FREE)
    for mode in MODES:
        x = Tensor("float32", [1, 1, 1, 8], [1e30, *image([7]).values()])
        grid = along(1, 2, [-0.8125, 0.3125, 0.8125], others=0)
        yield sampled(f"{rule}/control-huge-pixel-{mode}", [rule], x, grid, settings(mode))
