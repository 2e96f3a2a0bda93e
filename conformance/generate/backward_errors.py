"""grid_sample_backward: invalid and empty inputs, each beside a valid control."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .backward import declined, derived, upstream_of
from .cases import Json, label, topic
from .grids import EXTENTS, LAYOUTS, MODES, PADDINGS, any_grid, in_layout, settings
from .tensors import Shape, Tensor, image

X, GRID, UPSTREAM = image([1, 1, 3, 4]), any_grid([1, 1, 3, 2]), upstream_of([1, 1, 1, 3])


def shaped(x: Shape, grid: Shape, upstream: Shape, layout: str) -> list[Tensor]:
    return [in_layout(image(x), layout), any_grid(grid), in_layout(upstream_of(upstream), layout)]


@topic("grid_sample_backward-shapes", "Shapes that do not fit each other.")
def shapes() -> Iterator[Json]:
    x, grid, right = [2, 3, 2, 3], [2, 2, 4, 2], [2, 3, 2, 4]
    wrong = [[2, 3, 4, 2], [3, 2, 2, 4], [2, 3, 1, 1], [2, 3, 0, 4]]
    for axis, step in itertools.product(range(4), (-1, 1)):
        wrong.append([n + step * (a == axis) for a, n in enumerate(right)])
    table = [
        *(("grad-output", "shape", x, grid, upstream) for upstream in wrong),
        ("grad-output", "any", x, grid, [2, 3, 8]),
        ("grad-output", "any", x, grid, [*right, 1]),
        ("grad-output", "shape", x, [2, 0, 4, 2], right),
        ("grad-output", "shape", [1, 1, 2, 2, 2], [1, 2, 1, 3, 3], [1, 1, 1, 1, 3]),
        ("rank", "any", x, [2, 4, 2], [2, 3, 4]),
        ("rank", "any", x, [2, 1, 2, 4, 2], [2, 3, 1, 2, 4]),
        ("grid-shape", "shape", x, [2, 2, 4, 1], right),
        ("grid-shape", "shape", x, [2, 2, 4, 3], right),
        ("batch", "shape", x, [1, 2, 4, 2], right),
        ("batch", "shape", x, [3, 2, 4, 2], [3, 3, 2, 4]),
    ]
    for layout in LAYOUTS:
        given = {"layout": layout}
        for rule, error_class, a, b, c in table:
            name = f"{rule}/{label(a)}-{label(b)}-{label(c)}-{layout}"
            yield declined(name, rule, error_class, shaped(a, b, c, layout), given)
        rules = ["grad-output", "rank", "grid-shape", "batch", "grid-dtype", "attributes"]
        pixels, points, _ = shaped(x, grid, right, layout)
        yield derived(f"grad-output/control-{layout}", rules, pixels, points, given)
    for dtype in ("uint8", "int64"):
        tensors = [X, Tensor(dtype, GRID.shape, [0, 1] * 3), UPSTREAM]
        yield declined(f"grid-dtype/{dtype}", "grid-dtype", "dtype", tensors, {})


@topic("grid_sample_backward-attributes", "Names, opsets and open inputs.")
def attributes() -> Iterator[Json]:
    refused: dict[str, Json] = {
        "unknown-mode": {"mode": "area"},
        "unknown-padding": {"padding_mode": "wrap"},
        "old-name-at-opset22": {"mode": "bilinear", "opset": 22},
        "new-name-at-opset16": {"mode": "cubic", "opset": 16},
    }
    for name, given in refused.items():
        yield declined(f"attributes/{name}", "attributes", "attribute", [X, GRID, UPSTREAM], given)
    for mode in ("bilinear", "nearest", "bicubic"):
        name, rules = f"attributes/control-opset16-{mode}", ["attributes", "opset16-rank"]
        yield derived(name, rules, X, GRID, {"mode": mode, "opset": 16})
    x, grid = image([1, 1, 2, 3, 4]), any_grid([1, 1, 1, 2, 3])
    yield derived("opset16-rank/3d", ["opset16-rank"], x, grid, {"opset": 16}, or_error="rank")

    rule = "align-corners-value"
    yield derived(f"{rule}/2", [rule], X, GRID, {"align_corners": 2}, or_error="attribute")
    yield derived(f"{rule}/control-1", [rule], X, GRID, {"align_corners": 1})
    rule, x = "bfloat16-opset", image(X.shape, "bfloat16")
    yield derived(f"{rule}/opset20", [rule], x, GRID, {"opset": 20}, or_error="dtype")
    yield derived(f"{rule}/control-opset22", [rule], x, GRID, {"opset": 22})


@topic("grid_sample_backward-empty", "A 0 in each position.")
def empty() -> Iterator[Json]:
    for rank, layout, (mode, padding) in itertools.product((2, 3), LAYOUTS, zip(MODES, PADDINGS)):
        given, how = settings(mode, padding, layout=layout), f"{layout}-{mode}-{padding}"
        points = [*[1] * (rank - 1), 2]
        for axis in range(rank):
            extents = [0 if a == axis else n for a, n in enumerate(EXTENTS[rank])]
            tensors = shaped([1, 2, *extents], [1, *points, rank], [1, 2, *points], layout)
            name = f"empty-input/{label(extents)}-{how}"
            yield declined(name, "empty-input", "empty_input", tensors, given)
        for name, (n, c, last) in {
            "no-batch": (0, 2, 2),
            "no-channels": (1, 0, 2),
            "no-points": (1, 2, 0),
            "control": (1, 1, 1),
        }.items():
            x = in_layout(image([n, c, *[2, 1, 2][:rank]]), layout)
            grid = any_grid([n, *points[:-1], last, rank])
            rules = ["empty-output", *["empty-input"] * (name == "control")]
            yield derived(f"empty-output/{name}-{rank}d-{how}", rules, x, grid, given)

    rule = "empty-input-empty-output"
    for name, (n, c, last) in {
        "batch": (0, 2, 3),
        "channels": (1, 0, 3),
        "points": (1, 2, 0),
    }.items():
        x, grid = image([n, c, 0, 4]), any_grid([n, 1, last, 2])
        yield derived(f"{rule}/no-{name}", [rule], x, grid, {}, or_error="empty_input")
    yield derived(f"{rule}/control-full-input", [rule], X, any_grid([1, 1, 0, 2]), {})
