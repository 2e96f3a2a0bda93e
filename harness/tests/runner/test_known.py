"""Known-failure lists, from --write-known to the exit status."""

import json
import shlex
from pathlib import Path

import pytest
from samples import IMPORTS, UNEQUAL_RANKS

KNOWN = ["--known", "known.json"]


def write_known(*entries):
    Path("known.json").write_text(json.dumps({"format": 1, "known": entries}))
    return KNOWN


def entries():
    return json.loads(Path("known.json").read_text())["known"]


def fuzz(tensorvet, fault, seed, *arguments):
    plan = {"op": "grid_sample", "seed": seed, "cases": 1000 if "hang" in fault else 3000}
    return tensorvet.fuzz(*arguments, **plan, impl=tensorvet.narrow, fault=fault)


def check(tensorvet, fault, *flags):
    return tensorvet.run("check", "--op", "grid_sample", *flags, impl=tensorvet.narrow, fault=fault)


def follow(tensorvet, run):
    """Runs the command that a run prints for updating its list."""
    (command,) = {
        entry["update"] for entry in run.implementation["known_entries"] if "update" in entry
    }
    assert command in run.out
    return tensorvet.run(*shlex.split(command)[1:])


@pytest.mark.parametrize(
    ("known", "others"),
    [
        ("width-5", ["width-7", "height-3", "all-zero", "channels-3"]),
        ("reads-past-row", ["all-zero", "width-5", "height-3"]),
        ("very-far", ["less-far"]),
        pytest.param("one-channel", ["batch-2"], marks=pytest.mark.slow),
        pytest.param("abort-height-4", ["abort-channels-2"], marks=pytest.mark.slow),
    ],
)
def test_an_entry_accepts_its_fault_and_no_other(tensorvet, known, others):
    assert fuzz(tensorvet, known, 1, "--write-known", "known.json").status == 1
    alone = fuzz(tensorvet, known, 2, *KNOWN, "--fail-on-stale", "-v")
    assert (alone.status, "warning" in alone.err) == (0, False)
    assert check(tensorvet, known, *KNOWN, "--fail-on-stale").status == 0
    use, *rest = alone.implementation["known_entries"]
    assert sum(entry["absorbed"] for entry in [use, *rest]) == alone.counts["known"] > 0
    assert f"accepts {use['absorbed']} cases (" in alone.out
    for other in others:
        run = fuzz(tensorvet, f"{known},{other}", 2, *KNOWN)
        assert run.status == 1, other
        assert check(tensorvet, f"{known},{other}", *KNOWN).status == 1, other
        assert all(Path(finding["file"]).exists() for finding in run.findings)


@pytest.mark.parametrize("other", ["all-zero", "width-5", "height-3"])
def test_a_stray_read_and_a_wrong_value_are_two_findings(tensorvet, other):
    assert set(fuzz(tensorvet, f"reads-past-row,{other}", 1).kinds) == {"memory", "wrong_result"}


def test_a_failure_that_does_not_recur_gets_no_entry(tensorvet):
    once = ["--option", "marker=marker"]
    assert fuzz(tensorvet, "wrong-once", 1, *once, "--write-known", "known.json").status == 1
    assert entries() == []
    assert fuzz(tensorvet, "wrong-from-third-call", 1, *KNOWN, "--fail-fast").status == 1


def test_a_slow_machine_finds_the_same(tensorvet):
    def outcome(fault):
        run = fuzz(tensorvet, f"reads-past-row,width-7,abort-height-4{fault}", 3)
        return run.counts, [(f["case"], f["count"]) for f in run.findings]

    assert outcome("") == outcome(",dawdles")


def test_two_runs_keep_each_others_findings(tensorvet):
    for fault in ("crash", "abort"):
        assert tensorvet.check("--out", "found", fault=fault).finding["kind"] == "crash"
    assert len(list(Path("found").iterdir())) == 2
    assert tensorvet.run("replay", "found", *tensorvet.flags(fault="crash")).status == 1


