"""--baseline: only what the build before did not get wrong fails a run."""

import shutil
import sys
from pathlib import Path

import pytest

OLD = "reads-past-row,ties-up,abort-height-4"


@pytest.fixture
def against(tensorvet):
    shutil.copy(tensorvet.narrow, "old.so")

    def run(verb, before, now, *arguments, cases=1000):
        flags = ["--impl", tensorvet.narrow, "--option", f"{tensorvet.narrow}:fault={now}"]
        flags += ["--baseline", "./old.so", "--option", f"./old.so:fault={before}"]
        plan = ["--seed", 1, "--cases", cases] if verb == "fuzz" else []
        return tensorvet.run(verb, "--op", "grid_sample", *plan, *flags, *arguments)

    return run


@pytest.mark.parametrize("verb", ["check", "fuzz"])
def test_what_the_baseline_shares_is_known(against, verb):
    run = against(verb, OLD, OLD, "--out", "found", "-v")
    assert (run.status, run.counts["known"] > 0, "failed" in run.counts) == (0, True, False)
    assert "the baseline fails" in run.out
    assert not list(Path().glob("found/*"))
    assert against(verb, OLD, "").status == 0


@pytest.mark.parametrize("verb", ["check", "fuzz"])
@pytest.mark.parametrize(("before", "added"), [(OLD, "width-5"), ("all-zero", "abort-height-4")])
def test_a_new_fault_is_the_one_finding(tensorvet, against, verb, before, added):
    finding = against(verb, before, f"{before},{added}").finding
    assert int(added[-1]) in finding["case"]["inputs"]["x"]["shape"]
    saved = tensorvet.write([finding["case"]])
    assert against("replay", before, f"{before},{added}", saved).status == 1


def test_another_wrong_value_on_the_same_case_is_new(against):
    assert against("fuzz", "width-5", "width-5,tall").status == 1
    assert against("fuzz", "one-channel", "all-zero").status == 1


def test_a_fault_of_state_is_old_only_if_the_baseline_has_it(against):
    stateful = "wrong-from-third-call"
    assert against("fuzz", stateful, stateful, cases=200).status == 0
    assert against("fuzz", "", stateful, cases=200).status == 1


def test_it_gets_the_same_options_and_its_own_interpreter(tensorvet):
    flags = ["--baseline", tensorvet.python, "--baseline-python", sys.executable]
    run = tensorvet.check(*flags, impl=tensorvet.python, fault="reject")
    assert (run.status, run.counts["known"]) == (0, 1)
    flags[-1] = "/no/such/python"
    assert tensorvet.check(*flags, impl=tensorvet.python, fault="reject").status == 2


def test_a_baseline_that_is_missing_is_an_error(tensorvet):
    run = tensorvet.check("--baseline", "absent.so")
    assert (run.status, "--baseline absent.so" in run.err) == (2, True)
