"""Prints the examples of ONNX operators as JSON: tensorvet_onnx_examples.py REQUEST

REQUEST is JSON. `patterns` select operators whose node tests are taken from the onnx package,
`paths` are the user's folders and models, `skip` lists operators to pass over in those, and
`outputs` says whether the expected outputs are wanted.
"""

from __future__ import annotations

import base64
import collections
import fnmatch
import functools
import importlib
import itertools
import json
import math
import re
import sys
import warnings
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tensorvet_node_tests import TOLERANCES, Json, load, to_json

# isort: split
import numpy as np
import onnx
from onnx import defs, helper, numpy_helper
from tensorvet_onnx_model import ELEMENT_TYPES, PREFIX

Kind = onnx.AttributeProto
#: As the schemas spell them.
DTYPES = {
    f"tensor({onnx.TensorProto.DataType.Name(n).lower()})": t for t, n in ELEMENT_TYPES.items()
}
FAMILIES = (["float16", "float32", "float64"], ["int32", "int64"], ["int8", "uint8"])
#: Runtimes promise nothing for opsets of the default domain before this one.
OLDEST_OPSET = 7
#: A relative tolerance allows nothing where terms cancel, so this share of the largest expected
#: value is allowed too. It is 2 roundings of a 16-bit type, and 32 of float32.
CANCELLATION = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 2**-19, "float64": 2**-48}
#: For an attribute that no example sets.
PLAIN_VALUES: dict[int, list[Any]] = {
    Kind.INT: [0, 1],
    Kind.FLOAT: [1.0],
    Kind.INTS: [[1], [1, 1], [1, 1, 1, 1]],
    Kind.FLOATS: [[1.0], [1.0, 1.0]],
}
MAX_CHOICES = 8
LACKING_TYPES = "strings, sequences, 8-bit floats or packed types"


class UnfitError(Exception):
    """A test that no case can hold. Its text completes "examples with"."""


class Test(NamedTuple):
    name: str
    model: Any
    #: For the graph's inputs that have no initializer. None if they are to be drawn.
    inputs: list[Any] | None
    outputs: list[Any]
    tolerances: Json


def tolerances_in(folder: Path) -> Json:
    if not (folder / "data.json").exists():
        return {}
    given = load(folder / "data.json", lambda path: dict(json.loads(path.read_bytes())))
    return {key: given[key] for key in TOLERANCES if key in given}


def read_values(data_set: Path, stem: str, values: list[Any]) -> list[Any]:
    if any(value.type.WhichOneof("value") not in (None, "tensor_type") for value in values):
        return [None] * len(values)
    paths = [data_set / f"{stem}_{i}.pb" for i in range(len(values))]
    return [
        load(path, lambda p: numpy_helper.to_array(onnx.load_tensor(p), str(data_set)))
        for path in paths
    ]


def fed_inputs(graph: Any) -> list[Any]:
    constants = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in constants]


def tests_of_model(path: Path, name: str, model: Any) -> Iterator[Test]:
    data_sets = sorted(path.parent.glob("test_data_set_*")) if path.name == "model.onnx" else []
    if not data_sets or len(model.graph.node) != 1:
        yield Test(name, model, None, [], {})
        return
    for data_set in data_sets:
        inputs = read_values(data_set, "input", fed_inputs(model.graph))
        has_outputs = (data_set / "output_0.pb").exists()
        outputs = read_values(data_set, "output", model.graph.output) if has_outputs else []
        own = f"{name}/{data_set.name}" if len(data_sets) > 1 else name
        yield Test(own, model, inputs, outputs, tolerances_in(path.parent))


def users_tests(root: Path) -> Iterator[Test]:
    base = root.resolve().parent
    for path in sorted(root.rglob("*.onnx")) if root.is_dir() else [root]:
        place = base / root.resolve().name / path.relative_to(root)
        name = (place.parent if path.name == "model.onnx" else place).relative_to(base)
        yield from tests_of_model(path, name.as_posix(), load(path, onnx.load))


def is_of(model: Any, operators: Container[str]) -> bool:
    """Whether it is one node of the default domain, with one of these operators."""
    nodes = model.graph.node
    return len(nodes) == 1 and not nodes[0].domain and nodes[0].op_type in operators


