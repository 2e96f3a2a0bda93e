"""ONNX Runtime, through its Python package.

Options: provider=NAME selects an execution provider, and any other goes to that provider. One that
is not built in is loaded from the package onnxruntime_ep_NAME.
"""

from __future__ import annotations

import functools
import importlib.util
import itertools
import os
from typing import Any

from tensorvet_adapters import (
    FITS_INT64,
    FLOATS,
    INTEGERS,
    Array,
    Attribute,
    NoDeviceError,
    excuse_if_too_large,
    plainest_inputs,
    ranks_taken,
    rejections,
    source_of,
    takes,
    versioned_capsule,
    without_cuda,
)
from tensorvet_onnx import Node, common_nodes, node_for
from tensorvet_onnx_model import Model
from tensorvet_tensor import Tensor

# Telemetry starts a thread at import, and would report every session that a run makes.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as core

NAME = "onnxruntime"
VERSION = ort.__version__
SUPPORTS: dict[str, dict[str, Any]] = {
    # Only the types that every release imports: a refusal must not have another cause.
    "is_contiguous": {"dtype": [*INTEGERS, *FLOATS], "lanes": 1, "device": "cpu", **FITS_INT64},
    "from_dlpack": {"dtype": [*INTEGERS, *FLOATS, "bfloat16"]},
    "to_dlpack": {
        "dtype": ["bool", *INTEGERS, *FLOATS],
        "source": ["own", "wrapped"],
        # The docstring of its __dlpack__ says that the OrtValue must outlive the capsule's use.
        "consumer if source=wrapped": "not outlives",
    },
    "grid_sample": {
        "dtype": FLOATS,
        "layout": "nchw",
        # The CPU has kernels for these. Other providers and releases may have more.
        "soft grid_dtype": "not bfloat16",
        "soft dtypes if dtype=float64": "same",
        "soft dtypes if grid_dtype=float64": "same",
        "soft dtype if opset=16": "not float64",
        "soft rank if mode=cubic": [0, 1, 2, 4],
    },
}
#: These derive from Exception alone. A failed check in a kernel arrives as any of them.
_ERRORS = (
    core.Fail,
    core.InvalidArgument,
    core.InvalidGraph,
    core.RuntimeException,
    core.EPFail,
)
REJECTIONS = rejections(*_ERRORS)

CPU = "CPUExecutionProvider"
_REFUSALS = (*REJECTIONS, core.NotImplemented)
_NO_KERNEL = NotImplementedError, "no kernel for these dtypes at this opset"
_NO_BFLOAT16 = "its NumPy interface has no bfloat16"
_provider = CPU
_provider_options: dict[str, str] = {}
#: The device of a provider that was loaded from a package.
_devices: list[Any] = []


def _unusable(provider: str, why: str) -> Exception:
    needs_cuda = provider.lower().startswith(("cuda", "tensorrt"))
    return without_cuda(why) if needs_cuda else NoDeviceError(why)


def select_provider(provider: str, options: dict[str, str]) -> None:
    """Makes open_session() use that execution provider. Its name may lack the usual ending."""
    global _provider, _provider_options, _devices, VERSION
    short = provider.lower().removesuffix("executionprovider")
    names = ort.get_all_providers()
    name = next((n for n in names if n.lower() == f"{short}executionprovider"), None)
    package = f"onnxruntime_ep_{short}"
    built_in = name in ort.get_available_providers()
    if not built_in and package.isidentifier() and importlib.util.find_spec(package):
        module = importlib.import_module(package)
        name = module.get_ep_name()
        ort.register_execution_provider_library(short, module.get_library_path())
        _devices = [device for device in ort.get_ep_devices() if device.ep_name == name][:1]
        if not _devices:
            raise _unusable(name, f"{package} finds no device")
        VERSION = f"{VERSION} {name} {_devices[0].ep_metadata.get('version', '')}".rstrip()
    elif name is None:
        raise ValueError(f"provider is {provider!r}, not one of {', '.join(names)}")
    elif not built_in:
        raise _unusable(name, f"this build of ONNX Runtime has no {name}")
    elif name != CPU:
        VERSION = f"{VERSION} {name}"
    elif options:
        raise ValueError(f"{CPU} takes no options, but got {', '.join(options)}")
    _provider, _provider_options = name, options
    _session_options.cache_clear()


