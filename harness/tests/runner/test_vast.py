"""Inputs of gigabytes, of which only the sampled pixels have memory."""

import pytest
from command import plugin

# Nearest on a float32 image. {read} gives the flat array that pixels are taken from.
PLUGIN = """
import numpy as np

SUPPORTS = {{"grid_sample": dict(dtype="float32", grid_dtype="float32", rank=4, layout="nchw",
            mode="nearest", padding_mode="border", align_corners=1, strided=False, valid="yes")}}
SUPPORTS["grid_sample"]["soft x.elements"] = "at least 1048576"

def grid_sample(x, grid, **attributes):
    n, c, h, w = x.shape
    if n * c * h * w < 2**20:
        raise NotImplementedError("small")
    at = np.rint((grid.numpy().astype(float).clip(-1, 1) + 1) / 2 * [w - 1, h - 1]).astype(int)
    planes = np.arange(n * c).reshape(n, c, 1, 1) * h * w
    offsets = planes + (at[..., 1] * w + at[..., 0])[:, None]
    pixels = x.numpy().reshape(-1)
    return {result}
"""


@pytest.fixture
def fuzz(tensorvet):
    def run(result):
        impl = plugin(PLUGIN.format(result=result))
        return tensorvet.fuzz("--no-shrink", op="grid_sample", cases=18000, impl=impl)

    return run


def test_a_correct_plugin_passes(fuzz):
    run = fuzz("pixels[offsets]")
    assert run.status == 0
    assert run.counts["passed"] >= 4


def test_an_offset_of_32_bits_is_caught(fuzz, tensorvet):
    run = fuzz("pixels[offsets % 2**31]")
    assert run.finding["rule"] == "grid_sample.large-index"
    assert tensorvet.replay(run.finding).status == 1


def test_a_generated_large_case_has_a_replay_line(tensorvet):
    impl = plugin(PLUGIN.format(result="pixels[offsets % 2**31]"))
    plan = ["--large", "--op", "grid_sample", "--fail-fast", "--no-shrink"]
    tensorvet.follow_replay_lines(tensorvet.run("check", *plan, impl=impl))


def test_a_plugin_that_copies_its_input_is_spared_and_that_is_counted(fuzz):
    run = fuzz("pixels.copy()[offsets]")
    assert not run.findings
    assert "would read or copy all of an input of gigabytes" in run.out


def test_so_is_one_that_fills_a_buffer_like_its_input_but_not_one_with_a_fixed_buffer(fuzz):
    assert "all of an input of gigabytes" in fuzz("np.ones_like(pixels)[0] * pixels[offsets]").out
    assert fuzz("np.ones(2**21, 'f')[0] * pixels[offsets % 2**31]").status == 1


def test_a_failing_rehearsal_is_a_finding(fuzz):
    assert fuzz("pixels.copy()[offsets] + 1").status == 1
    assert fuzz("pixels[offsets] + (pixels.size < 2**28)").status == 1


PEEKS = """
import ctypes

def from_dlpack(tensor):
    if tensor.byte_offset and any(ctypes.string_at(tensor.data_ptr, 64)):
        raise KeyError("stale")
    return tensor.numpy().copy()
"""


def test_a_stray_read_into_a_sparse_tensor_finds_nothing_of_an_earlier_case(tensorvet):
    dense = {"dtype": "float32", "shape": [4096], "fill": 1}
    far = {"dtype": "float32", "shape": [1], "fill": 1, "byte_offset": 1 << 31}
    first = {"op": "from_dlpack", "inputs": {"tensor": dense}}
    case = {"id": "far", "op": "from_dlpack", "inputs": {"tensor": far}, "after": [first]}
    assert tensorvet.check(cases=[case], impl=plugin(PEEKS)).counts == {"passed": 1}
