"""The harness's side of a CUDA plug-in, against mock_cuda.c. It says nothing of a real GPU."""

import os
from pathlib import Path

import pytest
from samples import IMPORTS

PYTHON = Path(__file__).with_name("on_device.py")


@pytest.fixture(autouse=True)
def mock_driver(tensorvet, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tensorvet.plugins / "mock-cuda"), os.pathsep)


def test_work_on_the_stream_is_waited_for(tensorvet):
    run = tensorvet.fuzz(cases=300, device="mock")
    assert run.status == 0
    assert run.counts["passed"] > 250


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("write-before", "memory", "writes outside the output: at byte -1 "),
        ("write-after", "memory", "writes outside the output"),
        ("write-after-input", "memory", "writes outside tensor"),
        ("use-stray-value", "memory", "reads stray memory"),
        ("unwritten", "memory", "unwritten"),
        ("change-input", "memory", "changes its input"),
        ("wrong-value", "wrong_result", "instead of"),
        # These are sticky, so the case after them passes only in a new process.
        ("illegal-address", "memory", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("launch-failure", "crash", "719"),
    ],
)
def test_fault_costs_one_case(tensorvet, fault, kind, words):
    run = tensorvet.check(fault=fault, device="mock")
    assert (run.status, run.counts) == (1, {"passed": 2, "failed": 1})
    assert (run.finding["kind"], run.finding["cases"]) == (kind, ["trigger"])
    assert words in run.finding["summary"]


def test_case_too_large_for_the_device_is_unsupported(tensorvet):
    tensor = {"dtype": "uint8", "shape": [1 << 24], "fill": 1}
    large = {"id": "large", "op": "from_dlpack", "inputs": {"tensor": tensor}}
    run = tensorvet.check(cases=[large, *IMPORTS], device="mock")
    assert run.counts == {"passed": 3, "unsupported": 1}


def test_driver_without_a_device_is_a_skip(tensorvet, monkeypatch):
    monkeypatch.setenv("MOCK_CUDA_NO_DEVICE", "1")
    for run in (tensorvet.check(device="mock"), tensorvet.check(impl=PYTHON)):
        assert (run.status, run.counts) == (77, {})
        assert "CUDA_ERROR_NO_DEVICE" in run.out


@pytest.mark.parametrize(
    ("fault", "counts", "kinds"),
    [
        ("", {"passed": 3}, []),
        ("numpy", {"passed": 2, "unsupported": 1}, []),
        ("write-after-input", {"passed": 2, "failed": 1}, ["memory"]),
    ],
)
def test_python_plugin_gets_and_gives_device_tensors(tensorvet, fault, counts, kinds):
    run = tensorvet.check(impl=PYTHON, fault=fault)
    assert run.counts == counts
    assert [finding["kind"] for finding in run.implementation["findings"]] == kinds