@functools.cache
def _session_options(cpu_may_step_in: bool, optimizes: bool) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # An arena for each of several hundred sessions would keep every large output's memory.
    options.enable_cpu_mem_arena = False
    if _provider != CPU and not cpu_may_step_in:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if _devices:
        options.add_provider_for_devices(_devices, _provider_options)
    if not optimizes:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def open_session(model: bytes, cpu_may_step_in: bool = False, optimizes: bool = True) -> Any:
    """A session of the selected provider. It fails where that would leave a node to the CPU."""
    options = _session_options(cpu_may_step_in, optimizes)
    listed = () if _devices else ([_provider], [_provider_options])
    session = ort.InferenceSession(model, options, *listed, enable_fallback=False)
    session.disable_fallback()
    return session


def _plainest_node(opset: int, dtype: str = "float32", grid_dtype: str = "float32") -> Node:
    return Node(dtype, 4, grid_dtype, 4, opset)


def _declare_for_provider() -> None:
    try:
        open_session(_plainest_node(16).model())
    except _REFUSALS as error:
        raise _unusable(_provider, f"{_provider} cannot run GridSample here: {error}") from None
    later = [opset for opset in (20, 22) if not _lacks_kernel(_plainest_node(opset))]
    SUPPORTS["grid_sample"]["opset"] = [16, *later]
    # Beyond the nodes that were just tried, a provider may leave any to the CPU.
    plainest = {"dtype": "float32", "grid_dtype": "float32", "rank": 4}
    plainest.update(mode="linear", padding_mode="zeros", valid="yes")
    SUPPORTS["grid_sample"].update({f"soft {key}": value for key, value in plainest.items()})


def configure(provider: str = CPU, **provider_options: str) -> None:
    select_provider(provider, provider_options)
    if _provider == CPU:
        # A session costs as much as 30 calls.
        for node in itertools.chain(*map(common_nodes, FLOATS)):
            _session(node)
    else:
        _declare_for_provider()
    SUPPORTS["grid_sample"]["rank"] = ranks_taken([4, 5], lambda rank: _has(rank, "linear"))
    # The docstring of the public import names bool. Releases without it take bool only as uint8.
    if hasattr(ort.OrtValue, "from_dlpack"):
        SUPPORTS["from_dlpack"]["dtype"].append("bool")
    if not hasattr(core.OrtValue, "from_dlpack"):
        del SUPPORTS["from_dlpack"], SUPPORTS["is_contiguous"]
    if not hasattr(ort.OrtValue, "__dlpack__"):
        del SUPPORTS["to_dlpack"]


@functools.cache
def _lacks_kernel(plainest: Node) -> bool:
    """A provider that has no kernel for a valid node may fail with the class of any other error."""
    try:
        open_session(plainest.model())
    except core.InvalidGraph:
        return False
    except (core.NotImplemented, *_ERRORS):
        return True
    return False


@functools.lru_cache(maxsize=8192)
def _session(node: Node) -> Any:
    """A session, or else the type and text of the error to raise, so that both are cached."""
    # A kernel is chosen before its attributes are read, and a failed session costs as much as any.
    plain = _session(node._replace(attributes=())) if node.attributes and _provider == CPU else None
    if isinstance(plain, tuple) and plain[0] is NotImplementedError:
        return plain
    try:
        return open_session(node.model())
    except core.NotImplemented:
        return _NO_KERNEL
    except _ERRORS as error:
        if _provider == CPU or isinstance(error, core.InvalidGraph):
            return type(error), str(error)
        if _lacks_kernel(_plainest_node(node.opset, node.x_dtype, node.grid_dtype)):
            return _NO_KERNEL
        if takes(lambda: open_session(node.model(), cpu_may_step_in=True), _REFUSALS):
            return NotImplementedError, f"{_provider} leaves this node to the CPU"
        return type(error), str(error)


