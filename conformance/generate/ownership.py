"""Cases of from_dlpack about ownership, versions, flags and odd descriptors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .cases import Json, error, topic
from .imports import CAPSULES, imported
from .tensors import image

FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
#: The code, bits and lanes of each, and the dtype of the tensor behind it.
ODD_TYPES = {
    **{f"float8-{name}": (7 + i, 8, 1, "uint8") for i, name in enumerate(FLOAT8)},
    "int4": (0, 4, 1, "uint8"),
    "uint1": (1, 1, 1, "uint8"),
    "float6": (15, 6, 1, "uint8"),
    "float4": (17, 4, 1, "uint8"),
    "two-lanes-of-float4": (17, 4, 2, "uint16"),
    "two-lanes-of-float32": (2, 32, 2, "int64"),
    "four-lanes-of-int8": (0, 8, 4, "float32"),
    "no-lanes": (2, 32, 0, "float32"),
    "unknown-code": (100, 32, 1, "float32"),
    "last-code": (255, 8, 1, "uint8"),
    "opaque-handle": (3, 64, 1, "int64"),
    "int24": (0, 24, 1, "float32"),
    "bool32": (6, 32, 1, "float32"),
    "no-bits": (2, 0, 1, "float32"),
}


@topic("from_dlpack-ownership", "Renaming the capsule and running the deleter.")
def lifetimes() -> Iterator[Json]:
    tensors = {
        "dense": image([2, 3]),
        "vector": image([3]),
        "scalar": image([]),
        "empty": image([2, 0]),
        "volume": image([2, 1, 2]),
        "refusable": image([3]).laid_out([2]),
    }
    for rule in ("rename", "release", "after-release"):
        for capsule in CAPSULES:
            for what, tensor in tensors.items():
                name, refusable = f"{rule}/{what}-{capsule}", what == "refusable"
                yield imported(name, rule, tensor, refusable, capsule=capsule, ownership=True)
        name = f"{rule}/control-no-deleter"
        yield imported(name, rule, image([3]), False, deleter=False, ownership=True)
    for capsule in CAPSULES:
        name = f"null-shape/{capsule}"
        yield imported(name, "null-shape", image([]), False, capsule=capsule, null_shape=True)
    yield imported("null-shape/control-given", "null-shape", image([]), False, ownership=True)


@topic("from_dlpack-versions", "Other versions, and each flag.")
def versions() -> Iterator[Json]:
    for version in ("1.0", "1.1", "1.2", "1.3", "1.4", "1.99"):
        yield imported(
            f"version/control-{version}", "version", image([2, 3]), False, version=version
        )
    tensor = replace(image([2, 3]), null_strides=True)
    yield imported("version/control-1.0-null-strides", "version", tensor, False, version="1.0")
    for version in ("2.0", "3.1", "257.0"):
        one = imported(f"version/{version}", "version", image([2, 3]), False, version=version)
        yield {**one, "expect": error("any")}
    for what, tensor in {"dense": image([2, 3]), "empty": image([0])}.items():
        yield imported(f"copied/{what}", "copied", tensor, False, copied=True)
        yield imported(f"read-only/{what}", "read-only", tensor, True, read_only=True)
    yield imported("read-only/copied", "read-only", image([3]), True, read_only=True, copied=True)
    for rule in ("copied", "read-only"):
        yield imported(f"{rule}/control-no-flag", rule, image([3]), False, version="1.3")


@topic("from_dlpack-odd", "Refused, or held as given.")
def odd_descriptors() -> Iterator[Json]:
    def odd(name: str, dtype: str = "float32", **attributes: object) -> Json:
        return imported(f"odd/{name}", "odd-descriptor", image([2, 4], dtype), True, **attributes)

    for name, (code, bits, lanes, dtype) in ODD_TYPES.items():
        yield odd(name, dtype, type_code=code, type_bits=bits, type_lanes=lanes)
    yield odd("padded-float4", "uint8", type_code=17, type_bits=4, padded=True)
    for device in (0, 9, 99, 257):
        yield odd(f"device-{device}", device_type=device)
    extents = {
        "minus-one": -1,
        "lowest": -(1 << 63),
        "count-wraps-to-0": 1 << 61,
        "count-wraps-to-8": (1 << 61) + 1,
        "highest": (1 << 63) - 1,
    }
    for name, extent in extents.items():
        yield odd(f"extent-{name}", outer_extent=extent)
    for name, (extent, stride) in {
        "wraps-to-0": ((1 << 50) + 1, 1 << 12),
        "turns-negative": ((1 << 50) + 1, 1 << 11),
    }.items():
        yield odd(f"span-{name}", outer_extent=extent, outer_stride=stride)
    for name, code in {"float6-e2m3": 15, "float6-e3m2": 16, "float4": 17}.items():
        right = 4 if name == "float4" else 6
        for bits in (4, 6, 8, 16):
            what = f"sub-byte-bits/{'control-' * (bits == right)}{name}-in-{bits}"
            tensor = image([2, 4], "uint16" if bits > 8 else "uint8")
            one = imported(what, "sub-byte-bits", tensor, True, type_code=code, type_bits=bits)
            yield one if bits == right else {**one, "expect": error("any")}
    yield imported("odd/control-usual", "odd-descriptor", image([2, 4]), False, ownership=True)
