"""Cases of is_contiguous_as. Each answer is stated here, not computed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from .cases import Json, after, any_of, case, error, label, topic
from .tensors import Shape, dense_strides, replaced

EITHER: list[Json] = [{"result": True}, {"result": False}]


def asked(
    name: str,
    rule: str,
    order: str,
    shape: Shape,
    strides: Shape | None,
    answer: bool | Json,
    **fields: object,
) -> Json:
    tensor: Json = {"dtype": "float32", "shape": shape, "strides": strides, **fields}
    expect: Json = {"result": answer} if isinstance(answer, bool) else answer
    return case("is_contiguous_as", name, [rule], {"tensor": tensor}, expect, {"order": order})


def packed(shape: Shape, axes: Sequence[int]) -> list[int]:
    """The strides of dense memory with `axes` from the outermost to the innermost."""
    strides = dict(zip(axes, dense_strides([shape[axis] for axis in axes])))
    return [strides[axis] for axis in range(len(shape))]


def axes_for(order: str, rank: int) -> list[int]:
    if order == "channels_last":
        return [0, *range(2, rank), 1]
    return list(reversed(range(rank))) if order == "column_major" else [*range(1, rank), 0]


SHAPES = {
    "column_major": [[2, 3], [3, 3], [2, 3, 4], [2, 3, 4, 5], [2] * 9],
    "channels_last": [[2, 3, 4, 5], [3, 3, 3, 3], [2, 3, 4, 5, 6]],
    "any": [[2, 3], [2, 3, 4], [2, 2, 2, 2]],
}


def near_misses(strides: Shape) -> dict[str, list[int]]:
    outermost, innermost = strides.index(max(strides)), strides.index(1)

    return {
        "gap": replaced(strides, outermost, max(strides) + 1),
        "overlap": replaced(strides, outermost, max(strides) - 1),
        "every-other": [2 * stride for stride in strides],
        "reversed": replaced(strides, innermost, -1),
        "broadcast": replaced(strides, innermost, 0),
        "low-bits": replaced(strides, outermost, max(strides) + (1 << 32)),
    }


@topic("is_contiguous_as-orders", "Column-major, channels-last and any order.")
def orders() -> Iterator[Json]:
    for order, shapes in SHAPES.items():
        rule = order.replace("_", "-")
        for shape in shapes:
            strides = packed(shape, axes_for(order, len(shape)))
            yield asked(f"{rule}/{label(shape)}", rule, order, shape, strides, True)
            misses = near_misses(strides)
            if order != "any":
                misses["row-major"] = dense_strides(shape)
            for kind, wrong in misses.items():
                yield asked(
                    f"{rule}/control-{label(shape)}-{kind}", rule, order, shape, wrong, False
                )
        shape = [2, 65537, 65539, 3]
        strides = packed(shape, axes_for(order, 4))
        yield asked(f"{rule}/past-uint32", rule, order, shape, strides, True)
        shape = [2, 3, 4, 5]
        strides = packed(shape, axes_for(order, 4))
        yield asked(f"{rule}/byte-offset", rule, order, shape, strides, True, byte_offset=8)
    for axes in itertools.permutations(range(4)):
        shape, name = [2, 3, 4, 5], "".join(map(str, axes))
        yield asked(f"any/axes-{name}", "any", "any", shape, packed(shape, axes), True)
    shape = [2, 3, 4, 5, 6]
    misplaced = packed(shape, [0, 2, 3, 1, 4])
    rule = "channels-last"
    yield asked(f"{rule}/control-channels-fourth", rule, "channels_last", shape, misplaced, False)
    for order in ("column_major", "any"):
        rule = order.replace("_", "-")
        yield asked(f"{rule}/scalar", rule, order, [], [], True)
        yield asked(f"{rule}/vector", rule, order, [5], [1], True)
    first = asked("state/control", "any", "any", [4, 6], [6, 1], True)
    yield after(
        first, asked("state/other-order", "column-major", "column_major", [4, 6], [6, 1], False)
    )


@topic("is_contiguous_as-edges", "Unit axes, empty tensors, NULL strides and ranks.")
def edges() -> Iterator[Json]:
    full = [3, 2, 5, 4]
    for order, axis in itertools.product(SHAPES, range(4)):
        name = order.replace("_", "-")
        right = packed(full, axes_for(order, 4))
        for kind, odd in {"zero": 0, "negative": -5, "odd": 7}.items():
            shape = replaced(full, axis, 1)
            strides = replaced(packed(shape, axes_for(order, 4)), axis, odd)
            what = f"{name}-axis-{axis}-{kind}"
            is_open = order == "channels_last" and axis == 1
            answer: bool | Json = any_of(EITHER) if is_open else True
            rule = "one-channel" if is_open else "unit-axis"
            yield asked(f"unit-axis/{what}", rule, order, shape, strides, answer)
            strides = replaced(right, axis, odd)
            yield asked(f"unit-axis/control-{what}", "unit-axis", order, full, strides, False)

        rule = "empty-channels-last" if order == "channels_last" else "empty"
        answer = any_of(EITHER) if order == "channels_last" else True
        for kind, strides in {"zero": [0] * 4, "unchanged": right, "odd": [7, 3, 50, 2]}.items():
            shape = replaced(full, axis, 0)
            yield asked(f"empty/{name}-{label(shape)}-{kind}", rule, order, shape, strides, answer)
            if axis == 0:
                yield asked(
                    f"empty/control-{name}-{kind}", rule, order, full, strides, strides == right
                )

    rule = "null-strides"
    for order, shape, is_so in (
        ("column_major", [2, 3], False),
        ("column_major", [1, 3], True),
        ("column_major", [4], True),
        ("channels_last", [2, 3, 4, 5], False),
        ("channels_last", [2, 1, 4, 5], any_of(EITHER)),
        ("channels_last", [2, 3, 1, 1], True),
        ("any", [2, 3, 4], True),
    ):
        yield asked(f"{rule}/{order}-{label(shape)}", rule, order, shape, None, is_so)
    yield asked(f"{rule}/control-zeros-are-not-null", rule, "any", [2, 3], [0, 0], False)

    rule, order = "one-channel", "channels_last"
    yield asked(f"{rule}/volume", rule, order, [2, 1, 3, 4, 5], [60, 1, 20, 5, 1], any_of(EITHER))
    yield asked(f"{rule}/control-gaps", rule, order, [2, 1, 4, 5], [21, 1, 5, 1], False)
    yield asked(f"{rule}/control-two", rule, order, [2, 2, 4, 5], [40, 1, 10, 2], True)

    rule = "other-ranks"
    for shape in ([], [3], [2, 3], [2, 3, 4], [2] * 6):
        strides = packed(
            shape, axes_for("channels_last", len(shape)) if len(shape) > 1 else range(len(shape))
        )
        anything = any_of([*EITHER, error("rank")])
        yield asked(f"{rule}/{label(shape)}", rule, "channels_last", shape, strides, anything)
    never = any_of([{"result": False}, error("rank")])
    yield asked(f"{rule}/with-gaps", rule, "channels_last", [2, 3, 4], [24, 2, 6], never)
    yield asked(f"{rule}/control-rank-4", rule, "channels_last", [2, 3, 1, 4], [12, 1, 12, 3], True)

    rule = "invalid-extents"
    for order in SHAPES:
        for kind, shape, cause in (
            ("negative", [2, -3, 1, 1], "shape"),
            ("huge", [1 << 32] * 4, "overflow"),
        ):
            anything = any_of([*EITHER, error(cause)])
            yield asked(f"invalid/{order}-{kind}", rule, order, shape, [1, 1, 1, 1], anything)
    yield asked(
        "invalid/control-largest-count", rule, "any", [(1 << 63) - 1], [1], True, dtype="uint8"
    )
