"""The GridSample layer of ncnn, on the CPU."""

from __future__ import annotations

import functools
from typing import Any

import ncnn
from tensorvet_adapters import OPSET16_NAMES, Attribute, opset16_mode, rejections
from tensorvet_tensor import Tensor

NAME = "ncnn"
VERSION = ncnn.__version__
SUPPORTS: dict[str, dict[str, Any]] = {
    "grid_sample": {
        "dtype": "float32",
        "grid_dtype": "float32",
        "layout": "nchw",
        "rank": [0, 1, 2, 4, 5],
        # The layer says that it has no cubic at rank 5.
        "mode if rank=5": "not cubic",
        **OPSET16_NAMES,
    }
}
REJECTIONS = rejections()

#: An unknown name becomes 0, which is no number of the layer's.
_MODES = {"bilinear": 1, "nearest": 2, "bicubic": 3}
_PADDINGS = {"zeros": 1, "border": 2, "reflection": 3}
_STAND_IN_POOL = ncnn.PoolAllocator()
_GRAPH = "7767517\n3 3\nInput x 0 1 x\nInput grid 0 1 grid\nGridSample y 2 1 x grid y "


def _check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"ncnn gives the status {status}")


@functools.cache
def _net(mode: int, padding: int, align_corners: Attribute) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = 1
    # By default it stores and computes in 16 bits on processors that can.
    net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = net.opt.use_bf16_storage = False
    _check(net.load_param_mem(f"{_GRAPH}0={mode} 1={padding} 2={align_corners}\n"))
    # A net that has no pools as it loads makes its own, which hide blocks from the heap's guards.
    net.opt.blob_allocator = net.opt.workspace_allocator = _STAND_IN_POOL
    _check(net.load_model(ncnn.DataReaderFromEmpty()))
    net.opt.blob_allocator = net.opt.workspace_allocator = None
    return net


def grid_sample(
    x: Tensor,
    grid: Tensor,
    opset: int,
    layout: str,
    mode: Attribute | None = None,
    padding_mode: Any = "zeros",
    align_corners: Attribute = 0,
) -> Any:
    name = opset16_mode(opset, mode)
    net = _net(_MODES.get(name, 0), _PADDINGS.get(padding_mode, 0), align_corners)
    with net.create_extractor() as extractor:
        for blob, tensor in (("x", x), ("grid", grid)):
            # Its allocator.h says that kernels may read 64 bytes past the end, which its own memory
            # has room for.
            _check(extractor.input(blob, ncnn.Mat(tensor.numpy(), batch_index=0).clone()))
        status, y = extractor.extract("y")
    _check(status)
    return y.numpy(batch_index=0).copy()
