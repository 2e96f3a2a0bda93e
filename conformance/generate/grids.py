"""What the grid_sample topics have in common."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from . import dtypes
from .cases import Json, any_of, case, error, values
from .sampling import Settings, sample
from .tensors import Shape, Tensor, arrangements, dense_strides, indices

MODES = ("linear", "nearest", "cubic")
PADDINGS = ("zeros", "border", "reflection")
LAYOUTS = ("nchw", "nhwc")
COMBINATIONS = list(itertools.product(MODES, PADDINGS, (0, 1)))
# Unequal extents, so that swapped axes show.
EXTENTS = {1: [5], 2: [3, 4], 3: [2, 3, 4], 4: [2, 3, 2, 3], 5: [2] * 4 + [3], 6: [2] * 6}

# Sixteenths are exact in every float type, and so are the positions that they give on small axes.
INSIDE = (-0.4375, 0.3125, 0.5625, -0.1875, 0.0625, -0.6875, 0.8125)
OUTSIDE = (-1.125, 1.1875, -2.6875, 3.4375)

Point = Sequence[float]
Attributes = Mapping[str, object]


def settings(mode: str, padding: str = "zeros", align: int = 0, **more: object) -> Json:
    return {"mode": mode, "padding_mode": padding, "align_corners": align, **more}


def inside(rank: int, count: int) -> list[Point]:
    """`count` points inside the image, with a period that no vector width divides."""
    return [
        [INSIDE[(i + axis * (2 + i // 7)) % len(INSIDE)] for axis in range(rank)]
        for i in range(count)
    ]


def tour(rank: int) -> list[Point]:
    """Points inside, on two corners, past a corner, and outside along each axis alone."""
    points = [*inside(rank, 3), [-1.0] * rank, [1.0] * rank, [1.0625] * rank]
    for axis, (base, far) in itertools.product(range(rank), zip(inside(rank, 4), OUTSIDE)):
        points.append([*base[:axis], far, *base[axis + 1 :]])
    return points


def along(axis: int, rank: int, coordinates: Sequence[float], others: float = 0.0625) -> Tensor:
    """A grid that moves along one spatial axis, counted from the outermost."""
    moving = rank - 1 - axis
    return grid_of([[g if k == moving else others for k in range(rank)] for g in coordinates])


def grid_of(points: Sequence[Point], dtype: str = "float32", batch: int = 1) -> Tensor:
    """Folds the points into as many output axes as their count allows."""
    rank, left = len(points[0]), len(points) // batch
    extents = []
    for _ in range(rank - 1):
        extents.append(next((factor for factor in (2, 3) if left % factor == 0), 1))
        left //= extents[-1]
    return Tensor(dtype, [batch, *extents, left, rank], [g for point in points for g in point])


def any_grid(shape: Shape, dtype: str = "float32") -> Tensor:
    return Tensor(dtype, shape, [INSIDE[i % len(INSIDE)] for i, _ in enumerate(indices(shape))])


def in_layout(x: Tensor, layout: str) -> Tensor:
    return x.channels_last() if layout == "nhwc" else x


def usual_reading(attributes: Attributes) -> Settings:
    return Settings(
        mode=str(attributes.get("mode", "linear")).removeprefix("bi"),
        padding=str(attributes.get("padding_mode", "zeros")),
        align=attributes.get("align_corners", 0) != 0,
        channels_last=attributes.get("layout") == "nhwc",
    )


def views_of(tensor: Tensor, role: str) -> dict[str, Tensor]:
    """The tensor in each arrangement, by the name of its case."""
    dense = dense_strides(tensor.shape)
    views = {
        f"{role}-{kind}": tensor.laid_out(steps)
        for kind, steps in arrangements(tensor.shape).items()
    }
    views[f"{role}-byte-offset"] = tensor.laid_out(dense, skip=1)
    views[f"{role}-null-strides"] = replace(tensor, null_strides=True)
    views[f"control-{role}-dense"] = tensor.laid_out(dense)
    return views


def other_readings(usual: Settings, dtype: str) -> Iterator[tuple[str, Settings]]:
    """Each open rule that applies, with the settings of another reading of it."""
    if (usual.mode, usual.padding) == ("nearest", "reflection"):
        yield "nearest-reflection-tie", replace(usual, reflect_first=True)
    if usual.mode == "nearest":
        yield from (("nearest-ties", replace(usual, tie_side=side)) for side in (-1, 1))
    if (usual.mode, usual.padding) == ("cubic", "border"):
        for where in ("past-edge", "from-edge", "past-centre"):
            yield "cubic-border", replace(usual, clamp_point=where)
    if dtype in dtypes.INTEGERS:
        yield "integer-cast", replace(usual, round_integers=True)


def sampled(
    name: str,
    rules: Sequence[str],
    x: Tensor,
    grid: Tensor,
    attributes: Attributes,
    or_error: str = "",
    note: str = "",
) -> Json:
    """A case that expects values. It lists every reading wherever they differ."""
    usual = usual_reading(attributes)
    outcomes = [values(*sample(x, grid, usual), x.dtype)]
    for rule, reading in other_readings(usual, x.dtype) if math.prod(x.shape) else ():
        outcome = values(*sample(x, grid, reading), x.dtype)
        if outcome != outcomes[0]:
            outcomes.append(outcome)
            rules = [*rules, rule]
    if or_error:
        outcomes.append(error(or_error))
    inputs = {"x": x.json(), "grid": grid.json()}
    return case("grid_sample", name, rules, inputs, any_of(outcomes), attributes, note)


def refused(
    name: str,
    rule: str,
    error_class: str,
    x: Tensor,
    grid: Tensor,
    attributes: Attributes | None = None,
    links: Sequence[str] = (),
) -> Json:
    inputs = {"x": x.json(), "grid": grid.json()}
    return case("grid_sample", name, [rule], inputs, error(error_class), attributes, links=links)
