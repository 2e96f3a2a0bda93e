"""diff, on results of the planted faults."""

import pytest
from command import plugin
from samples import IMPORTS


def results(tensorvet, name, verb, fault):
    plan = ["--seed", 1, "--cases", 3000] if verb == "fuzz" else []
    tensorvet.run(verb, *tensorvet.flags(tensorvet.mutants, fault=fault), *plan, "--json", name)
    return name


@pytest.mark.parametrize("verb", ["check", "fuzz"])
def test_fixes_and_regressions(tensorvet, verb):
    empty = results(tensorvet, "empty.json", verb, "no-rule-for-empty")
    cubic = results(tensorvet, "cubic.json", verb, "cubic-coefficient")
    clean = results(tensorvet, "clean.json", verb, "")

    both = tensorvet.plain("diff", empty, cubic)
    fixed, regressed = both.out.split("  regressed (")
    assert both.status == 1
    assert "is_contiguous.empty" in fixed
    assert "grid_sample.cubic" in regressed
    assert tensorvet.plain("diff", empty, clean).status == 0
    assert tensorvet.plain("diff", empty, empty).status == 0
    assert tensorvet.plain("diff", clean, empty).status == 1


def narrow(tensorvet, name, verb, fault, *arguments):
    plan = ["--seed", 1, "--cases", 1500] if verb == "fuzz" else []
    flags = tensorvet.flags(tensorvet.narrow, fault=fault)
    tensorvet.run(verb, "--op", "grid_sample", *flags, *plan, *arguments, "--json", name)
    return name


@pytest.mark.parametrize("verb", ["check", "fuzz"])
def test_another_way_to_fail_and_a_second_fault_are_worse(tensorvet, verb):
    def status(before, after):
        old, new = (narrow(tensorvet, f"{f}.json", verb, f) for f in (before, after))
        return tensorvet.plain("diff", old, new).status

    assert status("tall", "tall,segfault-height-7") == 1
    assert status("width-5", "width-5,height-3") == 1
    assert status("width-5,height-3", "width-5") == 0


def test_a_new_run_that_was_cut_short_is_not_green(tensorvet):
    old = narrow(tensorvet, "old.json", "check", "width-5")
    new = narrow(tensorvet, "new.json", "check", "width-5", "--fail-fast")
    run = tensorvet.plain("diff", old, new)
    assert (run.status, "cut short" in run.out) == (2, True)


def test_becoming_unsupported_is_worse(tensorvet):
    source = (
        "def from_dlpack(t):\n"
        "    if len(t.shape) > {}: raise NotImplementedError\n"
        "    return t.numpy()\n"
    )
    for name, rank in (("old.json", 3), ("new.json", 2)):
        tensorvet.check("--json", name, cases=IMPORTS, impl=plugin(source.format(rank)))
    run = tensorvet.plain("diff", "old.json", "new.json")
    assert run.status == 1
    assert "unsupported" in run.out
    assert "trigger" in run.out


def test_a_file_that_is_no_result(tensorvet):
    run = tensorvet.plain("diff", tensorvet.write(IMPORTS), "cases.json")
    assert run.status == 2
    assert "cases.json" in run.err
