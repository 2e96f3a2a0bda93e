"""Calls the extension that `tensorvet build --torch` has made of sampler.cpp and sampler.cu."""

from typing import Any

import sampler
import torch

LIMITS = {
    "dtype": ["float16", "float32", "float64"],
    "dtypes": "same",
    "rank": 4,
    "layout": "nchw",
    "mode": "linear",
    "padding_mode": "zeros",
    "strides": "canonical",
    "valid": "yes",
}
SUPPORTS = {"grid_sample": LIMITS, "grid_sample_backward": LIMITS}


def grid_sample(*inputs: Any, align_corners: int = 0, **attributes: Any) -> Any:
    return sampler.sample(*map(torch.from_dlpack, inputs), bool(align_corners))


def grid_sample_backward(*inputs: Any, align_corners: int = 0, **attributes: Any) -> Any:
    return sampler.gradients(*map(torch.from_dlpack, inputs), bool(align_corners))
