"""Adapters let their library answer, and excuse nothing."""

import ast
import builtins
import importlib
import re
import sys
from pathlib import Path

import onnx
import pytest
from command import Tensorvet
from samples import IMPORTS, sample_case

ADAPTERS = Tensorvet.root / "harness" / "adapters"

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


def test_the_evaluator_refuses_by_index_error_and_crashes_by_overflow_error(tensorvet):
    flags = ["--python", sys.executable]
    case = sample_case("unequal-batches", (2, 1, 2, 2), (1, 1, 1, 2))
    case["expect"] = {"error": "any"}
    assert tensorvet.check(*flags, impl="onnx-reference", cases=[case]).counts == {"passed": 1}
    case = sample_case("one-pixel", (1, 1, 1, 1), (1, 1, 1, 2))
    case["attributes"] = {"padding_mode": "reflection", "align_corners": 1}
    run = tensorvet.check(*flags, impl="onnx-reference", cases=[case])
    assert {finding["kind"] for finding in run.findings} == {"crash"}
    assert "OverflowError" in run.out


def test_onnxruntime_gets_a_versioned_capsule(tensorvet, fixed_python):
    case = {**IMPORTS[0], "attributes": {"capsule": "versioned"}}
    run = tensorvet.check("--python", fixed_python, impl="onnxruntime", cases=[case])
    assert run.finding["kind"] == "crash"


@pytest.fixture
def adapter_modules(monkeypatch):
    """Imports what the adapters share."""
    for folder in (ADAPTERS, Tensorvet.root / "harness" / "python" / "host"):
        monkeypatch.syspath_prepend(folder)
    return importlib.import_module


def test_no_adapter_can_add_a_built_in_refusal(adapter_modules):
    class OwnError(Exception):
        pass

    rejections = adapter_modules("tensorvet_adapters").rejections
    assert rejections(OwnError) == (*rejections(), OwnError)
    with pytest.raises(ValueError, match="SystemError is built in"):
        rejections(SystemError)


@pytest.mark.parametrize("path", sorted(ADAPTERS.glob("*_adapter.py")), ids=lambda path: path.stem)
def test_each_adapter_has_the_one_policy(path):
    """It also catches no built-in class by name, by which it could make a crash a refusal."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    assigned = [ast.unparse(node) for node in nodes if isinstance(node, ast.Assign)]
    (policy,) = (line for line in assigned if line.startswith("REJECTIONS = "))
    assert policy.startswith("REJECTIONS = rejections(")
    caught = " ".join(ast.unparse(node.type) for node in nodes if type(node) is ast.ExceptHandler)
    assert set(re.findall(r"(?<![.\w])\w+", caught)) & set(dir(builtins)) <= {"NotImplementedError"}


def test_scripts_and_the_manual_have_that_policy(adapter_modules):
    def named(path, pattern):
        (text,) = re.findall(pattern, (Tensorvet.root / path).read_text(), re.DOTALL)
        return set(re.findall(r"\w+Error", text))

    policy = {kind.__name__ for kind in adapter_modules("tensorvet_adapters").rejections()}
    usual = {kind.__name__ for kind in adapter_modules("tensorvet_host").REJECTIONS}
    added = named("harness/export/libraries.cpp", r"std::string refusals_with\(.*?;")
    assert usual | added == policy
    assert named("docs/libraries.md", r"\| a refusal \|.*?\n") == policy


@pytest.mark.parametrize(("rank", "opset"), [(4, 16), (3, 20), (5, 22)])
def test_the_models_pass_the_checker(adapter_modules, rank, opset):
    attributes = (("align_corners", 1), ("mode", "nearest"))
    writer = adapter_modules("tensorvet_onnx")
    model = writer.Node("uint8", rank, "float32", rank, opset, attributes).model()
    onnx.checker.check_model(onnx.load_from_string(model), full_check=True)
