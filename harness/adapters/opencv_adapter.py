"""OpenCV's dnn module, from OpenCV 5 on."""

from __future__ import annotations

import functools
from typing import Any

import cv2
import numpy as np
from tensorvet_adapters import Attribute, rejections
from tensorvet_onnx import Node, node_for
from tensorvet_onnx_model import Model
from tensorvet_tensor import Tensor

NAME = "opencv"
VERSION = cv2.__version__
# The layer names these types and ranks. A net converts a 16-bit float input to float32, so it has
# no output of such a type. Ranks below 3 are invalid, and so are still sent.
SUPPORTS: dict[str, dict[str, Any]] = {
    "grid_sample": {
        "dtype": ["int8", "uint8", "float32"],
        "layout": "nchw",
        "rank": [0, 1, 2, 4, 5],
        # For these it raises its own error for what is not implemented.
        "soft dtype": "not int8",
        "soft mode if rank=5": ["linear", "nearest"],
    }
}

if int(VERSION.split(".")[0]) < 5:
    raise ImportError(f"OpenCV {VERSION} has no GridSample, which came with version 5")
cv2.setNumThreads(0)

REJECTIONS = rejections(cv2.error)


@functools.lru_cache(maxsize=4096)
def _net(node: Node) -> Any:
    return cv2.dnn.readNetFromONNX(np.frombuffer(node.model(), np.uint8))


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    try:
        net = _net(node_for(x, grid, opset, attributes))
        for name, tensor in (("x", x), ("grid", grid)):
            net.setInput(cv2.Mat(tensor.numpy(), wrap_channels=False), name)
        return net.forward()
    except cv2.error as error:
        if error.code == cv2.Error.StsNotImplemented:
            raise NotImplementedError(error.err) from None
        raise


def run_onnx(model: Model, inputs: list[Tensor]) -> Any:
    for dtype in {tensor.dtype for tensor in inputs} & {"float16", "bfloat16"}:
        raise NotImplementedError(f"a net converts {dtype} to float32")
    try:
        net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        for name, tensor in zip(model.input_names, inputs):
            net.setInput(cv2.Mat(tensor.numpy(), wrap_channels=False), name)
        return net.forward(model.output_names)
    except cv2.error as error:
        if error.code == cv2.Error.StsNotImplemented:
            raise NotImplementedError(error.err) from None
        raise
