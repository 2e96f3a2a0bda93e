"""Converts between case files and ONNX node-test folders, with the onnx package.

    tensorvet_node_tests.py OPERATORS read FOLDER          prints a case file
    tensorvet_node_tests.py OPERATORS write FOLDER < CASE_FILE

OPERATORS is JSON that maps each ONNX operator of a built-in operation to its `op` and the names of
its `inputs`. A case of an `onnx:` operation can be written too.
"""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path
from typing import Any

from tensorvet_onnx_model import PREFIX, make_model, names_in

try:
    import numpy as np
    import onnx
    from onnx import helper, numpy_helper
except ImportError as missing:
    sys.exit(f"{missing} in {sys.executable}; name an interpreter that has onnx with --python")

Json = dict[str, Any]
#: What ONNX's own test runner allows, unless the folder's data.json says otherwise.
TOLERANCES = {"rtol": 1e-3, "atol": 1e-7}


def to_json(value: Any) -> Any:
    if isinstance(value, complex):
        return [to_json(value.real), to_json(value.imag)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def tensor_json(proto: Any, folder: Path) -> Json:
    array = numpy_helper.to_array(proto, str(folder))
    data = [to_json(value) for value in array.ravel().tolist()]
    return {"dtype": array.dtype.name, "shape": array.shape, "data": data}


def load(path: Path, parse: Any) -> Any:
    try:
        return parse(path)
    except Exception as error:  # protobuf, NumPy and json each have their own.
        sys.exit(f"{path}: cannot read: {error}")


def load_tensor(path: Path) -> Json:
    return dict(load(path, lambda _: tensor_json(onnx.load_tensor(path), path.parent)))


def read_test(folder: Path, name: str, operators: Json) -> list[Json]:
    """No cases if it tests another operator."""
    model = load(folder / "model.onnx", onnx.load)
    graph = model.graph
    if len(graph.node) != 1 or graph.node[0].op_type not in operators or graph.node[0].domain:
        return []
    node, operator = graph.node[0], operators[graph.node[0].op_type]
    opsets = [o.version for o in model.opset_import if not o.domain]
    attributes = {"opset": opsets[-1]} if opsets else {}
    for attribute in node.attribute:
        value = helper.get_attribute_value(attribute)
        attributes[attribute.name] = value.decode() if isinstance(value, bytes) else value
    tolerances = dict(TOLERANCES)
    if (folder / "data.json").exists():
        given = load(folder / "data.json", lambda path: dict(json.loads(path.read_bytes())))
        tolerances.update({key: given[key] for key in TOLERANCES if key in given})
    constants = {tensor.name: tensor_json(tensor, folder) for tensor in graph.initializer}
    fed = [value.name for value in graph.input if value.name not in constants]

    cases = []
    for data_set in sorted(folder.glob("test_data_set_*")):
        values = {key: load_tensor(data_set / f"input_{i}.pb") for i, key in enumerate(fed)}
        values.update(constants)
        inputs = {
            own: values[key] for own, key in zip(operator["inputs"], node.input) if key in values
        }
        case = {"id": f"{name}/{data_set.name}", "op": operator["op"], "attributes": attributes}
        cases.append({**case, "inputs": inputs})
        if (data_set / "output_0.pb").exists():
            output = load_tensor(data_set / "output_0.pb")
            cases[-1]["expect"] = {"shape": output["shape"], "values": output["data"], **tolerances}
    if not cases:
        sys.exit(f"{folder}: it has a model.onnx, but no folder test_data_set_*")
    return cases


def read(root: Path, operators: Json) -> None:
    folders = sorted(path.parent for path in root.rglob("model.onnx"))
    names = [Path(root.resolve().name, folder.relative_to(root)) for folder in folders]
    tests = [read_test(folder, str(name), operators) for folder, name in zip(folders, names)]
    json.dump({"format": 1, "cases": [case for test in tests for case in test]}, sys.stdout)


def to_proto(name: str, dtype: str, shape: list[int], data: list[Any]) -> Any:
    def number(value: Any) -> Any:
        if isinstance(value, list):
            return complex(*map(float, value))
        return float(value) if isinstance(value, str) else value

    kind = (
        helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16) if dtype == "bfloat16" else dtype
    )
    return numpy_helper.from_array(np.array([*map(number, data)], kind).reshape(shape), name)


class Constant:
    """A tensor as make_model() takes it."""

    def __init__(self, proto: Any, dtype: str) -> None:
        self.proto, self.dtype, self.shape = proto, dtype, tuple(proto.dims)

    def dense_bytes(self) -> bytes:
        return bytes(numpy_helper.to_array(self.proto).tobytes())


def built_in_model(case: Json, inputs: list[Any], operators: Json) -> Any:
    (op_type,) = (key for key, operator in operators.items() if operator["op"] == case["op"])
    expect = case.get("expect")
    opset = case["attributes"].pop("opset")
    graph = helper.make_graph(
        [helper.make_node(op_type, list(case["inputs"]), ["y"], **case["attributes"])],
        "case",
        [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in inputs],
        [helper.make_tensor_value_info("y", inputs[0].data_type, expect and expect["shape"])],
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10 if opset > 20 else 8)


def write(folder: Path, operators: Json) -> None:
    (case,) = json.load(sys.stdin)["cases"]
    tensors, attributes = case.get("inputs", {}), case["attributes"]
    inputs = [to_proto(n, t["dtype"], t["shape"], t.get("data", [])) for n, t in tensors.items()]
    if case["op"].startswith(PREFIX):
        operands = [Constant(proto, tensors[proto.name]["dtype"]) for proto in inputs]
        serialized, fed = make_model(case["op"], attributes, operands)
        model, inputs = onnx.load_from_string(serialized), [operand.proto for operand in fed]
        dtypes = dict(zip(names_in(attributes, "@outputs"), names_in(attributes, "@types")))
    else:
        model = built_in_model(case, inputs, operators)
        dtypes = {"y": next(iter(tensors.values()))["dtype"]}
    model.graph.doc_string = case["note"]

    data_set = folder / "test_data_set_0"
    data_set.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for i, tensor in enumerate(inputs):
        onnx.save_tensor(tensor, data_set / f"input_{i}.pb")
    if "expect" not in case:
        return
    stated = case["expect"].get("outputs", {model.graph.output[0].name: case["expect"]})
    for i, (name, one) in enumerate(stated.items()):
        output = to_proto(name, dtypes[name], one["shape"], one["values"])
        onnx.save_tensor(output, data_set / f"output_{i}.pb")
    tolerances = {key: max(one.get(key, 0) for one in stated.values()) for key in TOLERANCES}
    (folder / "data.json").write_text(json.dumps(tolerances))


if __name__ == "__main__":
    try:
        {"read": read, "write": write}[sys.argv[2]](Path(sys.argv[3]), json.loads(sys.argv[1]))
    except (OSError, TypeError, ValueError) as failure:
        sys.exit(f"{sys.argv[3]}: {failure}")
