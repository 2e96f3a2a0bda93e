"""Cases of to_dlpack."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from . import dtypes
from .cases import Json, any_of, case, error, label, topic, values
from .imports import extremes
from .tensors import Tensor, arrangements, image

SOURCES = ("own", "wrapped")
#: None leaves the keyword out.
KINDS = {"versioned": "1.3", "legacy": None}


def exported(
    name: str,
    rule: str,
    tensor: Tensor,
    refusable: bool = False,
    max_version: str | None = "1.3",
    **attributes: object,
) -> Json:
    outcomes = [values(tensor.shape, tensor.values(), tensor.dtype)]
    if "table" in attributes:
        max_version = None
    elif not max_version or max_version.startswith("0."):
        refusable = True
    if refusable:
        outcomes.append(error("any"))
    if max_version:
        attributes = {"max_version": max_version, **attributes}
    return case("to_dlpack", name, [rule], {"tensor": tensor.json()}, any_of(outcomes), attributes)


@topic("to_dlpack-arrays", "Each dtype, shape and kind of view is exported.")
def arrays() -> Iterator[Json]:
    for dtype in dtypes.ALL:
        data = extremes(dtype)
        yield exported(f"dtype/{dtype}", "values", Tensor(dtype, [len(data)], data))
    for dtype in ("float32", "float64", "complex64"):
        yield exported(f"lazy/{dtype}", "values", image([2, 3], dtype), True, source="lazy")
    yield exported("lazy/control-own", "values", image([2, 3], "complex64"))
    for source, shape in itertools.product(
        SOURCES, ([], [1], [2, 3, 4], [2, 1, 3], [0], [2, 0, 3])
    ):
        yield exported(
            f"contiguous/{source}-{label(shape)}", "contiguous", image(shape), source=source
        )
    gapped = image([3]).laid_out([2])
    yield exported("contiguous/control-gaps", "contiguous", gapped, True, source="wrapped")

    tensor = image([2, 3, 2])
    for kind, strides in arrangements(tensor.shape).items():
        yield exported(
            f"strided/{kind}", "strided", tensor.laid_out(strides), True, source="wrapped"
        )
    for dtype in ("uint8", "float32", "complex128"):
        view = image([4], dtype).laid_out([1], 3)
        yield exported(f"strided/offset-{dtype}", "strided", view, True, source="wrapped")
    yield exported("strided/control-dense", "strided", tensor, source="wrapped")

    for newest in ("1.2", "1.3"):
        yield exported(f"null-strides/{newest}", "null-strides", tensor, max_version=newest)
    yield exported("null-strides/control-scalar", "null-strides", image([]))
    yield exported("pointer/empty", "pointer", image([0, 2]))
    yield exported("pointer/three-bytes", "pointer", image([3], "uint8"), source="wrapped")
    yield exported("pointer/control-256-bytes", "pointer", image([64]), source="wrapped")
    for kind, version in KINDS.items():
        name = f"read-only/{kind}"
        yield exported(name, "read-only", tensor, True, version, source="wrapped", read_only=True)
    yield exported("read-only/control-writable", "read-only", tensor, source="wrapped")


@topic("to_dlpack-requests", "max_version, copy and dl_device.")
def requests() -> Iterator[Json]:
    tensor = image([2, 3])
    for newest in ("1.0", "1.1", "1.99", "2.0"):
        yield exported(f"capsule/{newest}", "capsule", tensor, max_version=newest)
    yield exported("capsule/control-none", "capsule", tensor, max_version=None)
    yield exported("keywords/no-max-version", "keywords", tensor, max_version=None)
    yield exported("keywords/0.8", "keywords", tensor, max_version="0.8")
    yield exported("keywords/control-1.0", "keywords", tensor, max_version="1.0")
    for source, (kind, version) in itertools.product(SOURCES, KINDS.items()):
        for copy in (True, False):
            name = f"copy/{str(copy).lower()}-{source}-{kind}"
            yield exported(name, "copy", tensor, True, version, source=source, copy=copy)
    yield exported("copy/true-empty", "copy", image([0]), True, copy=True)
    yield exported("copy/control-omitted", "copy", tensor, source="wrapped")
    for name, device in {"cpu": "cpu", "cuda": "cuda", "unknown": "99,0"}.items():
        yield exported(f"device/{name}", "device", tensor, True, dl_device=device)
    yield exported("device/control-omitted", "device", tensor)


@topic("to_dlpack-keywords", "stream, None for each keyword, unasked copies and refusals.")
def keywords() -> Iterator[Json]:
    tensor = image([2, 3])
    for stream in ("none", "default", "per-thread", "own"):
        yield exported(f"stream/{stream}", "stream", tensor, stream=stream)
        yield exported(f"stream/{stream}-vector", "stream", image([5]), stream=stream)
        yield exported(f"stream/{stream}-copy", "stream", tensor, True, stream=stream, copy=True)
    yield exported("stream/legacy", "stream", tensor, max_version=None, stream="none")
    yield exported("stream/to-cpu", "stream", image([5]), True, stream="none", dl_device="cpu")
    yield exported("stream/control-omitted", "stream", image([5]))
    for kind, version in KINDS.items():
        yield exported(f"none/{kind}", "none", tensor, False, version, explicit_none=True)
    yield exported("none/beside-copy", "none", tensor, True, explicit_none=True, copy=True)
    yield exported("none/control-omitted", "none", tensor)
    for source in SOURCES:
        yield exported(f"reuse/{source}", "reuse", tensor, source=source)
    yield exported("reuse/control-forbidden", "reuse", tensor, True, copy=False)
    yield exported("keywords/other-stream", "keywords", tensor, max_version=None, stream="own")

    for name, device in {"cuda": "cuda", "second-gpu": "2,1", "unknown": "99,0"}.items():
        yield exported(f"refusal/{name}", "refusal", tensor, True, dl_device=device)
    yield exported("refusal/move", "refusal", tensor, True, dl_device="cuda", copy=False)
    yield exported("refusal/gaps", "refusal", image([3]).laid_out([2]), True, source="wrapped")
    yield exported(
        "refusal/read-only", "refusal", tensor, True, None, source="wrapped", read_only=True
    )
    yield exported("refusal/control-plain", "refusal", tensor)


@topic("to_dlpack-tables", "The array's C exchange table, in place of __dlpack__.")
def tables() -> Iterator[Json]:
    for table in ("managed", "view", "allocator"):
        for shape in ([], [2, 3], [2, 1, 3], [2, 0]):
            yield exported(f"table/{table}-{label(shape)}", "table", image(shape), table=table)
        yield exported(f"table/{table}-bool", "table", image([3], "bool"), table=table)
        yield exported(f"table/{table}-thread", "table", image([3]), table=table, other_thread=True)
    for table in ("managed", "view"):
        view = image([2, 3]).laid_out([1, 2], 1)
        yield exported(f"table/{table}-strided", "table", view, True, table=table, source="wrapped")
        for dtype in ("float32", "complex64"):
            name, tensor = f"table/{table}-lazy-{dtype}", image([2, 3], dtype)
            yield exported(name, "table", tensor, True, table=table, source="lazy")
    tensor = image([2, 3])
    yield exported("table/stream", "table", tensor, table="managed", stream="none")
    for name, device in {"cuda": "cuda", "unknown": "99,0"}.items():
        yield exported(
            f"table/allocator-{name}", "table", tensor, True, table="allocator", dl_device=device
        )
    yield exported("table/control-none", "table", tensor)


@topic("to_dlpack-lifetimes", "An export lasts until its deleter runs.")
def lifetimes() -> Iterator[Json]:
    for source, (kind, version) in itertools.product(SOURCES, KINDS.items()):
        for shape in ([3], [2, 3, 4], [70, 3]):
            tensor, what = image(shape), f"{source}-{kind}-{label(shape)}"
            yield exported(f"lifetime/{what}", "lifetime", tensor, False, version, source=source)
        tensor, what = image([2, 3]), f"{source}-{kind}"
        for name, rule, attributes in (
            (f"lifetime/control-borrows-{what}", "lifetime", {"consumer": "borrows"}),
            (f"release/drops-{what}", "release", {"consumer": "drops"}),
            (f"release/control-consumed-{what}", "release", {}),
            (f"thread/other-{what}", "thread", {"other_thread": True}),
            (f"thread/borrows-{what}", "thread", {"other_thread": True, "consumer": "borrows"}),
        ):
            yield exported(name, rule, tensor, False, version, source=source, **attributes)
    yield exported("thread/control-same", "thread", image([2, 3]))
