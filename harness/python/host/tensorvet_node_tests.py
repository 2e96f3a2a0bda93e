"""Converts between case files and ONNX node-test folders, with the onnx package.

    tensorvet_node_tests.py OPERATORS read FOLDER          prints a case file
    tensorvet_node_tests.py OPERATORS write FOLDER < CASE_FILE

OPERATORS is JSON that maps each ONNX operator to its `op` and the names of its `inputs`.
"""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path
from typing import Any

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
    wanted = f"a single {' or '.join(operators)} node"
    if not any(tests):
        sys.exit(f"{root}: no model.onnx there is {wanted}")
    if not all(tests):
        print(f"{root}: left out {tests.count([])} models that are not {wanted}", file=sys.stderr)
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


def write(folder: Path, operators: Json) -> None:
    (case,) = json.load(sys.stdin)["cases"]
    (op_type,) = (key for key, operator in operators.items() if operator["op"] == case["op"])
    tensors = case["inputs"]
    inputs = [to_proto(n, t["dtype"], t["shape"], t.get("data", [])) for n, t in tensors.items()]
    expect = case.get("expect")
    opset = case["attributes"].pop("opset")
    graph = helper.make_graph(
        [helper.make_node(op_type, list(tensors), ["y"], **case["attributes"])],
        "case",
        [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in inputs],
        [helper.make_tensor_value_info("y", inputs[0].data_type, expect and expect["shape"])],
        doc_string=case["note"],
    )
    opsets = [helper.make_opsetid("", opset)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10 if opset > 20 else 8)

    data_set = folder / "test_data_set_0"
    data_set.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for i, tensor in enumerate(inputs):
        onnx.save_tensor(tensor, data_set / f"input_{i}.pb")
    if expect:
        dtype = next(iter(tensors.values()))["dtype"]
        output = to_proto("y", dtype, expect["shape"], expect["values"])
        onnx.save_tensor(output, data_set / "output_0.pb")
        (folder / "data.json").write_text(json.dumps({"rtol": 0, "atol": expect.get("atol", 0)}))


if __name__ == "__main__":
    try:
        {"read": read, "write": write}[sys.argv[2]](Path(sys.argv[3]), json.loads(sys.argv[1]))
    except (OSError, TypeError, ValueError) as failure:
        sys.exit(f"{sys.argv[3]}: {failure}")
