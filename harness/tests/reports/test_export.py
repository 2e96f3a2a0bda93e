"""Exported files fail on the faulty build and pass on a correct one, without tensorvet."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from command import COMMAND
from samples import HOSTILE, IMPORTS

FAULTS = [
    "scan-stops-at-zero",
    "import-drops-offset",
    "null-deleter-called",
    "empty-axis-sampled",
    "zero-weight-read",
    "cubic-coefficient",
    "point-tail-unwritten",
    "plan-cached-by-shape",
]


def first_finding(tensorvet, fault):
    flags = tensorvet.flags(tensorvet.mutants, fault=fault)
    return tensorvet.run("fuzz", *flags, "--seed", 1, "--cases", 100_000, "--fail-fast").finding


def status_of(*command, **variables):
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode


def test_gtest(tensorvet):
    cases = [{**first_finding(tensorvet, fault)["case"], "id": fault} for fault in FAULTS]
    cases[0]["note"] = HOSTILE
    exported = tensorvet.plain("export", tensorvet.write(cases), "--to", "gtest", "-o", "bug.cpp")
    assert exported.status == 0, exported.err
    includes = [f"-I{tensorvet.root}/harness/include", f"-I{COMMAND.parents[1]}/external"]
    libraries = [tensorvet.mutants, "-lgtest_main", "-lgtest"]
    assert status_of(os.environ["CXX"], "-std=c++17", *includes, "bug.cpp", *libraries) == 0
    assert status_of("./a.out") == 0
    for fault in FAULTS:
        only = f"--gtest_filter=*{fault.replace('-', '_')}*"
        assert status_of("./a.out", only, TENSORVET_OPTIONS=f"fault={fault}") != 0, fault


@pytest.mark.parametrize(
    ("library", "rule"), [("onnxruntime", "from_dlpack.empty"), ("tvm-ffi", "is_contiguous.empty")]
)
def test_python_in_a_librarys_own_api(tensorvet, old_python, fixed_python, library, rule):
    flags = ["--impl", library, "--python", old_python, "--rule", rule, "--out", "findings"]
    findings = tensorvet.run("check", *flags).implementation["findings"]
    (finding,) = (finding for finding in findings if finding["rule"] == rule)
    script = tensorvet.plain("export", finding["file"], "--to", "python").out
    assert "import tensorvet" not in script
    Path("bug.py").write_text(script)
    assert status_of(old_python, "bug.py") != 0
    assert status_of(fixed_python, "bug.py") == 0


SAMPLER = """
import numpy as np
SUPPORTS = {"grid_sample": {"dtype": "float32", "grid_dtype": "float32", "rank": 3, "valid": "yes",
                            "layout": "nchw", "mode": "nearest", "padding_mode": "border"}}
def grid_sample(x, grid, align_corners=0, **_):
    x, g, n = x.numpy(), grid.numpy()[:, None, :, 0].astype(float), x.shape[2]
    if n == 0:
        raise ValueError("empty")
    at = np.nan_to_num((g + 1) * (n - 1) / 2 if align_corners else ((g + 1) * n - 1) / 2)
    wider = np.lib.stride_tricks.as_strided(x, (*x.shape[:2], n + 1), x.strides)
    return np.take_along_axis(wider, np.rint(at).clip(0, LAST).astype(int), 2)
"""


def test_python_shows_a_stray_read(tensorvet):
    Path("faulty.py").write_text(SAMPLER.replace("LAST", "n"))
    Path("correct.py").write_text(SAMPLER.replace("LAST", "n - 1"))
    run = tensorvet.run("fuzz", *tensorvet.flags("faulty.py"), "--seed", 1, "--cases", 500)
    stray = next(f for f in run.implementation["findings"] if f["kind"] == "memory")
    assert tensorvet.plain("export", stray["file"], "--to", "python", "-o", "bug.py").status == 0
    assert status_of(sys.executable, "bug.py") != 0
    assert status_of(sys.executable, "bug.py", "correct.py") == 0


def test_text_in_a_script_stays_text(tensorvet):
    path = tensorvet.write([{**IMPORTS[0], "note": HOSTILE, "links": [HOSTILE]}])
    assert (
        tensorvet.plain("export", path, "--to", "python", "--impl", "numpy", "-o", "b.py").status
        == 0
    )
    assert status_of(sys.executable, "b.py") == 0
    assert not Path("injected").exists()


def test_onnx_node_tests_are_written_and_read(tensorvet):
    finding = first_finding(tensorvet, "cubic-coefficient")
    python = ["--python", sys.executable]
    assert (
        tensorvet.plain("export", finding["file"], "--to", "onnx", "-o", "node", *python).status
        == 0
    )
    assert Path("node/test_data_set_0/output_0.pb").exists()
    assert tensorvet.run("check", "node", *python).counts == {"passed": 1}
    faulty = tensorvet.flags(tensorvet.mutants, fault="cubic-coefficient")
    assert tensorvet.run("check", "node", *python, *faulty).counts == {"failed": 1}

    Path("node/test_data_set_0/input_0.pb").write_bytes(b"no protobuf")
    broken = tensorvet.run("check", "node", *python)
    assert broken.status == 2
    assert "input_0.pb" in broken.err


def test_what_cannot_be_exported_says_why(tensorvet):
    finding = first_finding(tensorvet, "no-rule-for-empty")
    assert json.loads(Path(finding["file"]).read_text())["cases"]
    run = tensorvet.plain("export", finding["file"], "--to", "onnx")
    assert run.status == 2
    assert "ONNX" in run.err
