"""Adapters let their library answer, and excuse nothing."""

import importlib
import sys
from pathlib import Path

import onnx
import pytest
from command import Tensorvet
from samples import sample_case

#: Stands in for releases of PyTorch that differ in cubic at rank 5. Its samples are all -1.
STAND_IN = """
import types
import numpy as np

__version__ = "0"
from_dlpack = np.from_dlpack
def set_num_threads(count): pass
def from_numpy(array): return types.SimpleNamespace(to=lambda device: array)

def grid_sample(x, grid, mode, padding="zeros", align_corners=False):
    if {refuses}:
        raise RuntimeError("no")
    return np.full((*x.shape[:2], *grid.shape[1:-1]), -1, x.dtype)

nn = types.SimpleNamespace(functional=types.SimpleNamespace(grid_sample=grid_sample))
"""


def cubic_volume() -> dict[str, object]:
    case = sample_case("volume", (1, 1, 2, 2, 2), (1, 1, 1, 1, 3))
    return {**case, "attributes": {"mode": "cubic", "padding_mode": "border"}}


@pytest.mark.parametrize(
    ("refuses", "kinds"),
    [
        ("x.ndim == 5 and mode == 'bicubic'", []),
        ("False", ["wrong_result"]),
        ("x.ndim == 5 and padding == 'border'", ["wrong_result", "wrong_rejection"]),
    ],
    ids=["lacks-it", "computes-it-wrongly", "refuses-some"],
)
def test_a_release_is_asked_whether_it_has_cubic_volumes(tensorvet, monkeypatch, refuses, kinds):
    Path("torch.py").write_text(STAND_IN.format(refuses=refuses))
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    run = tensorvet.check("--python", sys.executable, impl="torch", cases=[cubic_volume()])
    assert [finding["kind"] for finding in run.implementation["findings"]] == kinds
    assert run.counts == {"failed" if kinds else "unsupported": 1}


def test_onnxruntime_lacks_cubic_volumes(tensorvet, fixed_python):
    run = tensorvet.check("--python", fixed_python, impl="onnxruntime", cases=[cubic_volume()])
    assert run.counts == {"unsupported": 1}


def test_an_index_error_in_the_evaluator_is_no_rejection(tensorvet):
    case = sample_case("unequal-batches", (2, 1, 2, 2), (1, 1, 1, 2))
    run = tensorvet.check("--python", sys.executable, impl="onnx-reference", cases=[case])
    assert run.finding["kind"] == "crash"
    assert "IndexError" in run.out


@pytest.mark.parametrize(("rank", "opset"), [(4, 16), (3, 20), (5, 22)])
def test_the_models_pass_the_checker(monkeypatch, rank, opset):
    for folder in ("adapters", "python/host"):
        monkeypatch.syspath_prepend(Tensorvet.root / "harness" / folder)
    attributes = (("align_corners", 1), ("mode", "nearest"))
    writer = importlib.import_module("tensorvet_onnx")
    model = writer.Node("uint8", rank, "float32", rank, opset, attributes).model()
    onnx.checker.check_model(onnx.load_from_string(model), full_check=True)
