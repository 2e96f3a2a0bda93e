"""Cases of from_dlpack."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from . import dtypes
from .cases import Json, any_of, case, error, label, topic, values
from .dtypes import Value
from .tensors import Random, Tensor, arrangements, dense_strides, image, replaced

CAPSULES = ("versioned", "legacy")


def imported(name: str, rule: str, tensor: Tensor, refusable: bool, **attributes: object) -> Json:
    outcomes = [values(tensor.shape, tensor.values(), tensor.dtype)]
    if refusable:
        outcomes.append(error("any"))
    links = ["empty-import"] if 0 in tensor.shape else []
    inputs = {"tensor": tensor.json()}
    return case("from_dlpack", name, [rule], inputs, any_of(outcomes), attributes, links=links)


def extremes(dtype: str) -> list[Value]:
    """Values that a detour through another type would change."""
    if dtype == "bool":
        return [True, False, False, True, True]
    if dtype in dtypes.INTEGERS:
        low, high = dtypes.limits(dtype)
        return [low, low + 1, 1, high - 1, high]
    if dtype in dtypes.COMPLEX:
        parts = [part.real for part in extremes(dtypes.COMPLEX[dtype])]
        return [complex(real, imag) for real, imag in zip(parts, reversed(parts))]
    bits, lowest = dtypes.FLOATS[dtype]
    tiniest, after_one = math.ldexp(1, lowest - bits + 1), 1 + math.ldexp(1, 1 - bits)
    return [-0.0, tiniest, after_one, -dtypes.largest(dtype), math.inf, -math.inf, math.nan]


@topic("from_dlpack-dense", "Contiguous tensors, capsules and deleters.")
def dense() -> Iterator[Json]:
    for dtype in dtypes.ALL:
        yield imported(f"dtype/{dtype}", "contiguous", image([2, 3], dtype), False)
        data = extremes(dtype)
        tensor = Tensor(dtype, [len(data)], data)
        yield imported(f"dtype/{dtype}-extremes", "contiguous", tensor, False)
    for shape in ([], [1], [7], [2, 3, 4], [2, 1, 3, 1, 2], [2, 1, 2, 1, 2, 1, 2, 1, 2]):
        yield imported(f"contiguous/{label(shape)}", "contiguous", image(shape), False)
    for count in (9, 17, 65, 257):
        tensor = Tensor("uint8", [count], Random(count))
        yield imported(f"contiguous/{count}-bytes", "contiguous", tensor, False)
    for shape, strides in (([1, 4], [1, 1]), ([4, 1], [1, 9]), ([2, 1, 3], [3, 0, 1])):
        tensor = image(shape).laid_out(strides)
        yield imported(f"contiguous/unit-axis-{label(shape)}", "contiguous", tensor, False)
    yield imported("contiguous/control-gaps", "contiguous", image([3]).laid_out([2]), True)

    for capsule in CAPSULES:
        for shape in ([], [5], [2, 3, 2], [2, 0]):
            tensor = replace(image(shape), null_strides=True)
            name = f"null-strides/{label(shape)}-{capsule}"
            yield imported(name, "null-strides", tensor, False, capsule=capsule)
        tensor = image([2, 3]).laid_out([3, 1])
        name = f"null-strides/control-given-{capsule}"
        yield imported(name, "null-strides", tensor, False, capsule=capsule)
        for what, tensor in {"dense": image([3]), "empty": image([0])}.items():
            name = f"{what}-{capsule}"
            yield imported(f"capsule/{name}", "capsule", tensor, False, capsule=capsule)
            yield imported(
                f"deleter/null-{name}", "deleter", tensor, False, capsule=capsule, deleter=False
            )
        for what, step in {"accepted": 1, "refusable": 2}.items():
            name, tensor = f"deleter/control-{what}-{capsule}", image([3]).laid_out([step])
            yield imported(name, "deleter", tensor, step != 1, capsule=capsule, deleter=True)
    yield imported("capsule/control-omitted", "capsule", image([3]), False)


@topic("from_dlpack-empty", "Empty tensors are accepted, whatever their strides.")
def empty() -> Iterator[Json]:
    for rank in range(1, 5):
        full = [2, 3, 2, 4][:rank]
        for axis in range(rank):
            shape = replaced(full, axis, 0)
            patterns = {
                "dense": None,
                "zero": [0] * rank,
                "unchanged": dense_strides(full),
                "arbitrary": [7, 3, 50, 2][:rank],
            }
            for kind, strides in patterns.items():
                tensor = Tensor("float32", shape, [], strides)
                yield imported(f"empty/{label(shape)}-{kind}-strides", "empty", tensor, False)
        tensor = image(full).laid_out([0] * rank)
        yield imported(f"empty/control-{label(full)}-zero-strides", "empty", tensor, True)
    for dtype in ("bool", "int64", "float16"):
        tensor = Tensor(dtype, [0, 3], [], [0, 0])
        yield imported(f"empty/legacy-{dtype}", "empty", tensor, False, capsule="legacy")


@topic("from_dlpack-strided", "Strides and offsets: honoured, or refused.")
def strided() -> Iterator[Json]:
    for shape, dtype in (([3, 4], "float32"), ([2, 3, 2], "uint8"), ([2, 2, 2, 3], "float64")):
        tensor = image(shape, dtype)
        for kind, strides in arrangements(shape).items():
            name = f"strided/{label(shape)}-{kind}"
            yield imported(name, "strided", tensor.laid_out(strides), True)
        tensor = tensor.laid_out(dense_strides(shape))
        yield imported(f"strided/control-{label(shape)}", "strided", tensor, False)
    for dtype in ("uint8", "float16", "float32", "int64", "complex128"):
        for skip in (0, 1, 3, 16):
            name = f"byte-offset/{dtype}-by-{skip}" if skip else f"byte-offset/control-{dtype}"
            yield imported(name, "byte-offset", image([4], dtype).laid_out([1], skip), skip != 0)
    yield imported("byte-offset/scalar", "byte-offset", image([]).laid_out([], 2), True)
    yield imported("byte-offset/with-gaps", "byte-offset", image([2, 2]).laid_out([5, 2], 3), True)
    tensor = replace(image([2, 2]).laid_out([2, 1], 3), strides=None, null_strides=True)
    yield imported("byte-offset/null-strides", "byte-offset", tensor, True, capsule="legacy")
