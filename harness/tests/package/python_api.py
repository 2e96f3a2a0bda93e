"""Run by test_package.py, where the package is installed."""

import functools
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tensorvet


def always_yes(tensor):
    return True


def from_dlpack(tensor):
    return tensor.numpy()


def test_a_module_or_a_name_gives_a_result():
    assert tensorvet.check(sys.modules[__name__]).passed > 100
    assert tensorvet.fuzz("cpu", cases=100, options={"threads": 1}).passed == 100


def test_a_finding_raises_and_replays():
    with pytest.raises(AssertionError) as raised:
        tensorvet.fuzz(always_yes, op="is_contiguous", cases=100, out="saved")
    assert raised.value.result.findings[0].kind == "wrong_result"
    with pytest.raises(tensorvet.FindingsError):
        tensorvet.replay(always_yes, "saved", op="is_contiguous")
    assert tensorvet.replay("cpu", "saved").passed > 0


def always_no(tensor):
    return False


def test_a_baseline_accepts_what_it_gets_wrong_too():
    plan = {"op": "is_contiguous", "cases": 100}
    assert tensorvet.fuzz(always_yes, baseline=always_yes, **plan).known > 0
    assert tensorvet.fuzz(always_yes, baseline=lambda tensor: True, **plan).known > 0
    for before in (always_no, "cpu"):
        with pytest.raises(tensorvet.FindingsError):
            tensorvet.fuzz(always_yes, baseline=before, **plan)


@pytest.mark.parametrize("impl", ["no-such-adapter", lambda tensor: True])
def test_what_cannot_run_is_no_finding(impl):
    with pytest.raises(tensorvet.SetupError):
        tensorvet.check(impl)


def test_an_absent_device_skips():
    Path("absent.py").write_text(
        "class Absent(Exception): no_device = True\nraise Absent('no GPU')"
    )
    tensorvet.check("absent.py")


class OwnError(Exception):
    pass


def scaled(tensor, factor):
    return tensor.numpy() * np.float32(factor)


def closure_with(factor):
    def from_dlpack(tensor):
        return scaled(tensor, factor)

    return from_dlpack


class Importer:
    def __init__(self, factor):
        self.factor = factor

    def from_dlpack(self, tensor):
        return scaled(tensor, self.factor)


@pytest.mark.parametrize(
    "make",
    [
        closure_with,
        lambda factor: functools.partial(scaled, factor=factor),
        lambda factor: lambda tensor: scaled(tensor, factor),
        lambda factor: Importer(factor).from_dlpack,
    ],
    ids=["closure", "partial", "lambda", "method"],
)
def test_a_callable_keeps_what_is_bound_to_it(make):
    given = {"op": "from_dlpack", "supports": {"from_dlpack": {"dtype": "float32"}}}
    assert tensorvet.check(make(1), **given).passed > 50
    with pytest.raises(tensorvet.FindingsError) as raised:
        tensorvet.check(make(2), args=["--fail-fast"], **given)
    (finding,) = raised.value.result.findings
    again = subprocess.run(finding.replay, shell=True, capture_output=True, text=True)
    assert (again.returncode, finding.summary in again.stdout) == (1, True)


def test_rejections_are_named_in_the_call():
    def grid_sample(x, grid, **attributes):
        raise OwnError("invalid")

    given = {"supports": {"grid_sample": {"valid": "no"}}, "args": ["--fail-fast"]}
    assert tensorvet.check(grid_sample, rejections=[OwnError], **given).passed > 50
    with pytest.raises(tensorvet.FindingsError):
        tensorvet.check(grid_sample, **given)


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(tensorvet.SetupError, match="lock"):
        tensorvet.check(lambda tensor: lock.locked(), op="is_contiguous")


def test_precision_reaches_the_command():
    with pytest.raises(tensorvet.SetupError, match="strict"):
        tensorvet.check("cpu", precision="exact")
    with pytest.raises(TypeError, match="precison"):
        tensorvet.check("cpu", precison="strict")


class Producer:
    """Has DLPack, and nothing of NumPy's."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_verify_judges_a_result_from_any_producer():
    x = np.array([[[[10, 20]], [[30, 40]]]], np.float32)
    grid = np.zeros((1, 1, 1, 2), np.float32)
    y = np.array([15, 35], np.float32).reshape(1, 2, 1, 1)
    assert tensorvet.verify("grid_sample", [Producer(x), grid], Producer(y)).elements == 2
    with pytest.raises(tensorvet.WrongResultError, match=r"\(0, 0, 0, 0\)"):
        tensorvet.verify("grid_sample", {"x": x, "grid": grid}, y, mode="nearest")
    y[0, 1] = 36
    with pytest.raises(AssertionError) as raised:
        tensorvet.verify("grid_sample", (x, grid), y, align_corners=True)
    assert raised.value.index == (0, 1, 0, 0)
    for wrong in (y.astype(np.float64), y[:, :1]):
        with pytest.raises(tensorvet.WrongResultError):
            tensorvet.verify("grid_sample", (x, grid), wrong)
    with pytest.raises(tensorvet.SetupError, match="padding"):
        tensorvet.verify("grid_sample", (x, grid), y, padding="zeros")


def test_verify_fails_where_one_output_is_unconstrained():
    x, grid = np.full((1, 1, 9, 9), np.nan, "float32"), np.zeros((1, 1, 1, 2), "float32")
    zero = np.zeros((1, 1, 1, 1), "float32")
    with pytest.raises(tensorvet.SetupError, match="2 of the 2 elements of grad_grid"):
        tensorvet.verify("grid_sample_backward", (x, grid, zero), (np.zeros_like(x), grid))


def test_verify_takes_gradients_and_contiguity():
    x, grid = np.ones((1, 1, 1), np.float32), np.zeros((1, 1, 1), np.float32)
    tensorvet.verify("grid_sample_backward", (x, grid, x), (x, grid), mode="nearest")
    with pytest.raises(tensorvet.WrongResultError) as raised:
        tensorvet.verify("grid_sample_backward", (x, grid, x), (x, x), mode="nearest")
    assert raised.value.output == "grad_grid"
    tensorvet.verify("is_contiguous", Producer(np.ones(4)[::2]), False)
    with pytest.raises(tensorvet.WrongResultError):
        tensorvet.verify("is_contiguous", np.ones(4)[::2], True)


def test_a_declared_operation_with_a_reference(tmp_path):
    x = {"name": "x", "dtype": "float32", "shape": ["n"]}
    define = {"name": "halve", "inputs": [x], "outputs": [{**x, "name": "y"}]}
    plan = {"define": define, "reference": lambda x: x * 0.5, "cases": 300, "out": tmp_path}
    assert tensorvet.fuzz(lambda x: x / 2, **plan).passed == 300
    with pytest.raises(tensorvet.FindingsError, match="only with n > 3"):
        tensorvet.fuzz(lambda x: x / (2 if x.size < 4 else 3), **plan)
    with pytest.raises(tensorvet.SetupError, match='unknown key "output"'):
        tensorvet.check(abs, define={**define, "output": []})
