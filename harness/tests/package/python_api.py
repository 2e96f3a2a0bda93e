"""Run by test_package.py, where the package is installed."""

import functools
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
    with pytest.raises(tensorvet.FindingsError):
        tensorvet.check(make(2), args=["--fail-fast"], **given)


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
