"""16-bit tensors on which positions, weights or sums in the same type give another result."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .backward import derived
from .cases import Json, label, topic
from .grids import MODES, PADDINGS, grid_of, sampled, settings
from .tensors import Random, Tensor

NOTE = "16-bit tensors need float32 arithmetic."
HALVES = ("float16", "bfloat16")
# Exact in both types. Their positions on the axes below need more bits, and lie far from ties and
# from the pixels' centres.
COORDINATES = (0.86328125, -0.33984375, 0.58984375, 0.0751953125, 0.95703125, -0.77734375)


def long_axes(dtype: str, grid_dtype: str, rank: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Each axis in turn has a thousand pixels, past which float16 holds only halves."""
    for axis in range(rank):
        extents = [1003 if a == axis else 1 for a in range(rank)]
        points = [[g if n > 1 else 0 for n in reversed(extents)] for g in COORDINATES]
        yield Tensor(dtype, [1, 1, *extents], Random(3, 0, 1)), grid_of(points, grid_dtype)


@topic("grid_sample-16-bit", NOTE)
def forward() -> Iterator[Json]:
    for dtype, mode, rank, align in itertools.product(HALVES, MODES, (2, 3), (0, 1)):
        for x, grid in long_axes(dtype, dtype, rank):
            name = f"16-bit/positions-{dtype}-{label(x.shape[2:])}-{mode}-align{align}"
            yield sampled(name, ["precision"], x, grid, settings(mode, "zeros", align))
    for dtype, padding in itertools.product(HALVES, PADDINGS):
        for x_dtype, grid_dtype in ((dtype, dtype), (dtype, "float32"), ("float32", dtype)):
            x, grid = next(long_axes(x_dtype, grid_dtype, 2))
            name = f"16-bit/positions-{x_dtype}-at-{grid_dtype}-{padding}"
            yield sampled(name, ["precision"], x, grid, settings("linear", padding))
    for dtype, mode in itertools.product(HALVES, ("linear", "cubic")):
        # The pixels cancel near the centre, so the error of a weight is many units of the result.
        x = Tensor(dtype, [1, 1, 2, 2], [-1000, 1000] * 2)
        grid = grid_of([[g / 128, g] for g in COORDINATES], dtype)
        yield sampled(f"16-bit/weights-{dtype}-{mode}", ["precision"], x, grid, settings(mode))
    # Scaled in float16, the second coordinate would overflow.
    x = Tensor("float16", [1, 1, 1, 32999], Random(3))
    grid = grid_of([[COORDINATES[3], 0], [0.98828125, 0]], "float16")
    yield sampled("16-bit/positions-past-32768", ["precision"], x, grid, {})


@topic("grid_sample_backward-16-bit", NOTE)
def backward() -> Iterator[Json]:
    for dtype, mode in itertools.product(HALVES, MODES):
        for x, grid in long_axes(dtype, dtype, 2):
            name = f"16-bit/positions-{dtype}-{label(x.shape[2:])}-{mode}"
            yield derived(name, ["precision"], x, grid, settings(mode))
    for dtype, count in (("bfloat16", 300), ("float16", 2100)):
        # In its own type, a sum of ones stops growing at 256, or at 2,048.
        x = Tensor(dtype, [1, 1, 1, 1], [3])
        grid = Tensor(dtype, [1, 1, count, 2], Random(0, 0, 0))
        ones = Tensor(dtype, [1, 1, 1, count], Random(0, 1, 1))
        yield derived(f"16-bit/sum-{dtype}", ["precision"], x, grid, settings("nearest"), ones)
