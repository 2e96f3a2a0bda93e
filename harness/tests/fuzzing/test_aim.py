"""Spending cases well: declarations, --rule, --shapes and --precision."""

import json
from pathlib import Path

import pytest
from command import plugin

SAMPLER = """
import numpy as np

def grid_sample(x, grid, mode="linear", padding_mode="zeros", align_corners=0, **more):
    with open("calls.txt", "a") as calls:
        print(x.shape, x.dtype, grid.shape, grid.dtype, mode, padding_mode, file=calls)
    raise NotImplementedError
"""

IMPORTER = """
import numpy as np

def from_dlpack(tensor):
    if tensor.dtype not in ("float32", "float64"):
        raise TypeError("floats only")
    return tensor.numpy()
"""


def fuzz(tensorvet, *arguments, cases=5000, **chosen):
    return tensorvet.run("fuzz", "--seed", 1, "--cases", cases, *arguments, **chosen)


@pytest.mark.parametrize("ops", [[], ["--op", "grid_sample"]], ids=["all", "one"])
def test_cases_are_generated_inside_the_declaration(tensorvet, ops):
    assert fuzz(tensorvet, "--impl", tensorvet.narrow, *ops, cases=20_000).counts["passed"] > 18_000


def test_refusals_suggest_a_declaration_that_works(tensorvet):
    run = fuzz(tensorvet, impl=plugin(IMPORTER))
    assert run.status == 1
    lines = [line.strip() for line in run.out[run.out.index("SUPPORTS = {") :].splitlines()]
    declaration = " ".join(lines[: lines.index("}") + 1])
    assert '"dtype": ["float32", "float64"]' in declaration
    assert fuzz(tensorvet, impl=plugin(IMPORTER + declaration)).status == 0


def test_another_refusal_suggests_no_declaration(tensorvet):
    run = fuzz(tensorvet, *tensorvet.flags(tensorvet.narrow, fault="refuses-two-rows"))
    assert (run.status, "supports(" in run.out) == (1, False)


@pytest.mark.parametrize(
    ("rule", "feature"),
    [
        ("grid_sample.nearest-ties", "point=tie"),
        ("grid_sample.empty-input", "invalid=empty-input"),
        ("from_dlpack.byte-offset", "tensor.byte_offset=non-zero"),
    ],
)
def test_a_rule_can_be_aimed_at(tensorvet, rule, feature):
    ((op, spread),) = fuzz(tensorvet, "--rule", rule, cases=2000).implementation["spread"].items()
    assert op == rule.partition(".")[0]
    assert spread["features"][feature] > 0.9 * spread["cases"]


def test_a_rule_outside_the_declaration_is_no_pass(tensorvet):
    run = fuzz(tensorvet, "--impl", tensorvet.narrow, "--rule", "grid_sample.cubic")
    assert (run.status, "--rule" in run.err) == (2, True)


def test_few_shapes_get_many_values(tensorvet):
    flags = ["--op", "grid_sample", "--shapes", 6]
    fuzz(tensorvet, *flags, impl=plugin(SAMPLER), cases=2000)
    calls = Path("calls.txt").read_text().splitlines()
    assert (len(calls) >= 2000, len(set(calls))) == (True, 6)
    run = fuzz(tensorvet, *flags, "--no-shrink", impl=tensorvet.narrow, fault="ties-up")
    assert run.status == 1


def test_16_bit_arithmetic_passes_native_precision_alone(tensorvet):
    flags = ["--op", "grid_sample", *tensorvet.flags(tensorvet.mutants, variant="float32,narrow")]
    assert fuzz(tensorvet, *flags, "--precision", "native").status == 0
    assert fuzz(tensorvet, *flags, "--fail-fast").finding["rule"] == "grid_sample.precision"
    for op in ("grid_sample", "grid_sample_backward"):
        suite = ["check", *flags[2:], "--case", f"{op}/16-bit/positions-*", "--fail-fast"]
        assert tensorvet.run(*suite).status == 1


def test_a_finding_is_replayed_under_the_precision_that_it_records(tensorvet):
    flags = ["--op", "grid_sample", *tensorvet.flags(tensorvet.mutants, variant="float32,narrow")]
    finding = fuzz(tensorvet, *flags, "--precision", "strict", "--fail-fast").finding
    saved = json.loads(Path(finding["file"]).read_text())
    assert saved["finding"]["precision"] == "strict"
    assert tensorvet.replay(finding).status == 1

    replay = ["replay", *flags, finding["file"]]
    assert tensorvet.run(*replay).status == 1
    assert tensorvet.run(*replay, "--precision", "native").status == 0
    saved["cases"][0]["id"] = "other"
    saved["finding"] = {"like": "pytorch", "precision": "native"}
    Path("other.json").write_text(json.dumps(saved))
    mixed = tensorvet.run(*replay, "other.json")
    assert mixed.status == 1
    assert "other.json was found under --precision native" in mixed.err
    other = tensorvet.run(*replay, "other.json", "--case", "other")
    assert other.status == 0
    assert "other.json was found under --like pytorch" in other.err
