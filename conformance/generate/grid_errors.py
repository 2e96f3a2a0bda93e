"""grid_sample: invalid and empty inputs, each beside a valid control."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .cases import Json, after, label, topic
from .grids import (
    EXTENTS,
    LAYOUTS,
    MODES,
    PADDINGS,
    any_grid,
    grid_of,
    in_layout,
    refused,
    sampled,
    settings,
    tour,
)
from .tensors import Tensor, image

X = image([1, 1, 3, 4])
GRID = any_grid([1, 1, 3, 2])


@topic("grid_sample-invalid-shapes", "Ranks, extents and grid dtypes.")
def shapes() -> Iterator[Json]:
    # For each rule: its error class, the shapes that break it alone, and those that keep it.
    table = {
        "rank": (
            "rank",
            [
                ([1, 1, 3, 4], [1, 3, 2]),
                ([1, 1, 3, 4], [1, 1, 1, 3, 2]),
                ([1, 1, 2, 3, 4], [1, 1, 3, 3]),
                ([1, 1, 4], [1, 1, 3, 1]),
                ([1, 4], [1, 0]),
            ],
            [([1, 1, 4], [1, 3, 1]), ([1, 1, 2, 3, 4], [1, 1, 1, 3, 3])],
        ),
        "grid-shape": (
            "shape",
            [
                *(([1, 1, 3, 4], [1, 1, 2, last]) for last in (0, 1, 3)),
                *(([1, 1, 2, 3, 4], [1, 1, 1, 2, last]) for last in (2, 4)),
                ([1, 1, 4], [1, 3, 2]),
                ([1, 1, 3, 4], [1, 0, 2, 3]),
            ],
            [([1, 1, 3, 4], [1, 3, 3, 2])],
        ),
        "batch": (
            "shape",
            [([n, 1, 2, 3], [m, 1, 2, 2]) for n, m in ((1, 2), (2, 1), (2, 3), (0, 1), (1, 0))],
            [([2, 1, 2, 3], [2, 1, 2, 2])],
        ),
    }
    for (rule, (error_class, bad, good)), layout in itertools.product(table.items(), LAYOUTS):
        attributes = {"layout": layout}
        for x_shape, grid_shape in (*bad, *good):
            x, grid = in_layout(image(x_shape), layout), any_grid(grid_shape)
            name = f"{label(x_shape)}-at-{label(grid_shape)}-{layout}"
            if (x_shape, grid_shape) in good:
                yield sampled(f"{rule}/control-{name}", [rule], x, grid, attributes)
            else:
                yield refused(f"{rule}/{name}", rule, error_class, x, grid, attributes)
    # Below rank 2 the other rules on shapes mean nothing, so no class is singled out.
    yield refused("rank/scalars", "rank", "any", image([]), any_grid([]))
    yield refused("rank/vectors", "rank", "any", image([2]), any_grid([2]))

    for dtype in ("bool", "uint8", "int32", "int64", "complex64"):
        grid = Tensor(dtype, [1, 1, 2, 2], [0, 1, 1, 0])
        yield refused(f"grid-dtype/{dtype}", "grid-dtype", "dtype", X, grid)
    yield sampled("grid-dtype/control-float32", ["grid-dtype"], X, GRID, {})


@topic("grid_sample-attributes", "Names and defaults in each opset.")
def attributes() -> Iterator[Json]:
    rule, grid = "attributes", grid_of(tour(2))
    names = {16: ("bilinear", "nearest", "bicubic"), 20: MODES, 22: MODES}
    for opset, known in names.items():
        for mode in (*MODES, "bilinear", "bicubic", "trilinear", "Linear", "near", ""):
            name = f"opset{opset}-mode-{'capitalised' if mode == 'Linear' else mode or 'blank'}"
            given: Json = {"opset": opset, "mode": mode}
            if mode in known:
                yield sampled(f"{rule}/control-{name}", [rule], X, grid, given)
            else:
                yield refused(f"{rule}/{name}", rule, "attribute", X, GRID, given)
        for padding in (*PADDINGS, "reflect", "zero", "wrap", "borders", ""):
            name = f"opset{opset}-padding-{padding or 'blank'}"
            given = {"opset": opset, "padding_mode": padding}
            if padding in PADDINGS:
                yield sampled(f"{rule}/control-{name}", [rule], X, grid, given)
            else:
                yield refused(f"{rule}/{name}", rule, "attribute", X, GRID, given)
        yield sampled(f"{rule}/control-opset{opset}-defaults", [rule], X, grid, {"opset": opset})
    nothing, unknown = any_grid([1, 0, 3, 2]), {"mode": "area"}
    yield refused(f"{rule}/unknown-mode-empty-output", rule, "attribute", X, nothing, unknown)
    failure = refused("state/control", rule, "attribute", X, GRID, unknown)
    yield after(failure, sampled("state/control-valid-after-a-rejection", [rule], X, GRID, {}))


@topic("grid_sample-open-inputs", "Inputs that may be refused or computed.")
def open_rules() -> Iterator[Json]:
    rule = "opset16-rank"
    for rank, mode in itertools.product((1, 2, 3), ("bilinear", "nearest")):
        x, grid = image([1, 1, *EXTENTS[rank]]), grid_of(tour(rank))
        name = f"{rule}/{'control-' if rank == 2 else ''}{rank}d-{mode}"
        yield sampled(name, [rule], x, grid, {"opset": 16, "mode": mode}, "rank" * (rank != 2))

    rule = "align-corners-value"
    for value in (2, -1, 256):
        name = f"{rule}/{str(value).replace('-', 'minus-')}"
        yield sampled(name, [rule], X, GRID, {"align_corners": value}, "attribute")
    for value in (0, 1):
        yield sampled(f"{rule}/control-{value}", [rule], X, GRID, {"align_corners": value})

    rule = "bfloat16-opset"
    pairs = (("bfloat16", "bfloat16"), ("bfloat16", "float32"), ("float32", "bfloat16"))
    for opset, (x_dtype, grid_dtype) in itertools.product((16, 20, 22), pairs):
        name = f"{rule}/{'control-' if opset == 22 else ''}opset{opset}-{x_dtype}-at-{grid_dtype}"
        x, grid = image(X.shape, x_dtype), any_grid(GRID.shape, grid_dtype)
        yield sampled(name, [rule], x, grid, {"opset": opset}, "dtype" * (opset < 22))


@topic("grid_sample-empty-input", "A 0 in each spatial axis of x.")
def empty_input() -> Iterator[Json]:
    rule = "empty-input"
    for rank, layout, mode, padding in itertools.product((1, 2, 3), LAYOUTS, MODES, PADDINGS):
        given: Json = {"layout": layout, "mode": mode, "padding_mode": padding}
        grid, how = any_grid([1, *[1] * (rank - 1), 2, rank]), f"{layout}-{mode}-{padding}"
        for axis in range(rank):
            extents = [0 if a == axis else n for a, n in enumerate(EXTENTS[rank])]
            x, name = in_layout(image([1, 2, *extents]), layout), f"{rule}/{label(extents)}-{how}"
            yield refused(name, rule, "empty_input", x, grid, given, ["empty-axis"])
        extents = [1, *EXTENTS[rank][1:]]
        x = in_layout(image([1, 2, *extents]), layout)
        yield sampled(f"{rule}/control-{label(extents)}-{how}", [rule], x, grid, given)
    for name, x, more in (
        ("both-axes", image([1, 1, 0, 0]), {}),
        ("opset16", image([1, 1, 0, 4]), {"opset": 16}),
        ("align-corners", image([1, 1, 3, 0]), {"align_corners": 1}),
        ("uint8", image([1, 1, 3, 0], "uint8"), {}),
    ):
        yield refused(f"{rule}/{name}", rule, "empty_input", x, GRID, more, ["empty-axis"])

    rule = "empty-input-empty-output"
    causes = {"batch": (0, 2, 3), "channels": (1, 0, 3), "points": (1, 2, 0)}
    for (cause, (n, c, points)), layout, extents in itertools.product(
        causes.items(), LAYOUTS, ([0, 4], [3, 0], [2, 0, 4])
    ):
        x = in_layout(image([n, c, *extents]), layout)
        grid = any_grid([n, *[1] * (len(extents) - 1), points, len(extents)])
        name = f"{rule}/{label(extents)}-no-{cause}-{layout}"
        yield sampled(name, [rule], x, grid, {"layout": layout}, "empty_input")
    yield refused(f"{rule}/control-one-point", rule, "empty_input", image([1, 2, 0, 4]), GRID)
    yield sampled(f"{rule}/control-full-input", [rule], X, any_grid([1, 1, 0, 2]), {})


@topic("grid_sample-empty-output", "A 0 in every other position.")
def empty_output() -> Iterator[Json]:
    rule = "empty-output"
    for rank, layout, mode, padding in itertools.product((1, 2, 3), LAYOUTS, MODES, PADDINGS):
        given = settings(mode, padding, layout=layout)
        names = ["no-batch", "no-channels", *(f"no-points-on-axis-{a}" for a in range(rank))]
        for zero, name in enumerate([*names, "control"]):
            sizes = [1, 2, *[1, 3, 2][-rank:]]
            n, c, *points = (0 if i == zero else size for i, size in enumerate(sizes))
            x = in_layout(image([n, c, *[2, 1, 2][:rank]]), layout)
            name = f"{rule}/{name}-{rank}d-{layout}-{mode}-{padding}"
            yield sampled(name, [rule], x, any_grid([n, *points, rank]), given)