def package_tests(operators: set[str]) -> Iterator[Test]:
    """Older releases ship them as files. Newer ones only have the code that makes them."""

    def is_wanted(name: str, nodes: Any) -> bool:
        # An expansion is the body of a function, and its node is only one step of that.
        return len(nodes) == 1 and nodes[0].op_type in operators and "_expanded" not in name

    folder = Path(onnx.__file__).parent / "backend" / "test"
    models = sorted(folder.glob("data/node/*/model.onnx"))
    for path in models:
        model = load(path, onnx.load)
        if is_wanted(path.parent.name, model.graph.node):
            yield from tests_of_model(path, path.parent.name, model)
    if models:
        return
    maker = importlib.import_module("onnx.backend.test.case.node")
    # Importing a module makes its tests, and all of them together take seconds.
    mentions = re.compile("[\"']({})[\"']".format("|".join(operators)))
    for source in sorted(folder.glob("case/node/**/[!_]*.py")):
        if mentions.search(source.read_text("utf-8")):
            parts = source.relative_to(folder / "case" / "node").with_suffix("").parts
            importlib.import_module(".".join((maker.__name__, *parts)))
    made = getattr(maker, "_NodeTestCases", None)
    for test in sorted(maker.collect_testcases() if made is None else made, key=lambda t: t.name):
        if is_wanted(test.name, test.model.graph.node):
            own = {key: getattr(test, key) for key in TOLERANCES}
            inputs, outputs = test.data_sets[0]
            yield Test(test.name, test.model, inputs, outputs, own if own != TOLERANCES else {})


def drawn_inputs(graph: Any) -> list[Any]:
    """Open extents are 2. Integers are 0 or 1, which most operators take as an index or a size."""
    random = np.random.RandomState(0)
    arrays = []
    for value in fed_inputs(graph):
        kind = value.type.tensor_type
        if kind.elem_type not in ELEMENT_TYPES.values():
            raise UnfitError(LACKING_TYPES)
        dims = [d.dim_value if d.HasField("dim_value") else 2 for d in kind.shape.dim]
        shape = dims if kind.HasField("shape") else [2, 2]
        if math.prod(shape) > 2**24 or min(shape, default=0) < 0:
            raise UnfitError("an input too large to draw")
        dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
        whole = dtype.kind in "biu"
        arrays.append(
            (random.randint(0, 2, shape) if whole else random.uniform(0.25, 1, shape)).astype(dtype)
        )
    return arrays


def to_array(value: Any) -> Any:
    array = numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
    if not isinstance(array, (np.ndarray, np.generic)) or array.dtype.name not in ELEMENT_TYPES:
        raise UnfitError(LACKING_TYPES)
    return np.asarray(array)


def values_of(array: Any) -> list[Any]:
    values: list[Any] = array.ravel().tolist()
    plain = array.dtype.kind in "biu" or (array.dtype.kind == "f" and np.isfinite(array).all())
    return values if plain else [to_json(value) for value in values]


def tensor_json(array: Any) -> Json:
    return {"dtype": array.dtype.name, "shape": array.shape, "data": values_of(array)}


def expected_json(array: Any, tolerances: Json, is_random: bool) -> Json:
    stated = {"shape": array.shape, "values": values_of(array)}
    if is_random:
        return {**stated, "atol": sys.float_info.max}
    if array.dtype.kind in "biu":
        return stated
    sizes = np.abs(array.astype(np.complex128))
    largest = float(sizes[np.isfinite(sizes)].max(initial=0))
    atol = max(TOLERANCES["atol"], largest * CANCELLATION.get(array.real.dtype.name, 0))
    return {**stated, "rtol": TOLERANCES["rtol"], "atol": atol, **tolerances}


def plain_value(item: Any) -> Any:
    """The value of an attribute that is a number, a text or a list of those."""
    if item.type not in (Kind.INT, Kind.FLOAT, Kind.STRING, Kind.INTS, Kind.FLOATS, Kind.STRINGS):
        raise UnfitError(f"an attribute of the type {Kind.AttributeType.Name(item.type)}")

    def plain(value: Any) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            raise UnfitError("an attribute that is not finite")
        if isinstance(value, bytes) and (
            b"\0" in value or value != value.decode(errors="ignore").encode()
        ):
            raise UnfitError("an attribute that holds binary data")
        if isinstance(value, float):
            return float(str(np.float32(value)))
        return value.decode() if isinstance(value, bytes) else value

    value = helper.get_attribute_value(item)
    return [*map(plain, value)] if isinstance(value, list) else plain(value)


@functools.cache
def history() -> dict[tuple[str, str], list[Any]]:
    """The schemas of each domain and operator, the newest first."""
    schemas = collections.defaultdict(list)
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: -s.since_version):
        schemas[schema.domain, schema.name].append(schema)
    return dict(schemas)


def formal(parameters: list[Any], position: int) -> Any:
    """None if the schema has no parameter for this position."""
    if position < len(parameters):
        return parameters[position]
    is_variadic = parameters and parameters[-1].option.name == "Variadic"
    return parameters[-1] if is_variadic else None


def meaning_of(schema: Any) -> object:
    defaults = {name: str(item.default_value) for name, item in schema.attributes.items()}
    return schema.doc.split(), defaults


