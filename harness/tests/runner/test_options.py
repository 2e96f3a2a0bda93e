"""Comparing implementations, stopping early, and seeds."""

from pathlib import Path

from samples import OPEN_CASE

OPEN_RULE = "grid_sample.empty-input-empty-output"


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


def test_fail_fast_stops_at_the_first_finding(tensorvet):
    assert tensorvet.check("--fail-fast", fault="crash").counts == {"passed": 1, "failed": 1}
    assert tensorvet.fuzz("--fail-fast", cases=10**9, fault="crash").counts["failed"] == 1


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
