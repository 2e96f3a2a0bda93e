"""The arguments of __dlpack__: which ones are well formed, and which ones a producer refuses."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Callable
from typing import Any

import tensorvet_abi as abi

Keywords = dict[str, Any]
#: Tries an export with these keywords. Gives the type of its refusal, or None for a success.
Attempt = Callable[[Keywords], "type[Exception] | None"]

NAMES = ("stream", "max_version", "dl_device", "copy")


def is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def pair_of(value: object) -> tuple[int, int] | None:
    """A version or a device in the form that the array API gives it. None for anything else."""
    if not isinstance(value, tuple) or len(value) != 2:
        return None
    first = value[0].value if isinstance(value[0], enum.Enum) else value[0]
    return (int(first), int(value[1])) if is_integer(first) and is_integer(value[1]) else None


def allows_stream(device_type: int, stream: Any) -> bool:
    if stream is None or device_type == abi.CPU:
        return stream is None
    if device_type in (abi.CUDA, abi.CUDA_MANAGED):
        return is_integer(stream) and (stream == -1 or stream > 0)
    if device_type == abi.ROCM:
        return is_integer(stream) and (stream in (-1, 0) or stream > 2)
    return True  # The standard leaves the streams of other devices open.


def keywords_of(call: abi.Call) -> Keywords:
    request = call.request
    keywords: Keywords = dict.fromkeys(NAMES) if call.explicit_none else {}
    if call.has_max_version:
        keywords["max_version"] = tuple(request.max_version)
    if request.copy >= 0:
        keywords["copy"] = bool(request.copy)
    if call.has_device:
        keywords["dl_device"] = tuple(request.device)
    if call.stream_kind != abi.STREAM_OMITTED:
        on_gpu = call.device_type == request.device[0] == abi.CUDA
        keywords["stream"] = call.stream if on_gpu and call.stream_kind != abi.STREAM_NONE else None
    return keywords


def without(keywords: Keywords, *names: str) -> Keywords:
    return {name: value for name, value in keywords.items() if name not in names}


def explain(
    keywords: Keywords, refusal: type[Exception], attempt: Attempt, own: tuple[int, int]
) -> tuple[bytes, str, Keywords] | None:
    """Finds a keyword that has caused a refusal by its mere presence.

    Gives the event, the argument that it is about, and the keywords to ask with next. Gives None
    if the refusal is the producer's answer to what the request means. `own` is the array's device.
    """
    usual: dict[str, list[object]] = {
        "max_version": [(1, 0)],
        "dl_device": [own],
        "copy": [False, True],
    }

    def is_always_refused(name: str, kind: type[Exception]) -> bool:
        refusals = (attempt({name: value}) for value in usual[name])
        return name in keywords and all(one and issubclass(one, kind) for one in refusals)

    def matters(*names: str) -> bool:
        return attempt(without(keywords, *names)) is not refusal

    if issubclass(refusal, TypeError):
        if is_always_refused("copy", TypeError) or is_always_refused("dl_device", TypeError):
            return b"lacks-keyword", "", without(keywords, "copy", "dl_device")
        if is_always_refused("max_version", TypeError):
            return b"lacks-max-version", "", without(keywords, "max_version")
    if keywords.get("stream") is not None and matters("stream"):
        return b"lacks-stream-values", "", {**keywords, "stream": None}
    nones = [name for name in NAMES if name in keywords and keywords[name] is None]
    if nones and matters(*nones):
        rest = without(keywords, *nones)
        name = next((n for n in nones if attempt({**rest, n: None}) is refusal), nones[0])
        if name == "stream":
            return b"lacks-stream", "", without(keywords, name)
        return b"refuses-none", f"{name}=None", without(keywords, name)
    if issubclass(refusal, BufferError) or attempt({}) is refusal:
        return None
    # A consumer asks again only after a TypeError, so any other exception ends its import.
    for name in usual:
        if keywords.get(name) is not None and is_always_refused(name, refusal):
            return b"refuses-keyword", f"{refusal.__name__} for {name}", without(keywords, name)
    return None
