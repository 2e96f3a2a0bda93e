"""`tensorvet build --torch`. Each extension compiles for a minute, so this runs nightly."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from command import Tensorvet, plugin

PYTHON = os.environ.get("TENSORVET_TORCH_PYTHON")
EXAMPLE = Tensorvet.root / "examples" / "torch_extension"
OWN = Path(__file__).with_name("torch")
SOURCES = {
    "sampler": [EXAMPLE / "sampler.cpp", EXAMPLE / "sampler.cu"],
    "library": [OWN / "library.cu"],
    "stable": [OWN / "stable.cu"],
}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PYTHON, reason="scripts/test-torch-extensions runs these"),
]

LIBRARY = """
import torch, library

SUPPORTS = {"grid_sample": dict(dtype="float32", dtypes="same", rank=4, layout="nchw",
            mode="linear", padding_mode="zeros", strides="canonical", valid="yes")}

def grid_sample(x, grid, align_corners=0, **attributes):
    x, grid = torch.from_dlpack(x), torch.from_dlpack(grid)
    return torch.ops.planted.sample(x, grid, bool(align_corners), FAULT)
"""
NORM = """
import torch, stable

SUPPORTS = {"rms_norm": {"strides": "canonical", "valid": "yes"}}

def rms_norm(x):
    x = torch.from_dlpack(x)
    y = torch.empty_like(x)
    torch.ops.norms.rms_norm(y, x, CHECKS_ALIGNMENT)
    return y
"""
NORM_REFERENCE = """
import numpy as np

def rms_norm(x):
    x = x.numpy()
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)
"""
NORM_OPERATION = {
    "name": "rms_norm",
    "inputs": [{"name": "x", "dtype": "float32", "shape": ["rows", "width"]}],
    "outputs": [{"name": "y", "dtype": "x", "shape": ["rows", "width"]}],
    "axes": {"width": {"min": 1}},
}


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    for name, sources in SOURCES.items():
        flags = ["--emulate-cuda", "--torch", "--python", PYTHON, "-o", folder / f"{name}.so"]
        built = Tensorvet().plain("build", *sources, *flags, "--", "-DUSE_CUDA")
        assert (built.status, built.err) == (0, "")
    return folder


@pytest.fixture
def run(tensorvet, extensions, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(extensions))
    return lambda verb, impl, *more: tensorvet.run(verb, "--impl", impl, "--python", PYTHON, *more)


def fuzz(run, source, *more, shrinks=False):
    """Each crash of a process with PyTorch is slow, and shrinking makes hundreds."""
    plan = ["--seed", 1, "--cases", 1500, "--fail-fast", *([] if shrinks else ["--no-shrink"])]
    return run("fuzz", plugin(source), *plan, *more)


def line_of(finding):
    frame = finding["stack"][0]
    return Path(frame["file"]).read_text().splitlines()[frame["line"] - 1]


def test_the_example_passes_the_suite(run):
    result = run("check", EXAMPLE / "sampler_plugin.py")
    assert (result.status, result.implementation["emulated"]) == (0, True), result.out
    assert result.counts["passed"] > 200


def test_it_runs_without_the_harness(extensions):
    script = (
        "import sampler, torch; x = torch.ones(1, 1, 1, 2); print(sampler.sample(x, x / 2, True))"
    )
    done = subprocess.run([PYTHON, "-c", script], cwd=extensions, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("tensor([[[[1.]]]])\n", "")


def test_a_tensor_is_guarded_if_a_later_extension_has_allocated_it(run):
    finding = fuzz(run, LIBRARY + "import stable; FAULT = 1", "--op", "grid_sample").finding
    assert "outside a tensor that it has allocated" in finding["actual"]


def test_a_library_gets_its_cuda_kernel(run):
    result = fuzz(run, LIBRARY + "FAULT = 0", "--op", "grid_sample")
    assert (result.status, result.counts) == (0, {"passed": 1500}), result.out


@pytest.mark.parametrize(
    ("fault", "words", "line"),
    [
        (1, "writes outside a tensor that it has allocated", "positions[i] ="),
        (2, "overflows a signed integer", "static_cast<int>(::floor("),
        (3, "with no wait for that work", "= positions[2 * point]"),
    ],
)
def test_a_fault_is_found_with_its_line(run, fault, words, line):
    source = LIBRARY + f"FAULT = {fault}"
    finding = fuzz(run, source, "--op", "grid_sample", shrinks="wait" in words).finding
    assert words in finding["actual"] and line in line_of(finding)


@pytest.mark.parametrize("checks_alignment", [True, False])
def test_a_declared_operation(run, checks_alignment):
    Path("ops.json").write_text(json.dumps({"format": 1, "operations": [NORM_OPERATION]}))
    declared = ["--define", "ops.json", "--reference", plugin(NORM_REFERENCE, "reference.py")]
    result = fuzz(run, NORM + f"CHECKS_ALIGNMENT = {checks_alignment}", *declared)
    if checks_alignment:
        assert (result.status, result.counts["passed"] > 1000) == (0, True), result.out
    else:
        assert "misaligned" in result.finding["actual"] and "from[i]" in line_of(result.finding)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
@pytest.mark.parametrize("name", SOURCES)
def test_nvcc_compiles_it(name, tmp_path):
    ask = "from torch.utils import cpp_extension as c; print(*c.include_paths(), sep='\\n')"
    folders = subprocess.check_output([PYTHON, "-c", ask], text=True).splitlines()
    # A PyTorch for the CPU lacks one generated header.
    flags = ["-std=c++20", "-arch=sm_80", "-DUSE_CUDA", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
    flags += [f"-D__CUDA_NO_{what}__" for what in ("HALF_OPERATORS", "HALF_CONVERSIONS")]
    flags += ["--expt-relaxed-constexpr", *(f"-I{folder}" for folder in folders)]
    subprocess.run(["nvcc", *flags, "-c", SOURCES[name][-1], "-o", tmp_path / "a.o"], check=True)