def _run(node: Node, x: Array, grid: Array) -> Any:
    session = _session(node)
    if isinstance(session, tuple):
        raise session[0](session[1])
    try:
        # It uses a dense array's memory in place, and makes its own copy of any other.
        return session.run(["y"], {"x": x, "grid": grid})[0]
    except core.NotImplemented as error:
        raise NotImplementedError(str(error)) from None


@functools.cache
def _has(rank: int, mode: str) -> bool:
    node = Node("float32", rank, "float32", rank, 20, (("mode", mode),))
    return takes(lambda: _run(node, *plainest_inputs(rank)), _REFUSALS)


def grid_sample(x: Tensor, grid: Tensor, opset: int, layout: str, **attributes: Attribute) -> Any:
    node = node_for(x, grid, opset, attributes)
    try:
        return _run(node, x.numpy(), grid.numpy())
    except REJECTIONS:
        cubic = attributes.get("mode") == ("cubic" if opset >= 20 else "bicubic")
        if cubic and node.x_rank not in (0, 1, 2, 4) and not _has(node.x_rank, "cubic"):
            raise NotImplementedError("this release has no cubic at this rank") from None
        raise


def run_onnx(model: Model, inputs: list[Tensor]) -> Any:
    """It keeps no session: most models come once, and loading one is part of what is tested."""
    if any(tensor.dtype == "bfloat16" for tensor in inputs):
        raise NotImplementedError(_NO_BFLOAT16)
    feeds = {name: tensor.numpy() for name, tensor in zip(model.input_names, inputs)}
    try:
        # Setting up the optimizers takes most of a call, and one node without constants leaves
        # them next to nothing to do.
        session = open_session(model, optimizes=model.has_constants)
        if any(output.type == "tensor(bfloat16)" for output in session.get_outputs()):
            raise NotImplementedError(_NO_BFLOAT16)
        return session.run(model.output_names, feeds)
    except core.NotImplemented:
        raise NotImplementedError(_NO_KERNEL[1]) from None


def _import(tensor: Tensor) -> Any:
    """The public function takes a producer or a capsule, and the one beneath it a capsule."""
    if not hasattr(core.OrtValue, "from_dlpack"):
        raise NotImplementedError("this build has no DLPack import")
    capsule = versioned_capsule(tensor)
    if hasattr(ort.OrtValue, "from_dlpack"):
        return ort.OrtValue.from_dlpack(capsule or tensor)
    return core.OrtValue.from_dlpack(capsule or tensor.__dlpack__())


def from_dlpack(tensor: Tensor) -> Any:
    value = _import(tensor)
    # numpy() gives the types that NumPy lacks as unsigned integers.
    held = value.data_type().removeprefix("tensor(").removesuffix(")")
    plain = held in ("bool", "float16", "float", "double", *INTEGERS)
    return value.numpy().copy() if plain else value


def to_dlpack(tensor: Tensor) -> Any:
    if not hasattr(ort.OrtValue, "__dlpack__"):
        raise NotImplementedError("this release has no DLPack export")
    array = tensor.numpy()
    if source_of(tensor) == "wrapped":
        return ort.OrtValue.ortvalue_from_numpy(array)
    value = ort.OrtValue.ortvalue_from_shape_and_type(array.shape, array.dtype)
    if array.size:
        value.update_inplace(array.copy())
    return value


def is_contiguous(tensor: Tensor) -> bool:
    """It imports contiguous tensors only, and has no other way to ask."""
    try:
        _import(tensor)
    except NotImplementedError:
        raise
    except REJECTIONS:
        excuse_if_too_large(tensor)
        return False
    return True