class Example:
    """One test in the terms of a case, with what its schema says that may be changed."""

    def __init__(self, test: Test) -> None:
        graph = test.model.graph
        if len(graph.node) != 1:
            raise UnfitError("more or less than one node")
        self.test, self.node = test, graph.node[0]
        if not re.fullmatch(r"\w+", self.node.op_type, re.ASCII):
            raise UnfitError("an operator whose name is no identifier")
        self.domain = "" if self.node.domain == "ai.onnx" else self.node.domain
        imports = {
            "" if o.domain == "ai.onnx" else o.domain: o.version for o in test.model.opset_import
        }
        self.opset: int = imports.get(self.domain, 1)
        schemas = history().get((self.domain, self.node.op_type), [])
        self.schemas = [schema for schema in schemas if schema.since_version <= self.opset]
        self.attributes: Json = {}
        self.arrays: Json = {}
        self.taken: set[str] = set()
        self.read_attributes()
        self.read_operands(graph)

    def new_name(self, name: str) -> str:
        """An identifier that no other tensor has. An omitted operand keeps its empty name."""
        name = re.sub(r"\W", "_", name, flags=re.ASCII)
        while name in self.taken:
            name += "_"
        self.taken |= {name} - {""}
        return name

    def read_attributes(self) -> None:
        self.graphs, self.tensors = [], []
        for item in self.node.attribute:
            if not re.fullmatch(r"\w+", item.name, re.ASCII):
                raise UnfitError("an attribute whose name is no identifier")
            if item.type == Kind.GRAPH:
                self.graphs.append(item.name)
                self.attributes[item.name] = base64.b64encode(item.g.SerializeToString()).decode()
            elif item.type == Kind.TENSOR:
                self.tensors.append(self.new_name(item.name))
                self.arrays[item.name] = to_array(item.t)
            else:
                self.attributes[item.name] = plain_value(item)

    def read_operands(self, graph: Any) -> None:
        fed = drawn_inputs(graph) if self.test.inputs is None else self.test.inputs
        constants = {tensor.name: tensor for tensor in graph.initializer}
        values = {**{v.name: array for v, array in zip(fed_inputs(graph), fed)}, **constants}
        if not values.keys() >= set(self.node.input) - {""}:
            raise UnfitError("an input that has no value")
        if self.graphs and values.keys() - set(self.node.input):
            raise UnfitError("a subgraph that reads from the graph around it")
        self.inputs = [self.new_name(name) for name in self.node.input]
        pairs = [(own, name) for own, name in zip(self.inputs, self.node.input) if name]
        self.arrays.update({own: to_array(values[name]) for own, name in pairs})
        self.constants = [own for own, name in pairs if name in constants]

        self.outputs = [self.new_name(name) for name in self.node.output]
        if not any(self.outputs):
            raise UnfitError("no output")
        if any(v.type.WhichOneof("value") not in (None, "tensor_type") for v in graph.output):
            raise UnfitError(LACKING_TYPES)
        names = {number: name for name, number in ELEMENT_TYPES.items()}
        types = {v.name: names.get(v.type.tensor_type.elem_type, "") for v in graph.output}
        expected = {v.name: to_array(array) for v, array in zip(graph.output, self.test.outputs)}
        types.update({name: array.dtype.name for name, array in expected.items()})
        self.types = [types.get(name, "") for name in self.node.output]
        self.expected = {
            own: expected.get(name) for own, name in zip(self.outputs, self.node.output) if name
        }

    def operands(self, schema: Any) -> Iterator[tuple[str, str, Any]]:
        """The name, dtype and formal parameter of each input and output that is there."""
        for i, name in enumerate(self.inputs):
            if name:
                yield name, self.arrays[name].dtype.name, schema and formal(schema.inputs, i)
        for i, name in enumerate(self.outputs):
            if name:
                yield name, self.types[i], schema and formal(schema.outputs, i)

    def fits(self, schema: Any) -> bool:
        given = {*self.attributes, *self.tensors}
        required = {name for name, item in schema.attributes.items() if item.required}
        return (
            required <= given <= set(schema.attributes)
            and len(self.inputs) >= schema.min_input
            and all(
                parameter and dtype in ("", *map(DTYPES.get, parameter.types))
                for _, dtype, parameter in self.operands(schema)
            )
        )

    def versions(self) -> list[Json]:
        """Its own opset, and then one for each version of the operator that can spell the call."""
        same: dict[int, bool | None] = {self.opset: True}
        for schema in self.schemas:
            opset = schema.since_version if self.domain else max(schema.since_version, OLDEST_OPSET)
            if opset < self.opset and opset not in same:
                fits = self.fits(schema) and not schema.deprecated
                same[opset] = meaning_of(schema) == meaning_of(self.schemas[0]) if fits else None
        return [
            {"opset": opset, "same": value} for opset, value in same.items() if value is not None
        ]

    def type_groups(self) -> list[Json]:
        """Without a schema, the tensors of one dtype change together, within its family."""
        groups: dict[str, Json] = {}
        for name, dtype, parameter in self.operands(self.schemas[0] if self.schemas else None):
            if parameter:
                key, dtypes = (
                    parameter.type_str,
                    sorted(filter(None, map(DTYPES.get, parameter.types))),
                )
            else:
                key, dtypes = dtype, next((family for family in FAMILIES if dtype in family), [])
            groups.setdefault(key, {"names": [], "dtypes": dtypes})["names"].append(name)
        return [group for group in groups.values() if len(group["dtypes"]) > 1]

    def own_values(self) -> Iterator[tuple[str, Any]]:
        return (item for item in self.attributes.items() if item[0] not in self.graphs)

    def schema_values(self) -> Iterator[tuple[str, Any]]:
        """A schema lists the texts that an attribute may be only in its prose."""
        for name, item in self.schemas[0].attributes.items() if self.schemas else ():
            values = PLAIN_VALUES.get(int(item.type), [])
            if int(item.type) == Kind.STRING:
                found = re.findall(r"[\"'](\w+)[\"']|\b([A-Z][A-Z_]{3,})\b", item.description)
                values = [quoted or capitals for quoted, capitals in found]
            yield from ((name, value) for value in values)

    def case(self, with_outputs: bool) -> Json:
        schema = self.schemas[0] if self.schemas else None
        is_random = bool(schema) and "seed" in self.schemas[0].attributes
        lists = {"inputs": self.inputs, "outputs": self.outputs, "types": self.types}
        lists.update(constants=self.constants, tensors=self.tensors, graphs=self.graphs)
        attributes = {**self.attributes, "@opset": self.opset}
        attributes.update(
            {f"@{key}": ",".join(names) for key, names in lists.items() if any(names)}
        )
        attributes.update({"@domain": self.domain} if self.domain else {})
        attributes.update({"@random": 1} if is_random else {})
        op = PREFIX + self.node.op_type
        case: Json = {"id": f"{op}/{self.test.name}", "op": op, "attributes": attributes}
        case["inputs"] = {name: tensor_json(array) for name, array in self.arrays.items()}
        if with_outputs and all(array is not None for array in self.expected.values()):
            stated = {
                name: expected_json(array, self.test.tolerances, is_random)
                for name, array in self.expected.items()
            }
            case["expect"] = {"outputs": stated} if len(stated) > 1 else next(iter(stated.values()))
        return case

    def json(self, with_outputs: bool) -> Json:
        parameters = self.operands(self.schemas[0] if self.schemas else None)
        return {
            "case": self.case(with_outputs),
            "versions": self.versions(),
            "types": self.type_groups(),
            "optional": [name for name, _, p in parameters if not p or p.option.name != "Single"],
            "may_be_refused": self.test.inputs is not None and not self.test.outputs,
        }


