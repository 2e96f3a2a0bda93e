"""Run by test_package.py, where the package is installed."""

import sys
from pathlib import Path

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
