"""GridSample calls as published models make them. The shapes are theirs; the values are made up."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from workloads import MODES

PADDINGS = ("zeros", "border", "reflection")

# From the shape of the grid and the extents of x, to a float32 grid.
GridMaker = Callable[[tuple[int, ...], tuple[int, ...]], Any]


def _torch() -> Any:
    return importlib.import_module("torch")


def scattered(shape: tuple[int, ...], _: tuple[int, ...]) -> Any:
    """Unrelated points all over the image."""
    return _torch().rand(shape) * 2 - 1


def affine(shape: tuple[int, ...], _: tuple[int, ...]) -> Any:
    """A rotation and zoom, whose corners leave the image."""
    batch, *points, rank = shape
    theta = _torch().eye(rank, rank + 1) + 0.15 * _torch().randn(batch, rank, rank + 1)
    return _torch().nn.functional.affine_grid(theta, (batch, 1, *points), False).contiguous()


def flow(shape: tuple[int, ...], extents: tuple[int, ...]) -> Any:
    """Each pixel moved by a smooth field of a few pixels."""
    batch, *points, rank = shape
    functional = _torch().nn.functional
    coarse = 4 * _torch().randn(batch, rank, *(n // 16 + 2 for n in points))
    field = functional.interpolate(coarse, points, mode="bilinear" if rank == 2 else "trilinear")
    theta = _torch().eye(rank, rank + 1).repeat(batch, 1, 1)
    still = functional.affine_grid(theta, (batch, 1, *points), False)
    return (still + field.movedim(1, -1) * 2 / _torch().tensor(extents[::-1])).contiguous()


def lookup(shape: tuple[int, ...], extents: tuple[int, ...]) -> Any:
    """A square of neighbouring pixels around one place in each image."""
    torch = _torch()
    steps = [torch.arange(n) - n // 2 for n in shape[1:3]]
    square = torch.stack(torch.meshgrid(*steps, indexing="ij"), -1)
    return torch.rand(shape[0], 1, 1, 2) * 2 - 1 + square * 2 / torch.tensor(extents[::-1])


def queries(shape: tuple[int, ...], _: tuple[int, ...]) -> Any:
    """A few points close to each of many places."""
    return scattered((*shape[:-2], 1, shape[-1]), ()) + 0.03 * _torch().randn(shape)


def rays(shape: tuple[int, ...], _: tuple[int, ...]) -> Any:
    """The last axis of points walks along a straight line."""
    start, end = (scattered((*shape[:-2], 1, shape[-1]), ()) for _ in range(2))
    return start + (end - start) * _torch().linspace(0, 1, shape[-2])[:, None]


@dataclass(frozen=True)
class ModelWorkload:
    use: str
    # Channels first, whatever the layout.
    shape: tuple[int, ...]
    points: tuple[int, ...]
    make_grid: GridMaker
    mode: str = "linear"
    padding: str = "zeros"
    align_corners: bool = False
    layout: str = "nchw"
    dtype: str = "float32"

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"{self.use} {shape} {self.mode} {self.padding} {self.layout} {self.dtype}"

    def cells(self) -> list[str]:
        """Its use, the shape of x, and where it differs from the usual call."""
        usual = ("linear", "zeros", "nchw", "float32")
        own = [w for w in (self.mode, self.padding, self.layout, self.dtype) if w not in usual]
        return [self.use, "x".join(map(str, self.shape)), ", ".join(own)]

    def attributes(self) -> dict[str, str | int]:
        """Those that ONNX has."""
        aligned = int(self.align_corners)
        return {"mode": self.mode, "padding_mode": self.padding, "align_corners": aligned}

    def inputs(self) -> tuple[Any, Any]:
        """x with its channels first, which is a view if the layout is nhwc, and the grid."""
        torch = _torch()
        torch.manual_seed(0)
        dtype = getattr(torch, self.dtype)
        x = torch.randn(self.shape, dtype=dtype)
        if self.layout == "nhwc":
            x = x.movedim(1, -1).contiguous().movedim(-1, 1)
        shape = (self.shape[0], *self.points, len(self.points))
        return x, self.make_grid(shape, self.shape[2:]).to(dtype)

    def torch_call(self, x: Any, grid: Any) -> Any:
        mode, padding = MODES.index(self.mode), PADDINGS.index(self.padding)
        return _torch().grid_sampler(x, grid, mode, padding, self.align_corners)


_ATTENTION = ModelWorkload("deformable attention", (8, 32, 100, 150), (900, 4), queries)
_WARP = ModelWorkload("feature warp", (1, 64, 96, 160), (96, 160), flow, align_corners=True)
_FRAME = ModelWorkload("frame warp", (1, 3, 720, 1280), (720, 1280), flow, padding="border")
_TRIPLANE = ModelWorkload("triplane", (3, 32, 256, 256), (1024, 48), rays)
_KEYPOINTS = ModelWorkload("descriptors", (1, 256, 60, 80), (1, 1024), scattered)
_AUGMENT = ModelWorkload("augmentation", (16, 3, 224, 224), (224, 224), affine, "cubic")

MODEL_WORKLOADS = [
    _ATTENTION,
    replace(_ATTENTION, layout="nhwc"),
    replace(_ATTENTION, dtype="bfloat16"),
    ModelWorkload("deformable encoder", (8, 32, 50, 75), (5000, 4), queries),
    _WARP,
    replace(_WARP, dtype="float16"),
    replace(_WARP, dtype="float64"),
    _FRAME,
    replace(_FRAME, layout="nhwc"),
    ModelWorkload("correlation", (2852, 1, 46, 62), (9, 9), lookup, align_corners=True),
    ModelWorkload("correlation", (2852, 1, 11, 15), (9, 9), lookup, align_corners=True),
    _TRIPLANE,
    replace(_TRIPLANE, layout="nhwc", dtype="float16", padding="border"),
    ModelWorkload("voxel grid", (1, 12, 160, 160, 160), (1, 1, 50000), scattered),
    ModelWorkload("registration", (1, 1, 96, 112, 96), (96, 112, 96), flow, padding="border"),
    _KEYPOINTS,
    ModelWorkload("transformer", (64, 1, 28, 28), (28, 28), affine),
    ModelWorkload("rectification", (8, 3, 64, 256), (32, 100), affine, dtype="float64"),
    replace(_AUGMENT, padding="reflection"),
    ModelWorkload("label warp", (8, 1, 512, 512), (512, 512), affine, "nearest", "reflection"),
]
