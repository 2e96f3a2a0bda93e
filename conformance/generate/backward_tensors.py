"""grid_sample_backward: dtypes, strides, and the sizes at which kernels change path."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from . import dtypes
from .backward import derived, upstream_of
from .cases import Json, label, topic
from .grids import LAYOUTS, MODES, grid_of, in_layout, inside, settings, views_of
from .tensors import Random, Tensor, image


@topic("grid_sample_backward-dtypes", "Every float type, and mixed pairs.")
def element_types() -> Iterator[Json]:
    # These lie far from kinks and ties, even with 8 bits.
    points = list(itertools.product((-0.625, 0.125, 0.625), (-0.5, 0.125)))
    for dtype, mode in itertools.product(dtypes.FLOATS, MODES):
        x, given = image([1, 2, 3, 4], dtype), settings(mode, "reflection")
        yield derived(f"dtype/{dtype}-{mode}", ["outputs"], x, grid_of(points, dtype), given)
    for dtype, grid_dtype in itertools.permutations(dtypes.FLOATS, 2):
        x, grid = image([1, 1, 3, 4], dtype), grid_of(points, grid_dtype)
        yield derived(f"dtype/{dtype}-at-{grid_dtype}", ["outputs"], x, grid, {})
    for dtype, mode in itertools.product(("float32", "float64"), ("linear", "cubic")):
        grid = grid_of([[0.1, -0.3], [-1 / 3, 0.7], [0.123456789012345, 2 / 7]], dtype)
        x = Tensor(dtype, [1, 1, 3, 4], [v.real / 7 for v in image([12]).values()])
        yield derived(f"precision/full-{dtype}-{mode}", ["precision"], x, grid, settings(mode))
    x, grid = image([1, 1, 2, 2]), grid_of([[0, 0]])
    yield derived("precision/control-exact-in-every-type", ["precision"], x, grid, {})


@topic("grid_sample_backward-strides", "Strides and offsets of each input.")
def strides() -> Iterator[Json]:
    rule, grid = "strides", grid_of([*inside(2, 7), [1.0625, -0.9375]], batch=2)
    for layout, mode in zip(LAYOUTS, ("linear", "cubic")):
        x, given = in_layout(image([2, 2, 2, 3]), layout), settings(mode, layout=layout)
        dense = {"x": x, "grid": grid, "grad-output": upstream_of([2, 2, 2, 2])}
        for role, tensor in dense.items():
            for name, view in views_of(tensor, role).items():
                pixels, points, upstream = {**dense, role: view}.values()
                yield derived(f"{rule}/{name}-{layout}", [rule], pixels, points, given, upstream)
        ones = Tensor("float32", [2, 2, 2, 2], [1], strides=[0] * 4)
        yield derived(f"{rule}/gradient-of-a-sum-{layout}", [rule], x, grid, given, ones)


@topic("grid_sample_backward-sizes", "Vector tails, long axes and wide planes.")
def sizes() -> Iterator[Json]:
    for count, layout in itertools.product((7, 8, 9, 15, 16, 17, 33, 65), LAYOUTS):
        given = settings(MODES[count % 3], layout=layout)
        x, name = in_layout(image([1, 1, 3, 4]), layout), f"tails/{count}-points-{layout}"
        yield derived(name, ["grad-x"], x, grid_of(inside(2, count)), given)
        x, name = in_layout(image([1, count, 1, 2]), layout), f"tails/{count}-channels-{layout}"
        yield derived(
            name, ["grad-grid"], x, grid_of(inside(2, 1)), settings("linear", layout=layout)
        )

    rule = "large-index"
    planes = [("float32", [1, 259]), ("float32", [259, 1]), ("float32", [11, 11])]
    # The last offset into this plane passes int16.
    for dtype, extents in [*planes, ("float16", [183, 183])]:
        x = Tensor(dtype, [1, 1, *extents], Random(1))
        grid = grid_of([[g, g] for g in (-0.9921875, 0.3125, 0.9990234375)])
        name = f"{rule}/{'control-' * (extents == [11, 11])}{dtype}-{label(extents)}"
        yield derived(name, [rule], x, grid, settings("linear", "zeros", 1))
