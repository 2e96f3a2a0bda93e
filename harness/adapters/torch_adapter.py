"""PyTorch.

Options: device=cpu or device=cuda; backward=operator or backward=autograd; kernel=native,
kernel=decomposition or kernel=compile.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from tensorvet_adapters import (
    FITS_INT64,
    FLOATS,
    NUMPY_DTYPES,
    OPSET16_NAMES,
    Attribute,
    as_flag,
    excuse_if_too_large,
    given,
    is_reversed,
    opset16_mode,
    plainest_inputs,
    ranks_taken,
    rejections,
    source_of,
    takes,
    without_cuda,
)
from tensorvet_tensor import Tensor

NAME = "torch"
VERSION = str(torch.__version__)
DEVICE = "cpu"


def _held(*inputs: str) -> dict[str, str]:
    """The limits of _hold() on these inputs."""
    limits = {f"soft {name}.strides": "not negative" for name in inputs}
    for name in inputs:
        limits[f"soft {name}.byte_offset if {name}.strides=null"] = "not non-zero"
    return limits


SUPPORTS: dict[str, dict[str, Any]] = {
    "is_contiguous": {
        "dtype": [*NUMPY_DTYPES, "bfloat16"],
        "lanes": 1,
        "device": "cpu",
        **_held("tensor"),
        **FITS_INT64,
    },
    "is_contiguous_as": {
        "dtype": [*NUMPY_DTYPES, "bfloat16"],
        "lanes": 1,
        "device": "cpu",
        **_held("tensor"),
        **FITS_INT64,
        "order": ["channels_last", "any"],
    },
    "from_dlpack": {"dtype": [*NUMPY_DTYPES, "bfloat16"]},
    "to_dlpack": {"dtype": [*NUMPY_DTYPES, "bfloat16"], **_held("tensor")},
    "grid_sample": {
        "dtype": [*FLOATS, "bfloat16"],
        "dtypes": "same",
        "soft rank if mode=cubic": [0, 1, 2, 4],
        **OPSET16_NAMES,
        **_held("x", "grid"),
    },
}
REJECTIONS = rejections()

_MODES = ("bilinear", "nearest", "bicubic")
_PADDINGS = ("zeros", "border", "reflection")
_backward = "operator"
_sampler: Any = torch.nn.functional.grid_sample

torch.set_num_threads(1)


def configure(device: str = "cpu", backward: str = "operator", kernel: str = "native") -> None:
    global DEVICE, _backward
    if kernel not in ("native", "decomposition", "compile"):
        raise ValueError(f"kernel is {kernel!r}, not native, decomposition or compile")
    if backward not in ("operator", "autograd"):
        raise ValueError(f"backward is {backward!r}, not operator or autograd")
    if device not in ("cpu", "cuda"):
        raise ValueError(f"device is {device!r}, not cpu or cuda")
    if device != "cpu":
        _select_cuda()
    DEVICE, _backward = device, backward
    SUPPORTS["grid_sample"]["rank"] = ranks_taken([4, 5], lambda rank: _has(rank, "bilinear"))
    if kernel != "native":
        _select_kernel(kernel)
    SUPPORTS["grid_sample_backward"] = {**SUPPORTS["grid_sample"], **_held("grad_output")}


def _select_kernel(kernel: str) -> None:
    """Both replace the forward pass on images alone, and autograd derives their gradients."""
    global _sampler, _backward, VERSION
    _backward, VERSION = "autograd", f"{VERSION}+{kernel}"
    SUPPORTS["grid_sample"]["rank"] = [0, 1, 2, 4]
    if kernel == "decomposition":
        # It has no checks of its own: tracing makes them before it is called.
        SUPPORTS["grid_sample"]["valid"] = "yes"
        _sampler = _decomposed
        return
    # Past these limits it would run the native kernel instead.
    config = importlib.import_module("torch._dynamo").config
    config.recompile_limit = config.accumulated_recompile_limit = 2**30
    _sampler = torch.compile(
        lambda *inputs: torch.nn.functional.grid_sample(*inputs), fullgraph=True
    )


def _patience(x: Tensor) -> contextlib.AbstractContextManager[None]:
    return x.compiling() if VERSION.endswith("+compile") else contextlib.nullcontext()


def _decomposed(x: Any, grid: Any, name: str, padding_mode: str, align_corners: bool) -> Any:
    function = torch._decomp.decomposition_table[torch.ops.aten.grid_sampler_2d.default]
    return function(x, grid, _MODES.index(name), _PADDINGS.index(padding_mode), align_corners)


def _select_cuda() -> None:
    if not torch.cuda.is_available():
        raise without_cuda(f"PyTorch {VERSION} finds no CUDA device")
    del SUPPORTS["is_contiguous"]["device"], SUPPORTS["is_contiguous_as"]["device"]


@functools.cache
def _has(rank: int, mode: str) -> bool:
    x, grid = (torch.from_numpy(array).to(DEVICE) for array in plainest_inputs(rank))
    return takes(
        lambda: torch.nn.functional.grid_sample(x, grid, mode, align_corners=False), REJECTIONS
    )


def _hold(tensor: Tensor) -> Any:
    """The same memory and strides. A tensor that from_dlpack may refuse need not be held."""
    if is_reversed(tensor):
        raise NotImplementedError("PyTorch has no reversed axes")
    try:
        return torch.from_dlpack(tensor)
    except REJECTIONS:
        # Its import, in DLConvertor.cpp, has a check for just this.
        if tensor.strides is None and tensor.byte_offset:
            raise NotImplementedError("a byte_offset with NULL strides is not imported") from None
        raise


def _describe(tensor: Tensor) -> Any:
    try:
        return _hold(tensor)
    except REJECTIONS:
        excuse_if_too_large(tensor)
        raise


def is_contiguous(tensor: Tensor) -> bool:
    return bool(_describe(tensor).is_contiguous())


def is_contiguous_as(tensor: Tensor, order: str) -> bool:
    held = _describe(tensor)
    if order == "any":
        return bool(torch.ops.aten.is_non_overlapping_and_dense(held))
    layout = torch.channels_last_3d if held.ndim == 5 else torch.channels_last
    return bool(held.is_contiguous(memory_format=layout))


def _wrap(tensor: Tensor) -> Any:
    """A view of the tensor's memory if PyTorch can have those strides, and otherwise a copy."""
    if DEVICE != "cpu" or tensor.dtype == "bfloat16":
        return _hold(tensor) if 0 not in tensor.shape else _empty(tensor)
    array = tensor.numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That a read-only array becomes writable.
        return torch.from_numpy(np.array(array) if min(array.strides, default=0) < 0 else array)