@pytest.mark.slow
def test_a_known_hang_avoids_only_its_own_cases(tensorvet):
    limit = ["--timeout", 0.15]
    fuzz(tensorvet, "hang-width-4", 1, *limit, "--write-known", "known.json")
    run = fuzz(tensorvet, "hang-width-4", 2, *limit, *KNOWN)
    (use,) = run.implementation["known_entries"]
    assert run.status == 0
    assert 0 < use["avoided"] < run.counts["passed"] / 3
    assert f"{use['avoided']} not run" in run.out
    for other in ("hang-height-5", "height-3"):
        assert (
            fuzz(tensorvet, f"hang-width-4,{other}", 2, *limit, *KNOWN, "--fail-fast").status == 1
        )


def test_a_list_from_the_suite_serves_for_fuzzing(tensorvet):
    assert tensorvet.check("--write-known", "known.json", fault="reject").status == 1
    again = tensorvet.check(*KNOWN, fault="reject")
    assert (again.status, again.counts) == (0, {"passed": 2, "known": 1})
    fuzzed = tensorvet.fuzz(*KNOWN, fault="reject")
    assert (fuzzed.status, "known" in fuzzed.counts, "failed" in fuzzed.counts) == (0, True, False)
    for run in (tensorvet.fuzz(*KNOWN, fault="crash"), tensorvet.check(*KNOWN, fault="crash")):
        assert (run.status, run.finding["kind"]) == (1, "crash")


def test_generated_controls_that_have_lapsed_are_pointed_out(tensorvet):
    fuzz(tensorvet, "width-5", 1, "--write-known", "known.json")
    assert "warning" not in fuzz(tensorvet, "width-5", 2, *KNOWN).out
    listed = json.loads(Path("known.json").read_text())
    # These stand for the digests that another generator gave.
    listed["passed"]["grid_sample"] = " ".join(f"{i:08x}" for i in range(1000))
    Path("known.json").write_text(json.dumps(listed))
    lapsed = fuzz(tensorvet, "width-5", 2, *KNOWN)
    assert (lapsed.status, "warning     known.json records" in lapsed.out) == (0, True)
    tensorvet.shell(lapsed.out.partition("to update")[2].strip())
    assert "warning" not in fuzz(tensorvet, "width-5", 2, *KNOWN).out


def test_a_mended_fault_makes_its_entry_stale(tensorvet):
    tensorvet.check("--write-known", "known.json", fault="reject")
    for run in (tensorvet.check(*KNOWN), tensorvet.fuzz(*KNOWN)):
        assert (run.status, len(run.implementation["unexpected_passes"])) == (0, 1)
        assert "stale" in run.out
    assert tensorvet.fuzz(*KNOWN, "--fail-on-stale").status == 1
    assert tensorvet.check(*KNOWN, "--fail-on-stale", "--junit", "r.xml").status == 1
    assert "<error" in Path("r.xml").read_text()
    follow(tensorvet, tensorvet.check(*KNOWN, "--fail-on-stale"))
    assert entries() == []


def test_rewriting_keeps_reasons_and_what_was_not_run(tensorvet):
    wide = write_known({"op": "from_dlpack", "reason": "see our ticket 41"})
    first = tensorvet.check(*wide, fault="reject")
    assert (first.status, "accepts nothing" in first.err) == (1, True)
    follow(tensorvet, first)
    assert tensorvet.check(*KNOWN, fault="reject").status == 0
    (narrowed,) = entries()
    assert (narrowed["reason"], set(narrowed)) == ("see our ticket 41", {"reason", "witnesses"})
    tensorvet.check(*KNOWN, "--write-known", "known.json", cases=[UNEQUAL_RANKS])
    assert entries()[0] == narrowed


