"""Cases of is_contiguous. Each answer is stated here, not computed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .cases import Json, after, any_of, case, error, label, topic
from .tensors import Shape, arrangements, dense_strides, replaced

SUB_BYTE_AND_FLOAT8 = ("int4", "uint4", "float4_e2m1fn", "float8_e4m3fn", "float8_e5m2")


def asked(
    name: str,
    rule: str,
    shape: Shape,
    strides: Shape | None,
    answer: bool | Json,
    links: Sequence[str] = (),
    **fields: object,
) -> Json:
    tensor: Json = {"dtype": "float32", "shape": shape, "strides": strides, **fields}
    expect: Json = {"result": answer} if isinstance(answer, bool) else answer
    return case("is_contiguous", name, [rule], {"tensor": tensor}, expect, links=links)


@topic("is_contiguous-empty", "An extent of 0 makes a tensor contiguous.")
def empty() -> Iterator[Json]:
    links = ("empty-import", "empty-contiguity")
    for rank in range(1, 6):
        full = [3, 2, 5, 4, 2][:rank]
        patterns = {
            "zero": [0] * rank,
            "unchanged": dense_strides(full),
            "arbitrary": [7, -3, 1 << 40, 11, 2][:rank],
        }
        for kind, strides in patterns.items():
            for axis in range(rank):
                shape = replaced(full, axis, 0)
                name = f"empty/{label(shape)}-{kind}-strides"
                yield asked(name, "empty", shape, strides, True, links)
            name = f"empty/control-{label(full)}-{kind}-strides"
            yield asked(name, "empty", full, strides, kind == "unchanged")
    yield asked("empty/two-zeros", "empty", [0, 3, 0, 2], [5, 5, 5, 5], True)
    yield asked("empty/between-unit-axes", "empty", [1, 0, 1], [9, 9, 9], True)
    yield asked("empty/beside-huge-extent", "empty", [0, 1 << 61], [1, 3], True)


@topic("is_contiguous-strides", "Scalars, NULL strides, unit axes and gaps.")
def strides() -> Iterator[Json]:
    yield asked("scalar/no-strides", "scalar", [], [], True)
    yield asked("scalar/null-strides", "scalar", [], None, True)
    yield asked("scalar/control-two-elements-apart", "scalar", [2], [2], False)
    for shape in ([4], [2, 3], [2, 0, 3], [1, 1], [2, 3, 4, 5], [3, 1 << 31, 1 << 20]):
        yield asked(f"null-strides/{label(shape)}", "null-strides", shape, None, True)
    yield asked("null-strides/control-zeros-are-not-null", "null-strides", [2, 3], [0, 0], False)

    for axis in range(3):
        shape = [3, 4]
        shape.insert(axis, 1)
        wider = [2 if extent == 1 else extent for extent in shape]
        for kind, odd in {"zero": 0, "negative": -5, "odd": 7, "huge": 1 << 62}.items():
            given, widened = dense_strides(shape), dense_strides(wider)
            given[axis] = widened[axis] = odd
            yield asked(f"unit-axis/{label(shape)}-{kind}", "unit-axis", shape, given, True)
            name = f"unit-axis/control-{label(wider)}-{kind}"
            yield asked(name, "unit-axis", wider, widened, False)
    yield asked("unit-axis/all-axes", "unit-axis", [1, 1, 1], [-1, 0, 99], True)
    yield asked("unit-axis/channels-last", "unit-axis", [2, 1, 3, 4], [12, 1, 4, 1], True)
    yield asked("unit-axis/control-fault-beyond-it", "unit-axis", [3, 1, 4], [5, 5, 1], False)

    for shape in ([5], [2, 3], [3, 3], [2, 3, 4], [2, 3, 4, 5], [2] * 9, [2] * 32):
        name = f"rank-{len(shape)}" if len(shape) > 4 else label(shape)
        dense = dense_strides(shape)
        yield asked(f"strides/control-{name}", "strides", shape, dense, True)
        for axis in sorted({0, len(shape) // 2, len(shape) - 1}):
            off = replaced(dense, axis, dense[axis] + 1)
            yield asked(f"strides/{name}-axis-{axis}-off-by-one", "strides", shape, off, False)
    for shape in ([3, 3], [2, 3, 4]):
        for kind, given in arrangements(shape).items():
            yield asked(f"strides/{label(shape)}-{kind}", "strides", shape, given, False)
    yield asked("strides/in-bytes", "strides", [2, 3], [12, 4], False)

    first = asked("state/control", "strides", [4, 6], [6, 1], True)
    yield after(first, asked("state/same-shape-transposed", "strides", [4, 6], [1, 4], False))


@topic("is_contiguous-sizes", "64-bit sizes, and the fields that play no part.")
def sizes() -> Iterator[Json]:
    planes = {
        "past-int16": [129, 257],
        "at-int32": [1 << 15, 1 << 16],
        "past-uint32": [65537, 65539],
        "past-double": [(1 << 27) + 1, (1 << 27) + 3],
        "near-int64": [(1 << 31) - 1, (1 << 31) - 1],
    }
    for kind, plane in planes.items():
        shape = [2, *plane]
        outer, *inner = dense_strides(shape)
        yield asked(f"size/control-{kind}", "strides", shape, [outer, *inner], True)
        yield asked(f"size/{kind}-off-by-one", "strides", shape, [outer + 1, *inner], False)
        if outer >= 1 << 32:
            yield asked(f"size/{kind}-wrapped", "strides", shape, [outer % 2**32, *inner], False)
    yield asked("size/stride-right-in-low-bits", "strides", [2, 3], [3 + (1 << 32), 1], False)
    yield asked("size/lowest-stride", "strides", [2], [-(1 << 63)], False)

    def whatever(error_class: str) -> Json:
        return any_of([{"result": True}, {"result": False}, error(error_class)])

    rule = "invalid-extents"
    yield asked("invalid/negative", rule, [-1], [1], whatever("shape"))
    yield asked("invalid/two-negatives", rule, [-2, -3], [-3, 1], whatever("shape"))
    yield asked("invalid/negative-null-strides", rule, [2, -3], None, whatever("shape"))
    yield asked("invalid/count-just-past", rule, [2, 1 << 62], [1 << 62, 1], whatever("overflow"))
    yield asked("invalid/count-wraps-to-0", rule, [1 << 32] * 2, [1, 1], whatever("overflow"))
    yield asked("invalid/control-largest-count", rule, [(1 << 63) - 1], [1], True, dtype="uint8")

    fields: dict[str, Json] = {
        **{name: {"dtype": name} for name in ("bool", "int8", "bfloat16", "complex128")},
        **{name: {"dtype": name} for name in SUB_BYTE_AND_FLOAT8},
        "four-lanes": {"lanes": 4},
        "two-lanes-of-int4": {"dtype": "int4", "lanes": 2},
        "cuda": {"device": "cuda"},
        "byte-offset": {"byte_offset": 12},
    }
    for kind, extra in fields.items():
        rule = "other-fields"
        yield asked(f"other-fields/{kind}", rule, [2, 4], [4, 1], True, (), **extra)
        yield asked(f"other-fields/control-{kind}", rule, [2, 4], [8, 2], False, (), **extra)
