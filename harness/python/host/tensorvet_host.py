"""Runs a Python file as a tensorvet plug-in: tensorvet_host.py BRIDGE PLUGIN.py [KEY=VALUE]...

It runs in the interpreter of the library under test, and needs only NumPy there.
"""

from __future__ import annotations

import copy
import ctypes
import faulthandler
import functools
import gc
import importlib.util
import os
import signal
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import tensorvet_abi as abi
import tensorvet_onnx_model as onnx_model

REJECTIONS = (ValueError, TypeError, BufferError, RuntimeError)
#: A table that lacks a code refuses it too, as do a failed allocation and an assertion on a device.
ODD_REJECTIONS = (LookupError, OverflowError, MemoryError, AssertionError)
ERROR_CLASSES = ("any", "rank", "shape", "dtype", "attribute", "empty_input", "overflow", "layout")
MAX_FRAMES = 64
MAX_DECODED = 10_000
DEVICES = {"cpu": abi.CPU, "cuda": abi.CUDA}


def load_module(path: Path, options: dict[str, str]) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"tensorvet_plugin_{path.stem}", path)
    assert spec is not None  # The path ends in .py.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    # Not by the loader, which would leave a __pycache__ folder beside the user's file.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), module.__dict__)
    if hasattr(module, "configure"):
        module.configure(**options)
    elif options:
        raise TypeError(f"it has no configure(), but got the option {next(iter(options))}")
    return module


def list_supports(declared: object) -> list[abi.Support]:
    """An operation without limits gets one line with no feature."""
    if not isinstance(declared, Mapping) or not all(
        isinstance(limits, Mapping) for limits in declared.values()
    ):
        raise TypeError("its SUPPORTS must map each operation to a dict of limits")

    def spell(values: Any) -> str:
        if isinstance(values, bool):
            return "no,yes" if values else "no"
        if isinstance(values, (str, int, float)):
            return str(values)
        return ",".join("x".join(map(str, v)) if isinstance(v, list) else str(v) for v in values)

    return [
        abi.Support(abi.to_c(op), abi.to_c(feature), abi.to_c(spell(values)))
        for op, features in declared.items()
        for feature, values in (features or {"": ""}).items()
    ]


def list_rejections(named: object) -> tuple[type[Exception], ...]:
    """The exception types that mean a rejection: the default ones, and the plug-in's own."""
    own = tuple(named) if isinstance(named, (tuple, list, set, frozenset)) else (named,)
    for item in own:
        if not (isinstance(item, type) and issubclass(item, Exception)):
            raise TypeError(f"its REJECTIONS holds {item!r}, which is no subclass of Exception")
    return (*REJECTIONS, *own)


def describe(error: BaseException) -> str:
    """The exception on one line, then where in the plug-in it was raised."""
    frames = traceback.format_tb(error.__traceback__)[1:][-3:]
    return f"{type(error).__name__}: {error}\n{''.join(frames)}".rstrip()


def call_onnx(function: Callable[..., Any], op: str, /, *tensors: Any, **attributes: Any) -> Any:
    """Calls a plug-in's run_onnx as if it were the function of one operation."""
    return function(*onnx_model.make_model(op, attributes, tensors))


