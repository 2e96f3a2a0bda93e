"""The GridSample layer of OpenCV's dnn module, from OpenCV 5 on."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from tensorvet_adapters import Attribute
from tensorvet_onnx import grid_sample_model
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
    }
}

if int(VERSION.split(".")[0]) < 5:
    raise ImportError(f"OpenCV {VERSION} has no GridSample, which came with version 5")
cv2.setNumThreads(0)

_nets: dict[tuple[object, ...], Any] = {}


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    key = (x.dtype, grid.dtype, opset, *sorted(attributes.items()))
    # Out of the cache while it runs: nothing says that a net can be used again after an error.
    net = _nets.pop(key, None)
    try:
        if net is None:
            model = grid_sample_model(x.dtype, grid.dtype, opset, attributes)
            net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        for name, tensor in (("x", x), ("grid", grid)):
            net.setInput(cv2.Mat(tensor.numpy(), wrap_channels=False), name)
        result = net.forward()
    except cv2.error as error:
        if error.code == cv2.Error.StsNotImplemented:
            raise NotImplementedError(error.err) from None
        raise RuntimeError(str(error)) from None
    _nets[key] = net
    return result
