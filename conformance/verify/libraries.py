"""Each library's answer to a case. NotImplementedError means that it cannot be asked."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from .arrays import Array, Json, capsule, dense, strides_of

REAL_FLOATS = ("float16", "bfloat16", "float32", "float64")


def plain_descriptor(tensor: Json) -> None:
    if tensor["dtype"] != "float32" or set(tensor) - {"dtype", "shape", "strides"}:
        raise NotImplementedError


class Library:
    """Layouts, strides and missing dtypes are converted here, since only values are in question."""

    module_name = ""

    def __init__(self) -> None:
        self.module: Any = importlib.import_module(self.module_name)

    def answer(self, case: Json) -> Array:
        attributes = case.get("attributes", {})
        # The values of an export are its input's, and ownership is no matter of values.
        if case["op"] == "to_dlpack" or (
            case["op"] == "from_dlpack" and attributes.keys() - {"capsule", "deleter"}
        ):
            raise NotImplementedError
        return getattr(self, case["op"])(**case["inputs"], **attributes)

    def is_contiguous_as(self, tensor: Json, order: str) -> bool:
        raise NotImplementedError

    def is_contiguous(self, tensor: Json) -> bool:
        raise NotImplementedError

    def from_dlpack(self, tensor: Json, **attributes: Any) -> Array:
        raise NotImplementedError

    def sample(self, x: Array, grid: Array, opset: int, attributes: Json) -> Array:
        raise NotImplementedError

    def grid_sample_backward(self, x: Json, grid: Json, grad_output: Json, **more: Any) -> Json:
        """Each gradient by its name, with the dtype that it would have."""
        raise NotImplementedError

    def grid_sample(
        self, x: Json, grid: Json, opset: int = 22, layout: str = "nchw", **attributes: Any
    ) -> Array:
        pixels, points = dense(x), dense(grid)
        channels_last = layout == "nhwc" and pixels.ndim >= 2
        if channels_last:
            pixels = np.moveaxis(pixels, -1, 1)
        work = "float32" if x["dtype"] == grid["dtype"] == "float32" else "float64"
        if grid["dtype"] in REAL_FLOATS:
            points = points.astype(work)

        def part(plane: Array) -> Array:
            return self.sample(np.array(plane, work, order="C"), points, opset, attributes)

        result = part(pixels.real)
        if pixels.dtype.kind == "c":
            result = result + 1j * part(pixels.imag)
        result = result.astype(pixels.dtype)
        return np.moveaxis(result, 1, -1) if channels_last else result


class Torch(Library):
    module_name = "torch"

    def describe(self, tensor: Json) -> Any:
        plain_descriptor(tensor)
        if min(strides_of(tensor), default=0) < 0:
            raise NotImplementedError  # empty_strided reads a negative stride as "work it out"
        try:
            return self.module.empty_strided(tensor["shape"], strides_of(tensor), device="meta")
        except RuntimeError as error:  # a negative extent, or a size in bytes past int64
            raise NotImplementedError from error

    def is_contiguous(self, tensor: Json) -> bool:
        return bool(self.describe(tensor).is_contiguous())

    def is_contiguous_as(self, tensor: Json, order: str) -> bool:
        torch, view = self.module, self.describe(tensor)
        if order == "any":
            return bool(torch.ops.aten.is_non_overlapping_and_dense(view))
        if order == "column_major":
            return bool(view.permute(list(reversed(range(view.ndim)))).is_contiguous())
        layout = torch.channels_last_3d if view.ndim == 5 else torch.channels_last
        return bool(view.is_contiguous(memory_format=layout))

    def from_dlpack(self, tensor: Json, **attributes: Any) -> Array:
        held = self.module.from_dlpack(capsule(tensor, attributes.get("deleter", True)))
        return (held.float() if tensor["dtype"] == "bfloat16" else held).numpy().copy()

    def forward(self, x: Any, grid: Any, opset: int, attributes: Json) -> Any:
        torch, prefix = self.module, "bi" if opset == 16 else ""
        names = {prefix + "linear": "bilinear", "nearest": "nearest", prefix + "cubic": "bicubic"}
        mode = names.get(attributes.get("mode", prefix + "linear"))
        if mode is None or x.ndim > 5:
            raise NotImplementedError
        if (x.ndim, mode) == (5, "bicubic") and torch.__version__ < "2.16":
            raise NotImplementedError
        if x.ndim == grid.ndim == 3 and grid.shape[-1] == 1:
            rows = torch.cat([grid, torch.zeros_like(grid)], -1)[:, None]
            return self.forward(x[:, :, None], rows, opset, attributes)[:, :, 0]
        padding, align = attributes.get("padding_mode", "zeros"), attributes.get("align_corners", 0)
        return torch.nn.functional.grid_sample(x, grid, mode, padding, bool(align))

    def sample(self, x: Array, grid: Array, opset: int, attributes: Json) -> Array:
        tensor = self.module.from_numpy
        return self.forward(tensor(x), tensor(grid), opset, attributes).numpy()

    def grid_sample_backward(self, x: Json, grid: Json, grad_output: Json, **more: Any) -> Json:
        if grid["dtype"] not in REAL_FLOATS:
            raise NotImplementedError
        tensor = self.module.from_numpy
        pixels, points, upstream = (tensor(dense(t).astype("f8")) for t in (x, grid, grad_output))
        leaves = pixels.requires_grad_(), points.requires_grad_()
        axis = -1 if more.get("layout") == "nhwc" else 1
        output = self.forward(pixels.movedim(axis, 1), points, more.get("opset", 22), more)
        grad_x, grad_grid = self.module.autograd.grad(output.movedim(1, axis), leaves, upstream)
        return {
            "grad_x": (grad_x.numpy(), x["dtype"]),
            "grad_grid": (grad_grid.numpy(), grid["dtype"]),
        }


def onnx_model(x: Array, grid: Array, opset: int, attributes: Json) -> Any:
    helper = importlib.import_module("onnx.helper")
    *inputs, output = (
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in (("x", x), ("grid", grid), ("y", x))
    )
    node = helper.make_node("GridSample", ["x", "grid"], ["y"], **attributes)
    graph = helper.make_graph([node], "case", inputs, [output])
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


class OnnxRuntime(Library):
    module_name = "onnxruntime"

    def load(self, tensor: Json, deleter: bool = True) -> Any:
        value = self.module.capi.onnxruntime_pybind11_state.OrtValue
        if not hasattr(value, "from_dlpack") or tensor["dtype"].startswith(("bfloat", "complex")):
            raise NotImplementedError
        # Older releases take a second argument.
        flag = [tensor["dtype"] == "bool"] * ("is_bool_tensor" in value.from_dlpack.__doc__)
        return value.from_dlpack(capsule(tensor, deleter), *flag)

    def is_contiguous(self, tensor: Json) -> bool:
        plain_descriptor(tensor)
        try:
            self.load(tensor)
        except RuntimeError as error:
            if "contiguous" not in str(error):
                raise NotImplementedError from error
            return False
        return True

    def from_dlpack(self, tensor: Json, **attributes: Any) -> Array:
        return self.load(tensor, attributes.get("deleter", True)).numpy().copy()

    def sample(self, x: Array, grid: Array, opset: int, attributes: Json) -> Array:
        beyond = x.ndim == grid.ndim and (x.ndim == 3 or x.ndim > 5)
        if beyond or (x.ndim == 5 and attributes.get("mode") == "cubic"):
            raise NotImplementedError
        options = self.module.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        model = onnx_model(x, grid, opset, attributes).SerializeToString()
        try:
            session = self.module.InferenceSession(model, options, ["CPUExecutionProvider"])
        except self.module.capi.onnxruntime_pybind11_state.NotImplemented as error:
            raise NotImplementedError from error
        return session.run(None, {"x": x, "grid": grid})[0]


class OnnxReference(Library):
    """The only witness for cubic above rank 4 and for ranks above 5, and asked nothing else."""

    module_name = "onnx"

    def sample(self, x: Array, grid: Array, opset: int, attributes: Json) -> Array:
        if x.ndim < 5 or (x.ndim == 5 and attributes.get("mode") != "cubic"):
            raise NotImplementedError
        evaluator = importlib.import_module("onnx.reference").ReferenceEvaluator
        return evaluator(onnx_model(x, grid, opset, attributes)).run(None, {"x": x, "grid": grid})[
            0
        ]


LIBRARIES = {"torch": Torch, "onnxruntime": OnnxRuntime, "onnx-reference": OnnxReference}
