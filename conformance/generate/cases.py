"""Cases, expectations and the files that hold them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence

from . import dtypes
from .dtypes import Value
from .tensors import Shape

Json = dict[str, object]
Cases = Callable[[], Iterable[Json]]

#: The note and the cases of each file, by its path under conformance/.
TOPICS: dict[str, tuple[str, Cases]] = {}

UPSTREAM = {
    "empty-import": "https://github.com/microsoft/onnxruntime/issues/27450",
    "empty-contiguity": "https://github.com/apache/tvm-ffi/issues/607",
    "empty-axis": "https://github.com/microsoft/onnxruntime/issues/29255",
}


def values(shape: Shape, elements: Iterable[Value], dtype: str) -> Json:
    return {"shape": list(shape), "values": [dtypes.literal(v, dtype) for v in elements]}


def error(error_class: str) -> Json:
    return {"error": error_class}


def any_of(outcomes: Iterable[Json]) -> Json:
    distinct = list({json.dumps(outcome): outcome for outcome in outcomes}.values())
    return distinct[0] if len(distinct) == 1 else {"any_of": distinct}


def case(
    op: str,
    name: str,
    rules: Iterable[str],
    inputs: Mapping[str, Json],
    expect: Json | None,
    attributes: Mapping[str, object] | None = None,
    note: str = "",
    links: Sequence[str] = (),
) -> Json:
    """`name` is topic/what. A `what` that starts with "control" lies on the rule's other side."""
    fields: Json = {
        "id": f"{op}/{name}",
        "op": op,
        "note": note,
        "rules": [f"{op}.{rule}" for rule in dict.fromkeys(rules)],
        "links": [UPSTREAM[link] for link in links],
        "attributes": dict(attributes or {}),
        "inputs": dict(inputs),
        "expect": expect,
    }
    return {key: value for key, value in fields.items() if value}


def after(earlier: Json, later: Json) -> Json:
    """Makes `earlier` run just before `later`, in the same process."""
    call = {key: earlier[key] for key in ("op", "attributes", "inputs") if key in earlier}
    return {**later, "after": [call]}


def label(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"


def topic(name: str, note: str, folder: str = "cases") -> Callable[[Cases], None]:
    """Makes the cases that a function yields one file of the suite."""

    def register(cases: Cases) -> None:
        if TOPICS.setdefault(f"{folder}/{name}.json", (note, cases))[1] is not cases:
            raise ValueError(f"two topics have the name {name}")

    return register


def file_text(note: str, cases: Iterable[Json]) -> str:
    lines = (json.dumps(one, allow_nan=False, separators=(",", ":")) for one in cases)
    head = f'"$schema": "../case.schema.json",\n"format": 1,\n"note": {json.dumps(note)}'
    return "{\n" + head + ',\n"cases": [\n' + ",\n".join(lines) + "\n]\n}\n"
