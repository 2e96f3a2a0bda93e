"""How generated cases spread. A generator that stops reaching a kind of input fails here."""

import pytest

#: The least share of an operation's cases that has each feature, in percent.
FLOORS = {
    "is_contiguous": {
        "extents=empty": 15,
        "answer=yes": 30,
        "answer=no": 25,
        "tensor.strides=odd-on-unit-axis": 4,
        "tensor.strides=negative": 4,
        "tensor.strides=null": 1,
        "tensor.span=past-2^31": 5,
    },
    "from_dlpack": {
        "extents=empty": 10,
        "deleter=null": 3,
        "capsule=legacy": 20,
        "strided=yes": 15,
        "tensor.byte_offset=non-zero": 5,
    },
    "grid_sample": {
        "valid=yes": 80,
        "valid=no": 7,
        "invalid=empty-input": 2,
        "empty=output": 3,
        "layout=nhwc": 15,
        "strided=yes": 10,
        "point=tie": 2,
        "point=taps-outside": 40,
        "point=past-2^20-pixels": 5,
        "point=non-finite": 1.5,
        "extent=more-than-256": 2,
        "plane=more-than-2^15": 0.5,
        "dtype=float32": 40,
        "x.type=16-bit-float": 10,
        "x.type=integer": 3,
        "opset=16": 8,
        "rank=5": 15,
    },
}
#: Only case files have these.
NEVER_GENERATED = {"layout=invalid", "rank=8", "rank=more", "x.type=8-bit-float-or-sub-byte"}


@pytest.mark.parametrize("op", FLOORS)
def test_spread(tensorvet, op):
    run = tensorvet.run("fuzz", "--op", op, "--cases", 100_000, "--seed", 1)
    assert (run.status, run.counts) == (0, {"passed": 100_000})
    counts = run.implementation["spread"][op]["features"]
    short = {key: counts[key] for key, floor in FLOORS[op].items() if counts[key] < floor * 1000}
    assert not short
    if op == "grid_sample":
        assert {key for key, count in counts.items() if count == 0} <= NEVER_GENERATED
    assert run.implementation["elements_free"] < run.implementation["elements_judged"] / 10


def test_a_wrong_coefficient_ends_as_a_handful_of_numbers(tensorvet):
    run = tensorvet.fuzz(op=None, cases=5000, impl=tensorvet.mutants, fault="cubic-coefficient")
    assert run.finding["rule"] == "grid_sample.cubic"
    assert sum(len(tensor["data"]) for tensor in run.finding["case"]["inputs"].values()) <= 6