def test_rewriting_keeps_the_note_and_the_patterns_and_ids_that_were_not_run(tensorvet):
    pattern = {
        "reason": "ties",
        "op": "grid_sample",
        "rule": "grid_sample.nearest-ties",
        "features": ["mode=nearest"],
        "after": True,
        "kind": ["wrong_result"],
    }
    ids = {"reason": "ours", "id": ["trigger", "elsewhere"], "kind": ["crash"]}
    stale = {"reason": "mended", "op": "from_dlpack"}
    given = {"format": 1, "note": "Version 2.", "known": [pattern, ids, stale]}
    Path("known.json").write_text(json.dumps(given))
    assert tensorvet.check(*KNOWN, "--write-known", "known.json").status == 0
    kept = [pattern, {**ids, "id": ["elsewhere"]}]
    assert json.loads(Path("known.json").read_text()) == {**given, "known": kept}


@pytest.mark.slow
def test_a_failure_after_earlier_calls_accepts_no_plain_one(tensorvet):
    assert tensorvet.fuzz("--write-known", "known.json", fault="stateful").status == 1
    assert tensorvet.fuzz(*KNOWN, fault="stateful", seed=2).status == 0
    assert tensorvet.fuzz(*KNOWN, fault="wrong-value").status == 1


def test_a_case_that_passes_only_after_other_calls_is_no_control(tensorvet):
    """Nearest is wrong until there has been a wide linear call, as there is in the suite."""
    assert check(tensorvet, "needs-warm-up", "--write-known", "known.json").status == 1
    late = check(tensorvet, "needs-warm-up", "--case", "*/widths/*-nearest-*", *KNOWN)
    assert (late.status, late.counts["known"] > 0) == (0, True)


def test_a_known_mistake_is_known_in_a_case_with_earlier_calls(tensorvet):
    assert fuzz(tensorvet, "never-aligned", 1, "--write-known", "known.json").status == 1
    state = check(tensorvet, "never-aligned", "--case", "*/state/*", *KNOWN)
    assert (state.status, state.counts["known"] > 0) == (0, True)


def test_a_files_own_expectation_can_be_known(tensorvet):
    odd = {**IMPORTS[2], "expect": {"shape": [4], "values": [4, 3, 2, 1]}}
    assert tensorvet.check("--write-known", "known.json", cases=[odd]).status == 1
    assert tensorvet.check(*KNOWN, cases=[odd]).counts == {"known": 1}
    twin = {**IMPORTS[0], "expect": {"error": "any"}}
    assert tensorvet.check(*KNOWN, cases=[odd, twin]).counts == {"known": 1, "failed": 1}


def test_known_case_that_passes_is_pointed_out(tensorvet):
    run = tensorvet.check(*write_known({"id": "trigger", "reason": "not mended yet"}))
    assert (run.status, run.implementation["unexpected_passes"]) == (0, ["trigger"])
    assert "trigger" in run.out


def test_known_id_accepts_that_case_alone(tensorvet):
    known = write_known({"id": "trigger", "reason": "not mended yet"})
    run = tensorvet.check(*known, cases=[*IMPORTS, {**IMPORTS[1], "id": "twin"}], fault="reject")
    assert run.counts == {"passed": 2, "failed": 1, "known": 1}
    assert run.finding["cases"] == ["twin"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"id": "trigger"}, 'known[0] lacks the key "reason"'),
        ({"reason": "all"}, 'known[0] needs a "rule" or an "op"'),
        ({"reason": "typo", "rule": "from_dlpack.absent"}, "known[0].rule"),
        ({"reason": "typo", "op": "from_dlpack", "kind": "bad"}, "known[0].kind"),
        ({"reason": "typo", "op": "from_dlpack", "features": ["odd"]}, "known[0].features[0]"),
    ],
)
def test_bad_known_file(tensorvet, entry, words):
    run = tensorvet.check(*write_known(entry))
    assert run.status == 2
    assert f"known.json: {words}" in run.err


def test_fail_fast_goes_past_known_failures(tensorvet):
    known = write_known({"id": "trigger", "kind": "crash", "reason": "not mended yet"})
    run = tensorvet.check("--fail-fast", *known, cases=[*IMPORTS, UNEQUAL_RANKS], fault="crash")
    assert (run.status, run.counts) == (0, {"passed": 3, "known": 1})
