"""The reference evaluator of the onnx package."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from tensorvet_adapters import Attribute
from tensorvet_onnx import grid_sample_model
from tensorvet_tensor import Tensor

NAME = "onnx-reference"
VERSION = onnx.__version__
SUPPORTS = {"grid_sample": {"layout": "nchw"}}

#: It loops over every tap in Python, so a large case would be taken for a hang.
MAX_TAPS = 8192


@functools.lru_cache(maxsize=4096)
def _evaluator(x_dtype: str, grid_dtype: str, opset: int, *attributes: Any) -> Any:
    return ReferenceEvaluator(grid_sample_model(x_dtype, grid_dtype, opset, dict(attributes)))


def _taps(x: Tensor, grid: Tensor, mode: Attribute | None) -> int:
    outputs = math.prod((*x.shape[:2], *grid.shape[1:-1]))
    if mode == "nearest":
        return outputs
    # For each output it interpolates along every row of x, however far from the point.
    return outputs * math.prod(x.shape[2:-1]) * (4 if mode in ("cubic", "bicubic") else 2)


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    if _taps(x, grid, attributes.get("mode")) > MAX_TAPS:
        raise NotImplementedError(f"too slow for more than {MAX_TAPS} taps")
    evaluator = _evaluator(x.dtype, grid.dtype, opset, *sorted(attributes.items()))
    inputs = {"x": x.numpy(), "grid": grid.numpy()}
    try:
        with np.errstate(all="ignore"):
            return evaluator.run(None, inputs)[0]
    except (ArithmeticError, AssertionError, LookupError) as error:
        # It has no error types of its own: these are how it refuses.
        raise ValueError(f"{type(error).__name__}: {error}") from None
