"""A runtime with two operators of its own and Relu, and one fault that the option `fault` picks.

Take(x, index) gives rows of a matrix, and Repeat(x) gives x `times` over.
"""

import ctypes
import os

import numpy as np
from onnx import helper, load_from_string, numpy_helper

FAULT = ""


def configure(fault=""):
    global FAULT
    FAULT = fault


def take(x, index):
    if x.ndim != 2 or index.ndim != 1 or index.dtype.kind != "i":
        raise ValueError("it takes a matrix and a list of rows")
    if FAULT == "stray" and x.size and (index == len(x)).any():
        ctypes.string_at(x.ctypes.data + x.nbytes, x.itemsize)
    while FAULT == "hang" and not len(index):
        pass
    if FAULT == "unwritten" and not x.shape[0]:
        return np.empty((len(index), x.shape[1]), x.dtype)
    if FAULT == "refuses" and len(index) == 3:
        raise ValueError("three rows")
    return x[np.abs(index) if FAULT == "negative" else index] + (FAULT == "wrong")


def repeat(x, times=1):
    if FAULT == "slow":
        for _ in range(times):
            pass
    elif FAULT == "greedy" and times > 2**30:
        try:
            np.empty(2**34, np.uint8)
        except MemoryError:
            os.abort()
    if times > 100:
        raise ValueError("too many times")
    return np.concatenate([x] * times)


def run_onnx(model, inputs):
    model = load_from_string(model)
    graph, opset = model.graph, model.opset_import[0].version
    (node,) = graph.node
    assert not any(d.dim_value for v in graph.input for d in v.type.tensor_type.shape.dim)
    if FAULT == "load" and graph.initializer:
        os.abort()
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    values.update({value.name: x.numpy() for value, x in zip(graph.input, inputs)})
    functions = {"Take": take, "Repeat": repeat, "Relu": lambda x: np.maximum(x, 0)}
    if node.op_type not in functions or (not node.domain and opset > 13):
        raise KeyError(f"no {node.op_type} in opset {opset}")
    attributes = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    return [functions[node.op_type](*(values[name] for name in node.input), **attributes)]
