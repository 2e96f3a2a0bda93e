"""ONNX Runtime, through its Python package. Option: provider=NAME, an execution provider."""

from __future__ import annotations

import functools
import os
from typing import Any

from tensorvet_adapters import (
    FLOATS,
    INTEGERS,
    Attribute,
    NoDeviceError,
    require_countable_bytes,
)
from tensorvet_onnx import grid_sample_model
from tensorvet_tensor import Tensor

# Telemetry starts a thread at import, and would report every session that a run makes.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as core

NAME = "onnxruntime"
VERSION = ort.__version__
SUPPORTS: dict[str, dict[str, Any]] = {
    # Only the types that every release imports: a refusal must not have another cause.
    "is_contiguous": {"dtype": [*INTEGERS, *FLOATS], "lanes": 1, "device": "cpu"},
    "from_dlpack": {"dtype": ["bool", *INTEGERS, *FLOATS, "bfloat16"]},
    # Its kernels take images and volumes. Ranks below 3 are invalid, and so are still sent.
    "grid_sample": {"dtype": FLOATS, "layout": "nchw", "rank": [0, 1, 2, 4, 5]},
}

CPU = "CPUExecutionProvider"
#: These derive from Exception alone. A failed check in a kernel arrives as any of them.
REFUSALS = (core.Fail, core.InvalidArgument, core.InvalidGraph, core.RuntimeException)
_provider = CPU


def configure(provider: str = CPU) -> None:
    global _provider, VERSION
    names = {name.lower(): name for name in ort.get_all_providers()}
    name = names.get(provider.lower()) or names.get(f"{provider.lower()}executionprovider")
    if name is None:
        raise ValueError(f"provider is {provider!r}, not one of {', '.join(names.values())}")
    if name == CPU:
        return
    if name not in ort.get_available_providers():
        raise NoDeviceError(f"this build of ONNX Runtime has no {name}")
    try:
        _open(grid_sample_model("float32", "float32", 16, {}), name)
    except (*REFUSALS, core.EPFail, core.NotImplemented, RuntimeError, ValueError) as error:
        raise NoDeviceError(f"{name} cannot run GridSample here: {error}") from None
    _provider, VERSION = name, f"{VERSION} {name}"


def _open(model: bytes, provider: str) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # An arena for each of several hundred sessions would keep every large output's memory.
    options.enable_cpu_mem_arena = False
    if provider != CPU:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = ort.InferenceSession(model, options, [provider], enable_fallback=False)
    session.disable_fallback()
    return session


@functools.lru_cache(maxsize=4096)
def _session(x_dtype: str, grid_dtype: str, opset: int, *attributes: tuple[str, Attribute]) -> Any:
    """A session, or else the type and text of the error to raise, so that both are cached."""
    model = grid_sample_model(x_dtype, grid_dtype, opset, dict(attributes))
    try:
        session = _open(model, CPU)
    except core.NotImplemented:
        return NotImplementedError, "no kernel for these dtypes at this opset"
    except REFUSALS as error:
        return RuntimeError, str(error)
    try:
        return session if _provider == CPU else _open(model, _provider)
    except (*REFUSALS, core.NotImplemented):
        return NotImplementedError, f"{_provider} leaves this node to the CPU"


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    if len(x.shape) == 5 and attributes.get("mode") in ("cubic", "bicubic"):
        raise NotImplementedError("cubic is for images only")
    session = _session(x.dtype, grid.dtype, opset, *sorted(attributes.items()))
    if isinstance(session, tuple):
        raise session[0](session[1])
    try:
        # It uses a dense array's memory in place, and makes its own copy of any other.
        return session.run(["y"], {"x": x.numpy(), "grid": grid.numpy()})[0]
    except core.NotImplemented as error:
        raise NotImplementedError(str(error)) from None
    except REFUSALS as error:
        raise RuntimeError(str(error)) from None


def _import(tensor: Tensor) -> Any:
    if not hasattr(core.OrtValue, "from_dlpack"):
        raise NotImplementedError("this build has no DLPack import")
    try:
        return core.OrtValue.from_dlpack(tensor.__dlpack__())
    except REFUSALS as error:
        raise RuntimeError(str(error)) from None


def from_dlpack(tensor: Tensor) -> Any:
    value = _import(tensor)
    return value if tensor.dtype == "bfloat16" else value.numpy()


def is_contiguous(tensor: Tensor) -> bool:
    """It imports contiguous tensors only, and has no other way to ask."""
    require_countable_bytes(tensor)
    try:
        _import(tensor)
    except NotImplementedError:
        raise
    except RuntimeError:
        return False
    return True
