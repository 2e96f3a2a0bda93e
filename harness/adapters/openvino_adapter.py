"""OpenVINO's ONNX front end and CPU device."""

from __future__ import annotations

import functools
import sys
from typing import Any

from tensorvet_adapters import Attribute
from tensorvet_onnx import Node, node_for
from tensorvet_tensor import Tensor

# The model converter is optional to openvino, and importing it sends telemetry.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

NAME = "openvino"
VERSION = ov.get_version().split("-")[0]
# The CPU device documents that it narrows 64-bit types. GridSample-9 takes images only, and ranks
# below 3 are invalid, and so are still sent.
SUPPORTS: dict[str, dict[str, Any]] = {
    "grid_sample": {
        "dtype": ["int8", "uint8", "int32", "float16", "float32"],
        "grid_dtype": ["float16", "float32", "invalid"],
        "layout": "nchw",
        "rank": [0, 1, 2, 4],
    }
}
REJECTIONS = (ov.frontend.OpConversionFailure,)

# By default it computes in bfloat16 on processors that have it.
CONFIG = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}


@functools.cache
def _core() -> Any:
    return ov.Core()


@functools.lru_cache(maxsize=512)
def _request(node: Node) -> Any:
    model = _core().read_model(node.model())
    return _core().compile_model(model, "CPU", CONFIG).create_infer_request()


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    request = _request(node_for(x, grid, opset, attributes))
    # It uses a dense array's memory in place, and makes its own copy of any other.
    return request.infer([x.numpy(), grid.numpy()], share_inputs=True)[0]


def run_onnx(model: bytes, inputs: list[Tensor]) -> Any:
    for dtype in {tensor.dtype for tensor in inputs} & {"bfloat16"}:
        raise NotImplementedError(f"its NumPy interface has no {dtype}")
    # With one thread in a stream of its own, it drops an error and then crashes in the next model.
    config = {**CONFIG, "NUM_STREAMS": 0}
    request = _core().compile_model(_core().read_model(model), "CPU", config).create_infer_request()
    return request.infer([tensor.numpy() for tensor in inputs], share_inputs=True).to_tuple()
