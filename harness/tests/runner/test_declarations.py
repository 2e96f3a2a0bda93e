"""What a plug-in's declaration keeps from it."""

import pytest
from command import plugin
from samples import sample_case

#: Right, but only on the strides of a fresh array.
PICKY = """
import math
import numpy as np

SUPPORTS = {{"from_dlpack": {declared}, "grid_sample": {{**{declared}, "valid": "no"}}}}

def insist(tensor):
    extents = [max(n, 1) for n in tensor.shape]
    fresh = tuple(math.prod(extents[i + 1 :]) for i in range(len(extents)))
    assert tensor.strides == fresh or not extents

def from_dlpack(tensor):
    insist(tensor)
    return tensor.numpy()

def grid_sample(x, grid, **attributes):
    insist(x)
    insist(grid)
    raise ValueError("invalid")
"""


@pytest.mark.parametrize("op", ["from_dlpack", "grid_sample"])
@pytest.mark.parametrize(
    ("declared", "status"), [({"strides": "canonical"}, 0), ({"strided": "no"}, 1)]
)
def test_only_canonical_strides_rule_out_odd_ones(tensorvet, op, declared, status):
    impl = plugin(PICKY.format(declared=declared))
    run = tensorvet.fuzz("--fail-fast", op=op, cases=6000, impl=impl)
    assert run.status == status, run.out
    assert status or run.counts["passed"] > 300


#: It has opset 16 alone, and forgets to check that the batches agree.
OLD_OPSET = """
import numpy as np

SUPPORTS = {{"grid_sample": {{{key!r}: 16}}}}

def grid_sample(x, grid, opset, layout, mode):
    if opset != 16:
        raise NotImplementedError
    assert mode == "bilinear"
    return np.ones((*x.shape[:2], *grid.shape[1:-1]), x.dtype)
"""


@pytest.mark.parametrize("key", ["opset", "soft opset"])
def test_a_case_is_put_in_the_terms_of_the_declared_opset(tensorvet, key):
    cases = [
        sample_case("image", (1, 1, 2, 2), (1, 0, 1, 2)),
        sample_case("unequal-batches", (2, 1, 2, 2), (1, 1, 1, 2)),
        sample_case("volume", (1, 1, 2, 2, 2), (1, 1, 1, 1, 3)),
    ]
    cases = [{**case, "attributes": {"mode": "linear"}} for case in cases]
    run = tensorvet.check("--no-shrink", cases=cases, impl=plugin(OLD_OPSET.format(key=key)))
    assert run.counts == {"passed": 1, "failed": 1, "unsupported": 1}
    assert run.finding["kind"] == "missing_error"
    assert run.finding["cases"] == [cases[1]["id"]]
    assert run.finding["case"]["attributes"] == {"mode": "bilinear", "opset": 16}
