"""MNN's ONNX converter and CPU backend. Its Python package has no other way to GridSample."""

from __future__ import annotations

import functools
import tempfile
from pathlib import Path
from typing import Any

import _tools  # The converter. Its wrapper in MNN.tools sends telemetry.
import MNN
from tensorvet_adapters import Attribute, rejections
from tensorvet_onnx import Node, common_nodes, node_for
from tensorvet_tensor import Tensor

NAME = "mnn"
VERSION = MNN.version()
# It computes in float32, and its converter says that it does not support cubic.
SUPPORTS: dict[str, dict[str, Any]] = {
    "grid_sample": {
        "dtype": "float32",
        "grid_dtype": "float32",
        "layout": "nchw",
        "mode": ["linear", "nearest", "invalid"],
        "rank": [0, 1, 2, 4, 5],
    }
}
REJECTIONS = rejections()
#: Without threads, the worker can fork, which makes a crash cheap.
_RUNTIME = MNN.nn.create_runtime_manager(({"backend": 0, "numThread": 1},))


@functools.lru_cache(maxsize=4096)
def _module(node: Node) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, converted = Path(folder, "case.onnx"), Path(folder, "case.mnn")
        source.write_bytes(node.model())
        _tools.mnnconvert(["", "-f", "ONNX", f"--modelFile={source}", f"--MNNModel={converted}"])
        if not converted.exists():
            raise RuntimeError("the converter writes no model")
        return MNN.nn.load_module_from_file(
            str(converted), ["x", "grid"], ["y"], runtime_manager=_RUNTIME
        )


def configure() -> None:
    """Converting a model costs as much as dozens of calls."""
    for node in common_nodes("float32"):
        if "cubic" not in str(node.attributes):
            _module(node)


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    with x.compiling():
        module = _module(node_for(x, grid, opset, attributes))
    inputs = [MNN.expr.const(t.numpy(), list(t.shape), MNN.expr.NCHW) for t in (x, grid)]
    outputs = module.forward(inputs)
    if not outputs:
        raise RuntimeError("forward gives no output")
    y = MNN.expr.convert(outputs[0], MNN.expr.NCHW)
    return y.read().copy()
