"""The harness's side of a CUDA plug-in, against mock_cuda.c. It says nothing of a real GPU."""

import os
from pathlib import Path

import pytest
from samples import IMPORTS, UNEQUAL_RANKS

PYTHON = Path(__file__).with_name("on_device.py")
UNDECLARED = Path(__file__).with_name("behind_the_cpu.py")


@pytest.fixture(autouse=True, params=["unmapped ranges", "bands"])
def mock_driver(tensorvet, monkeypatch, request):
    if request.param == "bands":
        monkeypatch.setenv("MOCK_CUDA_NO_VMM", "1")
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
        ("use-stray-value", "memory", "from out-of-bounds"),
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
    unmapped = "MOCK_CUDA_NO_VMM" not in os.environ and words.startswith(
        ("writes", "reads", "from")
    )
    assert words in run.finding["summary"] or (unmapped and "ILLEGAL" in run.finding["summary"])


@pytest.mark.parametrize("fault", ["drop-value-before", "drop-value-after"])
def test_a_stray_read_shows_though_its_value_is_dropped(tensorvet, fault):
    run = tensorvet.check(fault=fault, device="mock")
    assert run.kinds == ([] if "MOCK_CUDA_NO_VMM" in os.environ else ["memory"])


def test_only_what_a_sparse_case_addresses_takes_memory(tensorvet):
    tensor = {"dtype": "float32", "shape": [3], "strides": [1 << 30], "fill": 1}
    case = {"id": "sparse", "op": "from_dlpack", "inputs": {"tensor": tensor}}
    fate = "unsupported" if "MOCK_CUDA_NO_VMM" in os.environ else "passed"
    assert tensorvet.check(cases=[case], device="mock").counts == {fate: 1}
    assert tensorvet.check(cases=[case], impl=PYTHON, fault="view").counts == {fate: 1}


@pytest.mark.parametrize(("code", "status"), [(34, 77), (100, 77), (3, 2), (803, 2), (999, 2)])
@pytest.mark.parametrize("device", ["mock", "gives-up"])
def test_only_an_absent_device_is_a_skip(tensorvet, monkeypatch, device, code, status):
    monkeypatch.setenv("MOCK_CUDA_INIT", str(code))
    assert tensorvet.check(device=device).status == status


def test_a_plugin_cannot_skip_a_device_that_works(tensorvet):
    run = tensorvet.check(device="gives-up")
    assert (run.status, "the CUDA driver has one" in run.err) == (2, True)


def test_a_driver_that_does_not_load_is_no_skip(tensorvet, monkeypatch):
    Path("libcuda.so.1").write_text("cut short")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    assert tensorvet.check(impl=UNDECLARED, declare="cuda").status == 2


def test_a_failed_kernel_is_no_rejection_whatever_device_is_declared(tensorvet):
    run = tensorvet.check(impl=UNDECLARED, cases=[UNEQUAL_RANKS, *IMPORTS])
    assert run.counts == {"failed": 1, "passed": 3}
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in run.finding["summary"]


def test_case_too_large_for_the_device_is_unsupported(tensorvet):
    tensor = {"dtype": "uint8", "shape": [1 << 24], "fill": 1}
    large = {"id": "large", "op": "from_dlpack", "inputs": {"tensor": tensor}}
    run = tensorvet.check(cases=[large, *IMPORTS], device="mock")
    assert run.counts == {"passed": 3, "unsupported": 1}


def test_driver_without_a_device_is_a_skip(tensorvet, monkeypatch):
    monkeypatch.setenv("MOCK_CUDA_INIT", "100")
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
    assert run.kinds == kinds
