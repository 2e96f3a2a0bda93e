"""Comparing implementations, known failures, stopping early, and seeds."""

import json
from pathlib import Path

import pytest
from samples import IMPORTS, OPEN_CASE, UNEQUAL_RANKS

OPEN_RULE = "grid_sample.empty-input-empty-output"


def write_known(*entries):
    Path("known.json").write_text(json.dumps({"format": 1, "known": entries}))
    return "--known", "known.json"


def test_different_readings_are_reported_and_pass(tensorvet):
    run = tensorvet.check("--impl", "cpu", cases=[OPEN_CASE])
    (difference,) = run.results["differences"]
    assert (run.status, difference["rule"]) == (0, OPEN_RULE)
    assert [side["reading"] for side in difference["readings"]] == ["an error", "the empty output"]
    assert OPEN_RULE in run.out


def test_agree_makes_them_a_finding_that_replays(tensorvet):
    run = tensorvet.check("--impl", "cpu", "--agree", "--out", "found", cases=[OPEN_CASE])
    (finding,) = run.results["implementations"][1]["findings"]
    assert (run.status, finding["kind"], finding["rule"]) == (1, "disagreement", OPEN_RULE)
    assert tensorvet.replay(finding).status == 1


def test_agree_passes_equal_readings(tensorvet):
    twin = tensorvet.plugins / "misbehaving-abi-1.so"
    run = tensorvet.check("--impl", twin, "--agree", cases=[OPEN_CASE])
    assert (run.status, run.results["differences"]) == (0, [])


def test_implementations_that_agree_are_still_judged_by_the_oracle(tensorvet):
    twin = tensorvet.plugins / "misbehaving-abi-1.so"
    run = tensorvet.check("--impl", twin, "--agree", fault="wrong-value")
    assert [entry["failed"] for entry in run.results["implementations"]] == [1, 1]


def test_like_pins_a_reading(tensorvet):
    def check(like, impl=None):
        return tensorvet.check("--like", like, cases=[OPEN_CASE], impl=impl)

    assert check("pytorch").counts == check("onnxruntime", "cpu").counts == {"passed": 1}
    assert check("pytorch", "cpu").finding["kind"] == "missing_error"
    finding = check("onnxruntime").finding
    assert (finding["kind"], finding["rule"]) == ("wrong_rejection", OPEN_RULE)
    assert tensorvet.replay(finding).status == 1


def test_written_known_file_accepts_its_run_and_no_other_fault(tensorvet):
    assert tensorvet.check("--write-known", "known.json", fault="reject").status == 1
    again = tensorvet.check("--known", "known.json", fault="reject")
    assert (again.status, again.counts) == (0, {"passed": 2, "known": 1})
    fuzzed = tensorvet.fuzz("--known", "known.json", fault="reject")
    assert (fuzzed.status, "known" in fuzzed.counts, "failed" in fuzzed.counts) == (0, True, False)
    assert tensorvet.fuzz("--known", "known.json", fault="crash").finding["kind"] == "crash"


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


def test_fail_fast_stops_at_the_first_finding(tensorvet):
    assert tensorvet.check("--fail-fast", fault="crash").counts == {"passed": 1, "failed": 1}
    assert tensorvet.fuzz("--fail-fast", cases=10**9, fault="crash").counts["failed"] == 1


def test_fail_fast_goes_past_known_failures(tensorvet):
    known = write_known({"op": "from_dlpack", "kind": "crash", "reason": "not mended yet"})
    run = tensorvet.check("--fail-fast", *known, cases=[*IMPORTS, UNEQUAL_RANKS], fault="crash")
    assert (run.status, run.counts) == (0, {"passed": 3, "known": 1})


def test_seed_gives_the_same_cases_for_any_number_of_jobs(tensorvet):
    def summary(seed, jobs):
        run = tensorvet.fuzz("--jobs", jobs, cases=1500, seed=seed, fault="no-output")
        return run.counts, run.implementation["spread"], run.finding["features"]

    assert summary(7, 1) == summary(7, 3) != summary(8, 1)


def test_saved_finding_replays_until_the_fault_is_mended(tensorvet):
    finding = tensorvet.fuzz("--out", "mes trouvailles d'été", fault="reject").finding
    assert list(Path("mes trouvailles d'été").iterdir()) == [Path(finding["file"])]
    assert tensorvet.replay(finding).finding["kind"] == "wrong_rejection"
    assert tensorvet.run("replay", *tensorvet.flags(), finding["file"]).status == 0