def examples_in(tests: Iterator[Test], source: str) -> list[Example]:
    examples, left_out = [], collections.Counter[str]()
    for test in tests:
        try:
            examples.append(Example(test))
        except UnfitError as why:
            left_out[str(why)] += 1
    for reason, count in left_out.items():
        print(
            f"tensorvet: {source}: left out {count} of its examples, with {reason}", file=sys.stderr
        )
    return examples


def main(request: Json) -> None:
    operators = {
        name
        for _, name in history()
        if any(fnmatch.fnmatchcase(PREFIX + name, pattern) for pattern in request["patterns"])
    }
    examples = (
        examples_in(package_tests(operators), f"onnx {onnx.__version__}") if operators else []
    )
    for path in request["paths"]:
        tests = users_tests(Path(path))
        examples += examples_in((t for t in tests if not is_of(t.model, request["skip"])), path)
    choices: dict[str, dict[str, list[Any]]] = {}
    for values_in, example in itertools.product(
        (Example.own_values, Example.schema_values), examples
    ):
        of_operator = choices.setdefault(PREFIX + example.node.op_type, {})
        for name, value in values_in(example):
            values = of_operator.setdefault(name, [])
            if value not in values and len(values) < MAX_CHOICES:
                values.append(value)
    whole = {
        "operations": [{"name": name} for name in sorted(choices)],
        "choices": choices,
        "examples": [example.json(request["outputs"]) for example in examples],
    }
    sys.stdout.write(json.dumps(whole))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Some tests overflow on purpose.
    main(json.loads(sys.argv[1]))
