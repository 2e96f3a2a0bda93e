"""Apache TVM: the tensors of its runtime, and TOPI's grid_sample compiled with LLVM."""

from __future__ import annotations

import functools
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from tensorvet_adapters import (
    FLOATS,
    INTEGERS,
    OPSET16_NAMES,
    Attribute,
    opset16_mode,
    rejections,
    versioned_capsule,
)
from tensorvet_tensor import Tensor

# Where PyTorch is installed too, the import would otherwise compile an extension for it.
os.environ.setdefault("TVM_FFI_DISABLE_TORCH_C_DLPACK", "1")

import tvm
import tvm_ffi
from tvm import te, topi

NAME = "tvm"
VERSION = tvm.__version__
SUPPORTS: dict[str, dict[str, Any]] = {
    "to_dlpack": {"dtype": ["bool", *INTEGERS, *FLOATS], "source": "own"},
    "grid_sample": {
        "dtype": FLOATS,
        "dtypes": "same",
        "layout": "nchw",
        "rank": [4, 5],
        # TOPI documents no cubic at rank 5.
        "mode if rank=5": "not cubic",
        # TOPI takes a bool, and each further value would be a kernel to compile.
        "align_corners": [0, 1],
        **OPSET16_NAMES,
    },
}
REJECTIONS = rejections()
_kernels: dict[object, Any] = {}


def is_contiguous(tensor: Tensor) -> bool:
    """Its tensors are those of tvm-ffi, whose import alone takes any strides."""
    return bool(tvm_ffi.from_dlpack(tensor).is_contiguous())


def from_dlpack(tensor: Tensor) -> Any:
    return tvm.runtime.from_dlpack(versioned_capsule(tensor) or tensor)


def to_dlpack(tensor: Tensor) -> Any:
    return tvm.runtime.tensor(tensor.numpy())


@functools.cache
def _cache() -> Path:
    """A kernel takes seconds to compile, so all workers share them until a file of TVM changes."""
    libraries = [library._name for library in tvm.base._LOADED_LIBS.values()]
    files = [*libraries, *sorted(Path(tvm.__file__).parent.rglob("*.py"))]
    stamps = [(str(file), os.stat(file).st_mtime_ns) for file in files]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "tensorvet" / f"tvm-{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"


def _kernel(dtype: str, rank: int, *attributes: Any) -> Any:
    """For all extents. Also the dtype of its output, which TOPI chooses."""
    key = hashlib.sha256(repr((dtype, rank, attributes)).encode()).hexdigest()
    path = next(_cache().glob(f"{key}-*.so"), None)
    if path is None:
        batch, *extents = (te.var(f"n{i}", "int64") for i in range(2 * rank - 2))
        x = te.placeholder((batch, *extents[: rank - 1]), dtype, "x")
        grid = te.placeholder((batch, rank - 2, *extents[rank - 1 :]), dtype, "grid")
        y = topi.image.grid_sample(x, grid, *attributes)
        path, draft = _cache() / f"{key}-{y.dtype}.so", _cache() / f"draft-{os.getpid()}.so"
        path.parent.mkdir(parents=True, exist_ok=True)
        tvm.compile(te.create_prim_func([x, grid, y]), "llvm").export_library(str(draft))
        draft.replace(path)
    return tvm.runtime.load_module(str(path)), path.stem.rpartition("-")[2]


def grid_sample(
    x: Tensor,
    grid: Tensor,
    opset: int,
    layout: str,
    mode: Attribute | None = None,
    padding_mode: Attribute = "zeros",
    align_corners: Attribute = 0,
) -> Any:
    name, rank = opset16_mode(opset, mode), len(x.shape)
    axes = "NCHW" if rank == 4 else "NCDHW"
    key = x.dtype, rank, name, axes, padding_mode, bool(align_corners)
    if key not in _kernels:
        with x.compiling():
            _kernels[key] = _kernel(*key)
    kernel, dtype = _kernels[key]
    y = tvm.runtime.empty((*x.shape[:2], *grid.shape[1:-1]), dtype)
    # TOPI's grid has the coordinates on axis 1.
    kernel(tvm.runtime.tensor(x.numpy()), tvm.runtime.tensor(np.moveaxis(grid.numpy(), -1, 1)), y)
    return y.numpy()
