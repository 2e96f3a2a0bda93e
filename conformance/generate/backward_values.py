"""grid_sample_backward: sums, slopes, kinks, and points that lie far away or nowhere."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from .backward import derived, upstream_of
from .cases import Json, after, topic
from .grids import (
    COMBINATIONS,
    EXTENTS,
    LAYOUTS,
    MODES,
    OUTSIDE,
    PADDINGS,
    along,
    grid_of,
    in_layout,
    inside,
    settings,
)
from .tensors import Tensor, image


@topic("grid_sample_backward-combinations", "Every mode, padding and alignment.")
def combinations() -> Iterator[Json]:
    for rank, (mode, padding, align) in itertools.product((1, 2, 3), COMBINATIONS):
        # No point lies on a kink, so that there is one right slope.
        points = inside(rank, 2)
        for k, (base, far) in enumerate(zip(inside(rank, 4), OUTSIDE)):
            points.append([far if axis == k % rank else g for axis, g in enumerate(base)])
        for layout in LAYOUTS if rank == 2 else [LAYOUTS[align]]:
            x = in_layout(image([1, 2, *EXTENTS[rank]]), layout)
            rules = ["grad-x", "grad-grid", "position", "outputs"]
            rules += ["reflection" if padding == "reflection" else "padding"]
            rules += ["cubic"] * (mode == "cubic") + ["layout"] * (layout == "nhwc")
            name = f"combinations/{rank}d-{layout}-{mode}-{padding}-align{align}"
            given = settings(mode, padding, align, layout=layout)
            yield derived(name, rules, x, grid_of(points), given)
    for rank, mode in itertools.product((4, 5), MODES):
        x, grid = image([1, 1, *EXTENTS[rank]]), grid_of(inside(rank, 2))
        yield derived(
            f"combinations/{rank}d-{mode}", ["grad-x", "grad-grid"], x, grid, settings(mode)
        )
    x, grid = image([1, 1, 5, 5]), grid_of([[0.0625, -0.1875], [-0.125, 0.0625]])
    for mode, padding in itertools.product(MODES, PADDINGS):
        rules = ["padding", "reflection", "layout", "outputs", "kink", "far-coordinates"]
        name = f"combinations/control-inside-{mode}-{padding}"
        yield derived(name, rules, x, grid, settings(mode, padding))


@topic("grid_sample_backward-sums", "Many points on one pixel, and many channels.")
def sums() -> Iterator[Json]:
    for mode, layout in itertools.product(MODES, LAYOUTS):
        given, how = settings(mode, layout=layout), f"{mode}-{layout}"
        x = in_layout(image([1, 2, 3, 4]), layout)
        for count in (2, 19):
            grid = grid_of([[0.3125, -0.1875]] * count)
            yield derived(f"grad-x/{count}-points-on-one-pixel-{how}", ["grad-x"], x, grid, given)
        x, grid = in_layout(image([3, 2, 2, 3]), layout), grid_of(inside(2, 6), batch=3)
        yield derived(f"outputs/batches-and-channels-{how}", ["outputs"], x, grid, given)
    for mode in MODES:
        given, grid = settings(mode), grid_of(inside(2, 3))
        x, one = image([1, 1, 6, 7]), grid_of([[-0.4375, 0.3125]])
        yield derived(f"grad-x/control-one-point-{mode}", ["grad-x"], x, one, given)
        x, some = image([1, 2, 3, 4]), Tensor("float32", [1, 2, 3, 1], [0, 0, 5, 0, -3, 0])
        yield derived(f"grad-grid/zeros-in-grad-output-{mode}", ["grad-grid"], x, grid, given, some)
        flat, rules = Tensor("float32", [1, 1, 3, 4], [9] * 12), ["grad-grid", "position", "cubic"]
        name = f"grad-grid/control-constant-image-{mode}"
        yield derived(name, rules, flat, grid, settings(mode, "reflection"))
    for (mode, padding, align), extent in itertools.product(COMBINATIONS, (1, 2)):
        if mode != "nearest":
            x, grid = image([1, 1, 3, extent]), along(1, 2, [0.4375, -0.8125, 1.3125, -4.625])
            name = f"grad-grid/extent-{extent}-{mode}-{padding}-align{align}"
            yield derived(name, ["grad-grid"], x, grid, settings(mode, padding, align))
    x, grid = image([1, 2, 3, 4]), grid_of(inside(2, 4))
    first = derived("state/first", [], x, grid, {})
    yield after(first, derived("state/same-call-again", ["grad-x"], x, grid, {}))
    yield after(first, derived("state/other-mode", ["grad-grid"], x, grid, settings("nearest")))


@topic("grid_sample_backward-edges", "Kinks, mirrors and ties.")
def edges() -> Iterator[Json]:
    # A case has one kink, since an implementation may take another side at each.
    places = {"centre": (0.25, 0.5), "first": (-0.75, -1), "last": (0.75, 1), "beyond": (1.25, 1.5)}
    for (place, at), padding, align in itertools.product(places.items(), PADDINGS, (0, 1)):
        x, grid = image([1, 1, 3, 4 + align]), along(1, 2, [at[align], 0.3125])
        name = f"kink/{place}-{padding}-align{align}"
        yield derived(name, ["grad-grid"], x, grid, settings("linear", padding, align))
    x = image([1, 1, 3, 4])
    for padding in PADDINGS:
        grid = along(1, 2, [0.25 + step for step in (-(2**-10), 2**-10)])
        yield derived(
            f"kink/control-beside-{padding}", ["kink"], x, grid, settings("linear", padding)
        )
        grid, given = along(1, 2, [-0.25, 0.25]), settings("cubic", padding)
        yield derived(f"kink/control-cubic-is-smooth-{padding}", ["kink"], x, grid, given)

    laps = [sign * (lap + 0.3125) for lap in (1, 2, 3, 4, 5, 40) for sign in (-1, 1)]
    for mode, align in itertools.product(MODES, (0, 1)):
        name, given = f"reflection/many-{mode}-align{align}", settings(mode, "reflection", align)
        yield derived(name, ["reflection"], image([1, 1, 2, 5]), along(1, 2, laps), given)

    rule, row = "nearest-ties", image([1, 1, 1, 4])
    for axis, x in enumerate([image([1, 1, 4, 2]), image([1, 1, 2, 4])]):
        ties, given = [-1, -0.5, 0, 0.5, 1], settings("nearest")
        yield derived(f"{rule}/axis-{axis}", [rule], x, along(axis, 2, ties), given)
        beside = along(axis, 2, [g + 2**-10 for g in ties])
        yield derived(f"{rule}/control-axis-{axis}", [rule], x, beside, given)
    for rule, given, outside, within in (
        ("nearest-reflection-tie", settings("nearest", "reflection"), [-1.5, 1.5], [-0.5, 0.5]),
        ("cubic-border", settings("cubic", "border"), [-1.125, 1.1875], [-0.6875, 0.5625]),
    ):
        yield derived(f"{rule}/outside", [rule], row, along(1, 2, outside, others=0), given)
        yield derived(f"{rule}/control-inside", [rule], row, along(1, 2, within, others=0), given)


@topic("grid_sample_backward-far", 'Far and non-finite values. A "nan" is free.')
def far() -> Iterator[Json]:
    rule = "far-coordinates"
    distances = {"float32": [2.0**16, 2.0**30, 2.0**31, 2.0**63, 1e37], "float64": [2.0**31, 1e300]}
    # Under reflection, rounding leaves open where such a point lands.
    for (dtype, sizes), mode, padding in itertools.product(distances.items(), MODES, PADDINGS[:2]):
        grid = grid_of([[sign * g, 0.0625] for g in sizes for sign in (-1, 1)], dtype)
        x, name = image([1, 1, 4, 4], dtype), f"{rule}/{dtype}-{mode}-{padding}"
        yield derived(name, [rule], x, grid, settings(mode, padding))

    rule, odd = "non-finite", {"nan": math.nan, "inf": math.inf, "minus-inf": -math.inf}
    for (what, g), mode, padding in itertools.product(odd.items(), MODES, PADDINGS):
        # The other batch entries, and the other point's grad_grid, must come out right.
        points = [*inside(2, 3), [g, 0.0625], *inside(2, 2)]
        x, name = image([3, 1, 2, 3]), f"{rule}/{what}-coordinate-{mode}-{padding}"
        yield derived(name, [rule], x, grid_of(points, batch=3), settings(mode, padding))
    grid = along(1, 2, [-0.8125, 0.3125, 0.8125])
    for mode in MODES:
        x, given = image([1, 2, 2, 8]), settings(mode)
        values = [math.nan, *upstream_of([5]).values()]
        upstream = Tensor("float32", [1, 2, 3, 1], values)
        yield derived(f"{rule}/nan-in-grad-output-{mode}", [rule], x, grid, given, upstream)
        if mode != "nearest":
            spoilt = Tensor("float32", x.shape, [math.inf, *x.values()[1:]])
            yield derived(f"{rule}/inf-pixel-{mode}", [rule], spoilt, grid, given)
        yield derived(f"{rule}/control-finite-{mode}", [rule], x, grid, given)
