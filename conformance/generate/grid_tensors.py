"""grid_sample: dtypes, strides, and the sizes at which kernels change path."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from . import dtypes
from .cases import Json, label, topic
from .grids import (
    LAYOUTS,
    MODES,
    along,
    any_grid,
    grid_of,
    in_layout,
    inside,
    sampled,
    settings,
    views_of,
)
from .tensors import Random, Tensor, image


@topic("grid_sample-dtypes", "Every dtype of x, and mixed pairs.")
def element_types() -> Iterator[Json]:
    points = inside(2, 6)
    centres = list(itertools.product((-0.75, 0.25, 0.75), (-0.625, 0.125)))
    for dtype, mode in itertools.product(dtypes.ALL, MODES):
        if (dtype, mode) == ("bool", "cubic"):
            continue  # Weights of both signs can cancel, and then rounding decides.
        rule = "integer" if dtype in dtypes.INTEGERS else "output"
        # With 8 bits, the position of one of `points` cannot be told from a tie.
        chosen = centres if (dtype, mode) == ("bfloat16", "nearest") else points
        grid = grid_of(chosen, dtype if dtype in dtypes.FLOATS else "float32")
        x, given = image([1, 2, 3, 4], dtype), settings(mode, "reflection")
        yield sampled(f"dtype/{dtype}-{mode}", [rule], x, grid, given)
    for dtype, grid_dtype in itertools.product([*dtypes.FLOATS, "uint8"], dtypes.FLOATS):
        if dtype != grid_dtype:
            x, grid = image([1, 1, 3, 4], dtype), grid_of(points, grid_dtype)
            yield sampled(f"dtype/{dtype}-at-{grid_dtype}", ["output"], x, grid, {})

    grid, given = along(0, 1, [-0.875, -0.25, 0.25, 0.875]), settings("linear", "zeros", 1)
    for name, (dtype, row) in {
        "truncates-down": ("int32", [10, 13]),
        "truncates-up-when-negative": ("int32", [-10, -13]),
        "across-zero": ("int8", [-1, 2]),
        "int8-extremes": ("int8", [-128, 127]),
        "uint8-falling": ("uint8", [255, 0]),
        "uint16-past-int16": ("uint16", [65535, 40000]),
        "uint32-past-int32": ("uint32", [15 << 28, 9 << 28]),
        "int64-past-int32": ("int64", [-(3 << 40), 5 << 40]),
        "uint64-past-int64": ("uint64", [15 << 60, 9 << 60]),
        "control-float32-keeps-fractions": ("float32", [10, 13]),
    }.items():
        yield sampled(f"integer/{name}", ["integer"], Tensor(dtype, [1, 1, 2], row), grid, given)
    # A quarter past an integer, on either side of 0, both readings of the cast give the same.
    for name, row in {"positive": [10, 14], "negative": [-10, -14]}.items():
        x, grid = Tensor("int32", [1, 1, 2], row), along(0, 1, [-0.875, -0.375, 0.125, 0.625])
        yield sampled(f"integer-cast/control-{name}", ["integer", "integer-cast"], x, grid, given)


@topic("grid_sample-strides", "Strides and offsets of each input.")
def strides() -> Iterator[Json]:
    rule, grid = "strides", grid_of([*inside(2, 11), [1.0625, -1]], batch=2)
    for layout, mode in zip(LAYOUTS, ("linear", "cubic")):
        x, given = in_layout(image([2, 2, 2, 3]), layout), settings(mode, layout=layout)
        for role, tensor in {"x": x, "grid": grid}.items():
            for name, view in views_of(tensor, role).items():
                pair = (view, grid) if role == "x" else (x, view)
                yield sampled(f"{rule}/{name}-{layout}", [rule], *pair, given)
    x, grid = image([1, 1, 3, 4]), any_grid([1, 1, 3, 2])
    for name, odd in {"zero": 0, "one": 1, "negative": -7, "large": 1000}.items():
        views = x.laid_out([odd, odd, 4, 1]), grid.laid_out([odd, odd, 2, 1])
        yield sampled(f"{rule}/unit-axes-{name}", [rule], *views, {})
    yield sampled(f"{rule}/unit-channel-padded-rows", [rule], x.laid_out([18, 1, 6, 1]), grid, {})
    x = image([1, 2, 3, 4]).laid_out([24, 1, 8, 2])
    yield sampled(f"{rule}/nchw-shape-in-nhwc-memory", [rule], x, grid, {})
    for mode in MODES:
        x = image([1, 2, 2, 3, 2]).laid_out([1, -1, 2, 4, 13], skip=3)
        grid = grid_of(inside(3, 4)).laid_out([0, 1, 2, 5, -4], skip=1)
        yield sampled(f"{rule}/both-inputs-3d-{mode}", [rule], x, grid, settings(mode))


@topic("grid_sample-sizes", "Vector tails, long axes and wide planes.")
def sizes() -> Iterator[Json]:
    for count, layout in itertools.product((7, 8, 9, 15, 16, 17, 33, 65, 257), LAYOUTS):
        given = settings(MODES[count % 3], layout=layout)
        x = in_layout(image([1, 1, 3, 4]), layout)
        name = f"tails/{count}-points-{layout}"
        yield sampled(name, ["output"], x, grid_of(inside(2, count)), given)
        shape = [1, count, 2, 3] if layout == "nchw" else [1, 2, 3, count]
        x, name = Tensor("float32", shape, Random(count)), f"tails/{count}-channels-{layout}"
        yield sampled(name, ["output"], x, grid_of(inside(2, 1)), given)

    rule = "large-index"
    planes = ([1, 259], [259, 1], [1, 2051], [2051, 1], [183, 183], [257, 259], [1, 65539])
    for extents, mode in itertools.product((*planes, [41, 41, 41]), MODES):
        rank = len(extents)
        x = Tensor("float32", [1, 1, *extents], Random(1))
        grid = grid_of([[g] * rank for g in (-1, 0.3125, 0.9921875, 1)])
        name = f"{rule}/{label(extents)}-{mode}"
        yield sampled(name, [rule], x, grid, settings(mode, "zeros", 1))
    # The last index of these axes rounds upward in the dtype, and the last plane passes int16.
    for dtype, extents in (("float16", [1, 2056]), ("bfloat16", [1, 264]), ("float16", [190, 190])):
        x, grid = Tensor(dtype, [1, 1, *extents], Random(0, 5, 5)), grid_of([[1, 1]], dtype)
        for mode in ("linear", "nearest"):
            name = f"{rule}/{dtype}-{label(extents)}-{mode}"
            yield sampled(name, [rule], x, grid, settings(mode, "border", 1))
    x, grid = Tensor("float32", [1, 1, 11, 11], Random(1)), grid_of([[-1, -1], [1, 1]])
    yield sampled(f"{rule}/control-fits-int8", [rule], x, grid, settings("linear", "zeros", 1))
