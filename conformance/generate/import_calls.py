"""Cases of from_dlpack about the call: its keywords, the producer's answer, devices and tables."""

from __future__ import annotations

from collections.abc import Iterator

from .cases import Json, label, topic
from .imports import CAPSULES, imported
from .tensors import image

GPUS = {"cuda": 2, "pinned": 3, "rocm": 10, "rocm-pinned": 11, "managed": 13}


@topic("from_dlpack-calls", "What a consumer passes, and what it makes of the answer.")
def calls() -> Iterator[Json]:
    tensor, empty = image([2, 3]), image([2, 0])
    for name, device in GPUS.items():
        yield imported(f"stream/{name}", "stream", empty, True, device_type=device)
    yield imported("stream/cuda-to-cpu", "stream", empty, True, device_type=2, device=True)
    yield imported("stream/control-cpu", "stream", tensor, False)
    yield imported("arguments/all", "arguments", tensor, False, copy=True, device=True)
    yield imported("arguments/control-none", "arguments", tensor, False)

    for capsule in CAPSULES:
        yield imported(f"copy/true-{capsule}", "copy", tensor, False, copy=True, capsule=capsule)
        yield imported(f"copy/false-{capsule}", "copy", tensor, True, copy=False, capsule=capsule)
    yield imported("copy/true-old-producer", "copy", tensor, True, copy=True, producer="old")
    yield imported("copy/false-gaps", "copy", image([3]).laid_out([2]), True, copy=False)
    yield imported("copy/true-empty", "copy", empty, False, copy=True)
    yield imported("copy/control-omitted", "copy", tensor, False)

    yield imported("device/own", "device", tensor, False, device=True)
    for name in ("cuda", "rocm"):
        yield imported(
            f"device/{name}-1", "device", empty, True, device_type=GPUS[name], device_id=1
        )
    yield imported("device/unknown-3", "device", tensor, True, device_type=9, device_id=3)
    yield imported("device/control-omitted", "device", tensor, False)

    yield imported("error/refused", "error", tensor, True, producer="refuses")
    yield imported("error/table", "error", tensor, True, producer="refuses", table="offered")
    yield imported("error/control-given", "error", tensor, False, ownership=True)
    yield imported("old-producer/dense", "old-producer", tensor, True, producer="old")
    yield imported("old-producer/control-legacy", "old-producer", tensor, False, capsule="legacy")
    yield imported("alignment/three-bytes", "alignment", image([3], "uint8"), False)
    yield imported("alignment/control-256-bytes", "alignment", image([64]), False)
    yield imported("optional/copy-and-table", "optional", tensor, False, copy=True, table="offered")
    yield imported("optional/control-plain", "optional", tensor, False)


@topic("from_dlpack-tables", "The producer's C exchange table, and the consumer's own.")
def tables() -> Iterator[Json]:
    for table in ("offered", "minimal", "newer", "own"):
        for shape in ([], [2, 3], [2, 0]):
            name = f"table/{table}-{label(shape)}"
            yield imported(name, "table", image(shape), table == "newer", table=table)
    for table in ("offered", "own"):
        view = image([2, 3]).laid_out([1, 2], 1)
        yield imported(f"table/{table}-strided", "table", view, True, table=table)
        tensor = image([2, 3])
        yield imported(
            f"table/{table}-no-deleter", "table", tensor, False, table=table, deleter=False
        )
        yield imported(
            f"table/{table}-read-only", "table", tensor, True, table=table, read_only=True
        )
        yield imported(
            f"table/{table}-unknown-code", "table", tensor, True, table=table, type_code=100
        )
    yield imported("table/control-none", "table", image([2, 3]), False, ownership=True)
