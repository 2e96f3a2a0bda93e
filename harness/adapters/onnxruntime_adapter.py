"""ONNX Runtime, through its Python package.

Options: provider=NAME selects an execution provider, and any other goes to that provider.
"""

from __future__ import annotations

import functools
import itertools
import os
from typing import Any

from tensorvet_adapters import FLOATS, INTEGERS, Attribute, NoDeviceError, excuse_if_too_large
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
_provider_options: dict[str, str] = {}


def configure(provider: str = CPU, **provider_options: str) -> None:
    global _provider, _provider_options, VERSION
    names = {name.lower(): name for name in ort.get_all_providers()}
    name = names.get(provider.lower()) or names.get(f"{provider.lower()}executionprovider")
    if name is None:
        raise ValueError(f"provider is {provider!r}, not one of {', '.join(names.values())}")
    if name == CPU and provider_options:
        raise ValueError(f"{CPU} takes no options, but got {', '.join(provider_options)}")
    if name == CPU:
        return _open_common_sessions()
    if name not in ort.get_available_providers():
        raise NoDeviceError(f"this build of ONNX Runtime has no {name}")
    _provider, _provider_options, VERSION = name, provider_options, f"{VERSION} {name}"
    try:
        _open(grid_sample_model("float32", "float32", 16, {}), name)
    except (*REFUSALS, core.EPFail, core.NotImplemented, RuntimeError, ValueError) as error:
        raise NoDeviceError(f"{name} cannot run GridSample here: {error}") from None


def _open(model: bytes, provider: str) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # An arena for each of several hundred sessions would keep every large output's memory.
    options.enable_cpu_mem_arena = False
    if provider != CPU:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    settings = _provider_options if provider != CPU else {}
    session = ort.InferenceSession(model, options, [provider], [settings], enable_fallback=False)
    session.disable_fallback()
    return session


@functools.lru_cache(maxsize=4096)
def _session(x_dtype: str, grid_dtype: str, opset: int, *attributes: tuple[str, Attribute]) -> Any:
    """A session, or else the type and text of the error to raise, so that both are cached."""
    if attributes and isinstance(plain := _session(x_dtype, grid_dtype, opset), tuple):
        return plain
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


def _open_common_sessions() -> None:
    """A session costs as much as 30 calls, and only those opened while loading outlive a crash."""
    for x_dtype, grid_dtype, opset in itertools.product(FLOATS, FLOATS, (16, 20, 22)):
        prefix = "bi" if opset < 20 else ""
        values = {
            "align_corners": (None, 0, 1),
            "mode": (None, f"{prefix}linear", "nearest", f"{prefix}cubic"),
            "padding_mode": (None, "zeros", "border", "reflection"),
        }
        for chosen in itertools.product(*values.values()):
            given = [item for item in zip(values, chosen) if item[1] is not None]
            _session(x_dtype, grid_dtype, opset, *given)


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
    try:
        value = _import(tensor)
    except RuntimeError:
        if tensor.dtype == "bool" and "is_bool_tensor" in str(core.OrtValue.from_dlpack.__doc__):
            raise NotImplementedError("this release takes bool only as flagged uint8") from None
        raise
    return value if tensor.dtype == "bfloat16" else value.numpy()


def is_contiguous(tensor: Tensor) -> bool:
    """It imports contiguous tensors only, and has no other way to ask."""
    try:
        _import(tensor)
    except NotImplementedError:
        raise
    except RuntimeError:
        excuse_if_too_large(tensor)
        return False
    return True
