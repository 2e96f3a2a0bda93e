"""Exported files fail on the faulty build, and pass on a correct one."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from command import COMMAND
from samples import HOSTILE, IMPORTS, import_case

CAN_EMULATE = "clang" in os.environ.get("CXX", "")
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


def run_test(*command, **variables):
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done


def status_of(*command, **variables):
    return run_test(*command, **variables).returncode


def export(tensorvet, *arguments):
    run = tensorvet.plain("export", *arguments)
    assert run.status == 0, run.err
    return run


def compile_gtest(*arguments):
    includes = [f"-I{COMMAND.parents[1]}/include{end}" for end in ("", "/tensorvet/external")]
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", *includes]
    assert status_of(os.environ["CXX"], *flags, *arguments) == 0


def link_gtest(*parts):
    compile_gtest("bug.o", *parts, "-lgtest_main", "-lgtest")


def test_gtest(tensorvet):
    cases = [{**first_finding(tensorvet, fault)["case"], "id": fault} for fault in FAULTS]
    cases[0]["note"] = HOSTILE + ")\" '''"
    cases.append({**import_case("vector", 4), "attributes": {"capsule": "legacy"}})
    export(tensorvet, tensorvet.write(cases), "--to", "gtest", "-o", "bug.cpp")
    compile_gtest("-c", "bug.cpp")
    link_gtest(tensorvet.mutants)
    assert status_of("./a.out") == 0
    for fault in FAULTS:
        only = f"--gtest_filter=*{fault.replace('-', '_')}*"
        done = run_test("./a.out", only, TENSORVET_OPTIONS=f"fault={fault}")
        assert (done.returncode, "1 finding" in done.stdout) == (1, True), fault
    (line,) = (line for line in done.stdout.splitlines() if line.split()[:1] == ["replay"])
    assert status_of(*shlex.split(line)[1:]) == 1
    assert status_of("./a.out", TENSORVET_COMMAND="/no/such/command") == 1

    # The plug-in may be part of the program. This one has no grid_sample, which is no pass.
    link_gtest(tensorvet.root / "examples/dlpack/vector.cpp")
    assert status_of("./a.out", "--gtest_filter=*cubic*") == 1
    assert status_of("./a.out", "--gtest_filter=*vector") == 0


def assert_tests_tell_apart(tensorvet, finding, faulty, correct):
    export(tensorvet, finding["file"], "--to", "python", "-o", "bug.py")
    export(tensorvet, finding["file"], "--to", "gtest", "-o", "bug.cpp")
    compile_gtest("-c", "bug.cpp")
    link_gtest(faulty)
    for command in (["./a.out"], [sys.executable, "bug.py"]):
        done = run_test(*command)
        assert (done.returncode, finding["summary"] in done.stdout) == (1, True)
    link_gtest(correct)
    for command in (["./a.out"], [sys.executable, "bug.py", correct]):
        assert status_of(*command, TENSORVET_OPTIONS="") == 0


def test_a_fault_in_the_plugins_own_heap(tensorvet):
    plugin = tensorvet.plugins / "own-heap.so"
    finding = tensorvet.fuzz("--fail-fast", impl=plugin, fault="writes-past").finding
    assert "heap block" in finding["summary"]
    assert_tests_tell_apart(tensorvet, finding, plugin, plugin)


@pytest.mark.skipif(not CAN_EMULATE, reason="the emulation needs clang")
def test_an_emulated_cuda_plugin(tensorvet):
    source = (tensorvet.root / "examples/cuda/importer.cu").read_text()
    for name, text in (("correct", source), ("faulty", source.replace("i < count", "i <= count"))):
        Path(f"{name}.cu").write_text(text)
        built = tensorvet.plain("build", f"{name}.cu", "--emulate-cuda", "-o", f"{name}.so")
        assert built.status == 0, built.err
    finding = tensorvet.fuzz("--fail-fast", impl="faulty.so").implementation["findings"][0]
    assert_tests_tell_apart(tensorvet, finding, "./faulty.so", "./correct.so")


def test_a_script_that_judges_nothing_fails(tensorvet):
    finding = first_finding(tensorvet, "cubic-coefficient")
    export(tensorvet, finding["file"], "--to", "python", "-o", "bug.py")
    script = [sys.executable, "bug.py"]
    assert status_of(*script, "cpu") == 0
    Path("lacks.py").write_text("def grid_sample(*_, **__): raise NotImplementedError")
    Path("skips.py").write_text("class E(Exception): no_device = True\nraise E('no GPU')")
    for plugin in ("lacks.py", "skips.py", "missing.so"):
        assert status_of(*script, plugin) == 1, plugin
    assert status_of(*script, "cpu", TENSORVET_COMMAND="/no/such/command") == 1
    assert status_of(*script, "cpu", TENSORVET_TIMEOUT="soon") == 1


def test_a_plugin_that_refuses_its_own_options_fails(tensorvet):
    path = tensorvet.write(IMPORTS[:1])
    cases = json.loads(Path(path).read_text())
    about = {"op": "from_dlpack", "kind": "crash", "rule": "", "options": ["fault=renamed"]}
    Path(path).write_text(json.dumps({**cases, "finding": {"implementation": "mutants", **about}}))
    line = [COMMAND, "retest", tensorvet.mutants]
    assert subprocess.run(line, input=Path(path).read_bytes()).returncode == 2
    assert subprocess.run([*line, "fault="], input=Path(path).read_bytes()).returncode == 0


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


@pytest.mark.parametrize("impl", ["numpy", "cpu"])
def test_text_in_a_script_stays_text(tensorvet, impl):
    text = HOSTILE + "'''\nopen('injected', 'w')\n'''"
    path = tensorvet.write([{**IMPORTS[0], "note": text, "links": [text]}])
    export(tensorvet, path, "--to", "python", "--impl", impl, "-o", "b.py")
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
