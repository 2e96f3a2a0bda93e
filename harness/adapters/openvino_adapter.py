"""OpenVINO's ONNX front end and CPU device.

Options: each is a property of the compiled model, such as NUM_STREAMS=0.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from tensorvet_adapters import Attribute, rejections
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
        # It takes a known name in other capitals, on purpose: see grid_sample().
        "soft mode": "not invalid",
        "soft padding_mode": "not invalid",
    }
}
REJECTIONS = rejections(ov.frontend.OpConversionFailure)
_NAMES = {
    "mode": ("linear", "bilinear", "nearest", "cubic", "bicubic"),
    "padding_mode": ("zeros", "border", "reflection"),
}

# By default it computes in bfloat16 on processors that have it.
CONFIG = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": "1"}


def configure(**properties: str) -> None:
    CONFIG.update(properties)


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
    y = request.infer([x.numpy(), grid.numpy()], share_inputs=True)[0]
    for attribute, names in _NAMES.items():
        name = str(attributes.get(attribute))
        if name not in names and name.lower() in names:
            # EnumNames::as_enum, in its header enum_names.hpp, lowers both names to compare them.
            raise NotImplementedError("it reads names without regard to case")
    return y


def run_onnx(model: bytes, inputs: list[Tensor]) -> Any:
    for dtype in {tensor.dtype for tensor in inputs} & {"bfloat16"}:
        raise NotImplementedError(f"its NumPy interface has no {dtype}")
    request = _core().compile_model(_core().read_model(model), "CPU", CONFIG).create_infer_request()
    return request.infer([tensor.numpy() for tensor in inputs], share_inputs=True).to_tuple()