def _empty(tensor: Tensor) -> Any:
    return torch.empty(tensor.shape, dtype=getattr(torch, tensor.dtype), device=DEVICE)


def to_dlpack(tensor: Tensor) -> Any:
    """A lazy view has the same values, through the conjugate bit or the negative bit."""
    held, source = _wrap(tensor), source_of(tensor)
    if source == "lazy" and held.is_complex():
        return held.conj_physical().conj()
    if source == "lazy" and held.dtype in (torch.float32, torch.float64):
        return torch.complex(held, -held).conj().imag
    return held if source == "wrapped" else held.clone()


def from_dlpack(tensor: Tensor, device: Any = None, copy: bool | None = None) -> Any:
    return torch.from_dlpack(tensor, **given(device=device, copy=copy))


def _channels_first(tensor: Tensor, layout: str) -> Any:
    """To PyTorch, channels-last is a matter of strides."""
    held = _hold(tensor)
    return held.movedim(-1, 1) if layout == "nhwc" and held.ndim > 2 else held


def _in_layout(result: Any, layout: str) -> Any:
    return result.movedim(1, -1) if layout == "nhwc" else result


@contextlib.contextmanager
def _excusing_cubic(rank: int, name: str) -> Iterator[None]:
    try:
        yield
    except REJECTIONS:
        if name == "bicubic" and rank not in (0, 1, 2, 4) and not _has(rank, name):
            raise NotImplementedError("this release has no cubic at this rank") from None
        raise


def _sample(x: Any, grid: Any, name: str, padding_mode: Any, align_corners: Any) -> Any:
    with _excusing_cubic(x.ndim, name):
        return _sampler(x, grid, name, padding_mode, as_flag(align_corners))


def grid_sample(
    x: Tensor,
    grid: Tensor,
    opset: int,
    layout: str,
    mode: Attribute | None = None,
    padding_mode: Any = "zeros",
    align_corners: Any = 0,
) -> Any:
    name = opset16_mode(opset, mode)
    with _patience(x):
        result = _sample(_channels_first(x, layout), _hold(grid), name, padding_mode, align_corners)
    return _in_layout(result, layout)


def grid_sample_backward(
    x: Tensor,
    grid: Tensor,
    grad_output: Tensor,
    opset: int,
    layout: str,
    mode: Attribute | None = None,
    padding_mode: Any = "zeros",
    align_corners: Any = 0,
) -> tuple[Any, Any]:
    name = opset16_mode(opset, mode)
    inputs = _channels_first(x, layout), _hold(grid)
    upstream = _channels_first(grad_output, layout)
    # The operator takes numbers, so only the public function can be asked about an unknown name.
    if _backward == "autograd" or name not in _MODES or padding_mode not in _PADDINGS:
        for held in inputs:
            held.requires_grad_()
        with _patience(x):
            result = _sample(inputs[0], inputs[1], name, padding_mode, align_corners)
            # In the decomposition, nearest does not use the grid in a differentiable way.
            grad_x, grad_grid = torch.autograd.grad(
                result, inputs, upstream, materialize_grads=True
            )
    else:
        operator = getattr(
            torch.ops.aten, f"grid_sampler_{3 if len(x.shape) == 5 else 2}d_backward"
        )
        numbers = _MODES.index(name), _PADDINGS.index(padding_mode), align_corners
        with _excusing_cubic(len(x.shape), name):
            grad_x, grad_grid = operator(upstream, *inputs, *numbers, [True, True])
    return _in_layout(grad_x, layout), grad_grid
