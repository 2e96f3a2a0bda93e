"""What a run prints, and the order of its findings in each report."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from samples import import_case

FUZZ = ["fuzz", "--seed", 1, "--cases", 3000]
OTHER_OPERATIONS = "is_contiguous, is_contiguous_as, from_dlpack, to_dlpack, grid_sample_backward"


@pytest.mark.parametrize("verb", [["check"], FUZZ], ids=["check", "fuzz"])
def test_a_green_run_prints_its_totals_and_what_was_unsupported(tensorvet, verb):
    whole = tensorvet.run(*verb)
    assert (whole.status, len((whole.out + whole.err).splitlines())) == (0, 1)
    partial = tensorvet.run(*verb, "--impl", tensorvet.narrow)
    totals, unsupported = (partial.out + partial.err).splitlines()
    assert f"no findings; {partial.counts['passed']} passed" in totals
    assert f"unsupported all cases of {OTHER_OPERATIONS}" in unsupported
    verbose = tensorvet.run(*verb, "--impl", tensorvet.narrow, "-v")
    assert "grid_sample.align-corners-value: as 1" in verbose.out


def test_a_green_run_that_could_have_had_any_values_says_so(tensorvet):
    case = {**import_case("not-finite", 1), "op": "grid_sample"}
    x = {"dtype": "float32", "shape": [1, 1, 2], "data": [1, 2]}
    case["inputs"] = {"x": x, "grid": {"dtype": "float32", "shape": [1, 1, 1], "data": ["nan"]}}
    run = tensorvet.check(impl="cpu", cases=[case])
    assert (run.status, "any value was acceptable for 1 of the 1" in run.out) == (0, True)


def test_findings_are_ordered_by_harm_in_every_report(tensorvet):
    faults = "integer-grid-accepted,empty-axis-sampled,no-rule-for-empty,null-deleter-called"
    faults += ",import-refuses-empty,zero-weight-read"
    files = ["--junit", "r.xml", "--markdown", "r.md"]
    check = ["check", "--op", "grid_sample", "--op", "is_contiguous", "--op", "from_dlpack"]
    tensorvet.run(*check, "--json", "clean.json")
    run = tensorvet.run(*check, *tensorvet.flags(tensorvet.mutants, fault=faults), *files)
    order = ["memory", "crash", "wrong_result", "wrong_rejection", "memory", "missing_error"]

    def kinds(text):
        return re.findall(r"\[([a-z_]+)\] [a-z_]+[:.]", text)

    assert run.kinds == order
    assert kinds(run.out) == kinds(Path("r.md").read_text()) == order
    assert kinds(tensorvet.plain("report", "results.json", "--html", "-").out) == order
    assert kinds(tensorvet.plain("diff", "clean.json", "results.json").out) == order
    messages = (failure.get("message") for failure in ElementTree.parse("r.xml").iter("failure"))
    assert kinds(" ".join(dict.fromkeys(messages))) == order
    assert not re.findall(
        "oracle|witness|poison|stray|placement|harness",
        run.out.replace(str(tensorvet.root / "harness"), ""),
    )