def make_call(bridge: abi.Bridge, module: ModuleType) -> Callable[[int], int]:
    # Here, so that a missing NumPy gets a hint.
    from tensorvet_consumer import Consumer, RefusedError
    from tensorvet_producer import Producer
    from tensorvet_tensor import (
        ArrayTensor,
        NoViewError,
        Tensor,
        attributes_of,
        deliver,
        turn_off_pool,
    )

    turn_off_pool()
    rejections = list_rejections(getattr(module, "REJECTIONS", ()))
    consumer, producer = Consumer(bridge, rejections), Producer(bridge, rejections)

    decoded: dict[bytes, dict[str, Any]] = {}
    tensor_size = abi.DLTENSOR.size

    def end(address: int, status: int, message: str, error_class: object = None) -> int:
        number = ERROR_CLASSES.index(error_class) if error_class in ERROR_CLASSES else 0
        abi.Call.from_address(address).set_error(address, number, abi.to_c(message))
        return status

    def reject(address: int, error: BaseException) -> int:
        message = f"{type(error).__name__}: {error}"
        return end(address, abi.REJECTED, message, getattr(error, "error_class", None))

    def decline(address: int, error: NotImplementedError) -> int:
        if isinstance(error, NoViewError):
            bridge.excuse(address)
        return end(address, abi.UNSUPPORTED, str(error) or "not implemented")

    def run(address: int) -> int:
        call = abi.Call.from_address(address)
        name = call.op.decode()
        is_onnx = name.startswith(onnx_model.PREFIX)
        function = getattr(module, "run_onnx" if is_onnx else name, None)
        if function is None:
            bridge.excuse(address)
            return end(address, abi.UNSUPPORTED, "no run_onnx" if is_onnx else "not implemented")
        if is_onnx:
            function = functools.partial(call_onnx, function, name)
        if call.export_request:
            try:
                consumer.test(call, function)
            except NotImplementedError as error:
                return decline(address, error)
            except RefusedError as refusal:
                return reject(address, refusal.args[0])
            return abi.OK

        # The attributes of a handover shape the capsule, and are not for the function.
        attributes: dict[str, Any] = {}
        if not call.is_offered:
            key = bridge.attributes_key(address)
            if len(decoded) > MAX_DECODED:
                decoded.clear()
            attributes = decoded.get(key) or decoded.setdefault(key, attributes_of(call))
        first = call.inputs
        kind = Tensor
        if call.is_offered:
            kind, function = (
                producer.type_for(call),
                functools.partial(producer.offer, call, function),
            )
        if call.is_generic:
            kind = ArrayTensor
            attributes = {key: copy.copy(value) for key, value in attributes.items()}
        inputs = [kind(bridge, call, i, first + i * tensor_size) for i in range(call.num_inputs)]
        declines: tuple[type[Exception], ...] = rejections + ODD_REJECTIONS * call.is_odd
        refusals = (Exception,) if call.is_invalid else declines
        try:
            result = function(*inputs, **attributes)
        except NotImplementedError as error:
            return decline(address, error)
        except RecursionError:
            raise
        except refusals as error:
            return reject(address, error)
        most = call.outputs + call.spare_outputs
        several = (most > 1 or is_onnx) and isinstance(result, (tuple, list))
        results = result if several else (result,)
        try:
            # A function may return what it has updated, but that is read where it lies.
            for output in results[: call.outputs] if len(results) <= most else results:
                deliver(bridge, address, output)
        except declines:
            if call.is_invalid:
                return end(address, abi.REJECTED, "its result cannot be read")
            if not call.is_odd:
                raise
            return end(address, abi.UNSUPPORTED, "it holds the tensor, and cannot show how")
        if call.is_strict:
            bridge.note_event(b"result-dropped")
        return abi.OK

    def guarded(address: int) -> int:
        try:
            return run(address)
        except BaseException as error:  # SystemExit too: nothing may unwind into C.
            bridge.name_exception(address, abi.to_c(type(error).__name__))
            for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))[-MAX_FRAMES:]):
                code = frame.f_code
                names = abi.to_c(code.co_name), abi.to_c(code.co_filename)
                bridge.add_frame(address, *names, line or 0)
            return end(address, abi.INTERNAL_ERROR, f"{type(error).__name__}: {error}")

    return guarded


def make_plugin(bridge: abi.Bridge, path: Path, options: dict[str, str]) -> abi.Plugin:
    module = load_module(path, options)
    supports = list_supports(getattr(module, "SUPPORTS", {}))
    device = getattr(module, "DEVICE", "cpu")
    if device not in DEVICES:
        raise ValueError(f'its DEVICE is {device!r}, but must be "cpu" or "cuda"')
    return abi.Plugin(
        abi_version=1,
        size=ctypes.sizeof(abi.Plugin),
        name=abi.to_c(getattr(module, "NAME", path.stem)),
        version=abi.to_c(getattr(module, "VERSION", "")),
        device_type=DEVICES[device],
        call=abi.CallFunction(make_call(bridge, module)),
        supports=(abi.Support * len(supports))(*supports),
        num_supports=len(supports),
    )


def hint_for(error: BaseException) -> str:
    if isinstance(error, ImportError):
        return (
            f"the interpreter is {sys.executable}; install what is missing there, or name one "
            "that has the library and NumPy with --python"
        )
    return "no case has run yet, so this is not a finding"


def trace_python(bridge: abi.Bridge) -> None:
    """Lets the bridge's signal handler get Python's frames, which only faulthandler can give."""
    number = signal.SIGRTMIN + 6
    faulthandler.register(number, file=bridge.trace_python(number), all_threads=True)


def main() -> None:
    bridge = abi.Bridge(sys.argv[1])
    bridge.begin(ctypes.pythonapi.PyCapsule_GetName, ctypes.pythonapi.PyCapsule_GetPointer)
    # NumPy would start a thread for each core, and they spin for a while after every restart.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    options = dict(option.split("=", 1) for option in sys.argv[3:])
    try:
        plugin = make_plugin(bridge, Path(sys.argv[2]), options)
    except BaseException as error:
        no_device = getattr(error, "no_device", False)
        message = str(error) if no_device or isinstance(error, ImportError) else describe(error)
        bridge.fail(no_device, abi.to_c(message), abi.to_c(hint_for(error)))
        return
    trace_python(bridge)
    gc.freeze()  # Or each forked copy's collector would touch, and so copy, the whole library.
    bridge.serve(plugin, abi.ForkFunction(os.fork), abi.CollectFunction(gc.collect))


if __name__ == "__main__":
    main()
