"""The inputs of the kernel benchmarks. PyTorch is imported only when they are used."""

from __future__ import annotations

import importlib
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GRIDS = ("random", "smooth")
MODES = ("linear", "nearest", "cubic")


@dataclass(frozen=True)
class Workload:
    """float32 GridSample with zero padding, and an output as large as the input."""

    mode: str
    shape: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.mode} {'x'.join(map(str, self.shape))}"

    def attributes(self, layout: str = "nchw") -> dict[str, str | int]:
        return {"opset": 22, "layout": layout, "mode": self.mode}

    def inputs(self, kind: str, device: str) -> tuple[Any, Any]:
        """x, and a grid that is uniform over the image or a slight rotation of it."""
        torch = importlib.import_module("torch")
        torch.manual_seed(0)
        batch, _, *extents = self.shape
        rank = len(extents)
        x = torch.randn(self.shape, device=device)
        if kind == "random":
            return x, torch.rand(batch, *extents, rank, device=device) * 2 - 1
        theta = torch.eye(rank, rank + 1, device=device) * 0.95
        theta[0, 1], theta[1, 0], theta[0, rank] = 0.1, -0.1, 0.013
        grid = torch.nn.functional.affine_grid(theta.repeat(batch, 1, 1), self.shape, False)
        return x, grid.contiguous()

    def torch_call(self, x: Any, grid: Any) -> Any:
        mode = MODES.index(self.mode)
        return importlib.import_module("torch").grid_sampler(x, grid, mode, 0, False)

    def torch_backward(self, x: Any, grid: Any, grad_output: Any) -> Any:
        """The operator that autograd calls, without autograd's own cost."""
        aten = importlib.import_module("torch").ops.aten
        operator = getattr(aten, f"grid_sampler_{len(self.shape) - 2}d_backward")
        return operator(grad_output, x, grid, MODES.index(self.mode), 0, False, [True, True])


def onnx_model(rank: int, dtype: str = "float32", /, **attributes: str | int) -> bytes:
    """A GridSample, as the adapters write it. That needs no onnx package."""
    harness = Path(__file__).resolve().parents[1] / "harness"
    sys.path += [str(harness / "adapters"), str(harness / "python" / "host")]
    writer = importlib.import_module("tensorvet_onnx")
    return bytes(writer.Node(dtype, rank, dtype, rank, 20, tuple(attributes.items())).model())


def check_agreement(name: str, output: Any, expected: Any) -> None:
    """A time counts only for the same result. The odd point near a tie or a kink may differ."""
    tolerance = 1e-2 * max(1, float(expected.abs().mean())) + expected.abs() / 128
    share = 1 - float(((output - expected).abs() < tolerance).double().mean())
    if share > 1e-3:
        raise RuntimeError(f"{name} differs from PyTorch in {share:.1%} of the output")


def spread(times: list[float]) -> float:
    """The interquartile range, as a share of the median."""
    low, median, high = statistics.quantiles(times, n=4)
    return (high - low) / median
