"""The reference evaluator of the onnx package."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from tensorvet_adapters import Attribute, rejections
from tensorvet_onnx import Node, node_for
from tensorvet_tensor import Tensor

NAME = "onnx-reference"
VERSION = onnx.__version__
#: It loops over every tap in Python, so a large case would be taken for a hang.
MAX_TAPS = 8192
#: A valid case within both of these has no more taps than that.
_SMALL_X, _SMALL_GRID = 64, 32
SUPPORTS = {
    "grid_sample": {
        "layout": "nchw",
        "soft x.elements": f"at most {_SMALL_X}",
        "soft grid.elements": f"at most {_SMALL_GRID}",
    }
}
REJECTIONS = rejections()


@functools.lru_cache(maxsize=4096)
def _evaluator(node: Node) -> Any:
    return ReferenceEvaluator(node.model())


def _taps(x: Tensor, grid: Tensor, mode: Attribute | None) -> int:
    outputs = math.prod((*x.shape[:2], *grid.shape[1:-1]))
    if mode == "nearest":
        return outputs
    # For each output it interpolates along every row of x, however far from the point.
    return outputs * math.prod(x.shape[2:-1]) * (4 if mode in ("cubic", "bicubic") else 2)


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    small = math.prod(x.shape) <= _SMALL_X and math.prod(grid.shape) <= _SMALL_GRID
    if not small and _taps(x, grid, attributes.get("mode")) > MAX_TAPS:
        raise NotImplementedError(f"too slow for more than {MAX_TAPS} taps")
    evaluator = _evaluator(node_for(x, grid, opset, attributes))
    with np.errstate(all="ignore"):  # This only silences warnings.
        return evaluator.run(None, {"x": x.numpy(), "grid": grid.numpy()})[0]


def run_onnx(model: bytes, inputs: list[Tensor]) -> Any:
    evaluator = ReferenceEvaluator(model)
    feeds = {name: tensor.numpy() for name, tensor in zip(evaluator.input_names, inputs)}
    with np.errstate(all="ignore"):
        return evaluator.run(None, feeds)
