"""grid_sample: positions, interpolation and every combination of attributes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .cases import Json, after, topic
from .grids import (
    COMBINATIONS,
    EXTENTS,
    LAYOUTS,
    MODES,
    along,
    any_grid,
    grid_of,
    in_layout,
    inside,
    sampled,
    settings,
    tour,
)
from .tensors import Tensor, image


@topic("grid_sample-combinations", "Every mode, padding and alignment.")
def combinations() -> Iterator[Json]:
    for rank, layout, (mode, padding, align) in itertools.product((1, 2, 3), LAYOUTS, COMBINATIONS):
        x = in_layout(image([1, 2, *EXTENTS[rank]]), layout)
        rules = ["output", "position", "reflection" if padding == "reflection" else "padding"]
        rules += ["cubic"] * (mode == "cubic") + ["layout"] * (layout == "nhwc")
        name = f"combinations/{rank}d-{layout}-{mode}-{padding}-align{align}"
        given = settings(mode, padding, align, layout=layout)
        yield sampled(name, rules, x, grid_of(tour(rank)), given)
    for mode, padding, align in COMBINATIONS:
        given = settings(mode if mode == "nearest" else f"bi{mode}", padding, align, opset=16)
        name = f"combinations/opset16-{given['mode']}-{padding}-align{align}"
        yield sampled(name, ["output"], image([1, 1, 4, 3]), grid_of(tour(2)), given)
    for rank, mode in itertools.product((4, 5, 6), MODES):
        x, grid = image([1, 1, *EXTENTS[rank]]), grid_of(inside(rank, 2))
        yield sampled(f"combinations/{rank}d-{mode}", ["output"], x, grid, settings(mode))


@topic("grid_sample-positions", "From coordinates to pixels and outputs.")
def positions() -> Iterator[Json]:
    for align, mode in itertools.product((0, 1), MODES):
        # Extents whose pixel centres have exact coordinates.
        x, centres = image([1, 1, 4 + align]), [-0.75, -0.25, 0.25, 0.75]
        grid = along(0, 1, [-1, -0.5, 0, 0.5, 1] if align else centres)
        name = f"position/identity-{mode}-align{align}"
        yield sampled(name, ["position"], x, grid, settings(mode, "zeros", align))
    for align in (0, 1):
        given = settings("linear", "zeros", align)
        x = image([1, 1, 3, 5])
        name = f"position/control-centre-align{align}"
        note = "the one point that both alignments put in the same place"
        yield sampled(name, ["position", "precision"], x, grid_of([[0, 0]]), given, note=note)
        corners = grid_of([[-1, -1], [1, -1], [-1, 1], [1, 1]])
        yield sampled(f"position/corners-align{align}", ["position"], x, corners, given)
        bright = Tensor("float32", [1, 1, 2, 2], [1000, 1000.5, 1001.25, 1000.125])
        name = f"position/small-steps-on-large-values-align{align}"
        yield sampled(name, ["position"], bright, grid_of([[0.25, -0.375], [-0.125, 0.25]]), given)
    for rank in (2, 3, 4):
        for axis in range(rank):
            x, grid = image([1, 1, *[2] * rank]), along(axis, rank, [-0.5, 0.25, 1], others=-1)
            name = f"position/axis-{axis}-of-{rank}"
            yield sampled(name, ["position"], x, grid, settings("linear", "zeros", 1))
    for dtype, mode in itertools.product(("float32", "float64"), ("linear", "cubic")):
        grid = grid_of([[0.1, -0.3], [-1 / 3, 0.7], [0.123456789012345, 2 / 7]], dtype)
        x = Tensor(dtype, [1, 1, 3, 4], [v.real / 7 for v in image([12]).values()])
        name = f"position/full-precision-{dtype}-{mode}"
        yield sampled(name, ["position", "precision"], x, grid, settings(mode))

    for layout, mode in itertools.product(LAYOUTS, MODES):
        x, grid = in_layout(image([3, 2, 2, 3]), layout), grid_of(inside(2, 18), batch=3)
        name = f"output/batches-and-channels-{layout}-{mode}"
        yield sampled(name, ["output"], x, grid, settings(mode, layout=layout))
    name = "output/control-same-shape-as-x"
    yield sampled(name, ["output"], image([1, 1, 2, 3]), any_grid([1, 2, 3, 2]), {})
    for layout, what in zip(LAYOUTS, ("control-cube-as-nchw", "cube-as-nhwc")):
        x, grid = image([2, 2, 2, 2]), any_grid([2, 2, 2, 2])
        yield sampled(f"layout/{what}", ["layout"], x, grid, {"layout": layout})


@topic("grid_sample-interpolation", "Nearest's ties and cubic's weights.")
def interpolation() -> Iterator[Json]:
    rule = "nearest-ties"
    for rank, align in itertools.product((1, 2, 3), (0, 1)):
        ties = [-0.75, -0.25, 0.25, 0.75, -1.25, 1.25] if align else [-1, -0.5, 0, 0.5, 1]
        beside = [g + step for g in ties[:4] for step in (-(2**-10), 2**-10)]
        for axis in range(rank):
            x = image([1, 1, *(4 + align if a == axis else 2 for a in range(rank))])
            name, given = f"axis-{axis}-of-{rank}-align{align}", settings("nearest", "zeros", align)
            yield sampled(f"{rule}/{name}", [rule], x, along(axis, rank, ties), given)
            yield sampled(f"{rule}/control-{name}", [rule], x, along(axis, rank, beside), given)
            for padding in ("border", "reflection"):
                inside = along(axis, rank, [g for g in ties if abs(g) < 1])
                given = settings("nearest", padding, align)
                yield sampled(f"{rule}/{name}-{padding}", [rule], x, inside, given)
    for opset, dtype in itertools.product((16, 20, 22), ("float16", "float32", "float64")):
        grid = grid_of([[g, h] for g in (-0.5, 0, 0.5) for h in (-0.5, 0.5)], dtype)
        given = {"opset": opset, "mode": "nearest"}
        name = f"{rule}/both-axes-opset{opset}-{dtype}"
        yield sampled(name, [rule], image([1, 1, 4, 4], dtype), grid, given)

    between = along(1, 2, [-0.875, -0.625, -0.3125, -0.125, 0.125, 0.375, 0.625], others=0)
    given = settings("cubic", "reflection", 1)
    rows = {"impulse": [0, 0, 64, 0, 0], "overshoot": [0, 0, 64, 64, 64], "ramp": [0, 1, 2, 3, 4]}
    for name, row in {**rows, "control-constant": [9] * 5}.items():
        x = Tensor("float32", [1, 1, 1, 5], row)
        yield sampled(f"cubic/{name}", ["cubic"], x, between, given)


@topic("grid_sample-state", "The same shapes again, with one change.")
def sequences() -> Iterator[Json]:
    x, grid = image([1, 3, 3, 3]), grid_of([*inside(2, 2), [1.1875, -1.125], [-2.6875, 0.3125]])
    first = sampled("state/first", [], x, grid, settings("linear"))
    changes = {
        "mode": settings("nearest"),
        "padding": settings("linear", "reflection"),
        "alignment": settings("linear", "zeros", 1),
        "layout": settings("linear", layout="nhwc"),
    }
    for what, given in changes.items():
        yield after(first, sampled(f"state/other-{what}", ["output"], x, grid, given))
    for what, (other_x, other_grid) in {
        "grid": (x, grid_of(inside(2, 4))),
        "pixels": (Tensor(x.dtype, x.shape, x.values()[::-1]), grid),
        "dtype": (image(x.shape, "float64"), grid),
        "strides": (x.laid_out([27, 1, 9, 3]), grid),
    }.items():
        name = f"state/other-{what}"
        yield after(first, sampled(name, ["output"], other_x, other_grid, settings("linear")))
    unusual = sampled("state/first", [], x, grid, settings("nearest", "border", 1))
    yield after(unusual, sampled("state/back-to-defaults", ["output"], x, grid, {}))
