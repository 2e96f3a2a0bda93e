"""An operation that a plug-in lacks gets none of a run's cases. Any other must get them."""

import pytest
from command import plugin

IMPORTER = """
SUPPORTS = {"from_dlpack": {"dtype": "float32", "ownership": "no"}}
def from_dlpack(tensor):
    return tensor.numpy()
"""


def fuzz(tensorvet, source, *arguments, cases=3000):
    return tensorvet.fuzz(*arguments, op=None, cases=cases, impl=plugin(IMPORTER + source))


def test_every_case_goes_to_the_operations_that_it_has(tensorvet):
    run = tensorvet.run("fuzz", "--seed", 1, "--cases", 3000, "--impl", tensorvet.narrow)
    assert (run.counts, list(run.implementation["spread"])) == ({"passed": 3000}, ["grid_sample"])
    assert len(run.implementation["unsupported_operations"]) == 5


def test_an_operation_for_rare_inputs_is_not_missing(tensorvet):
    source = (
        "def is_contiguous(tensor):\n"
        "    if (tensor.dtype, len(tensor.shape)) != ('float16', 5): raise NotImplementedError\n"
        "    raise KeyError('a fault')\n"
    )
    run = fuzz(tensorvet, source, "--fail-fast", cases=10)
    assert (run.status, run.finding["op"], run.counts["failed"]) == (1, "is_contiguous", 1)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("    if next(calls) > 1: raise NotImplementedError\n    return True\n", "protocol"),
        (
            "    if not Path('once').exists(): Path('once').touch(); raise KeyError\n"
            "    raise NotImplementedError\n",
            "crash",
        ),
    ],
    ids=["gives-up", "fails-once"],
)
def test_what_its_first_calls_show_is_not_lost(tensorvet, body, kind):
    head = "import itertools\nfrom pathlib import Path\ncalls = itertools.count()\n"
    run = fuzz(tensorvet, f"{head}def is_contiguous(tensor):\n{body}", "--no-shrink")
    assert kind in set(run.kinds)


def test_losing_an_operation_is_worse(tensorvet):
    fuzz(tensorvet, "def is_contiguous(tensor): return True", "--json", "faulty.json", cases=300)
    fuzz(tensorvet, "", "--json", "lacking.json", cases=300)
    tensorvet.run("fuzz", "--seed", 1, "--cases", 300, "--json", "right.json")
    for old in ("faulty.json", "right.json"):
        run = tensorvet.plain("diff", old, "lacking.json")
        assert run.status == 1
        assert "all cases of is_contiguous" in run.out and "0 fixed" in run.out
    assert tensorvet.plain("diff", "lacking.json", "lacking.json").status == 0
