"""What a plug-in's declaration keeps from it."""

import pytest
from command import plugin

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
