"""Each way to misbehave gets its verdict, costs one case, and lets the run go on."""

import json

import pytest
from samples import IMPORTS, UNEQUAL_RANKS, import_case

NATIVE_FAULTS = [
    ("crash", "crash", "SIGSEGV"),
    ("abort", "crash", "my last words"),
    ("exit", "crash", "exit"),
    ("hang", "timeout", "hangs"),
    ("internal-error", "crash", "out of luck"),
    ("invalid-status", "crash", "invalid status 5"),
    ("read-before", "memory", "outside tensor: at byte -1 "),
    ("read-after", "memory", "outside tensor"),
    ("read-far", "memory", "outside tensor: at byte 2147483647 "),
    ("read-wild", "memory", "far outside every tensor"),
    ("write-before", "memory", "outside the output: at byte -1 "),
    ("write-after", "memory", "outside the output"),
    ("change-input", "memory", "changes its input"),
    ("change-shape", "memory", "changes the shape or strides"),
    ("change-strides", "memory", "changes the shape or strides"),
    ("unwritten", "memory", "unwritten"),
    ("double-deleter", "memory", "deleter more than once"),
    ("wrong-value", "wrong_result", "instead of"),
    ("wrong-shape", "wrong_result", "wrong shape"),
    ("wrong-dtype", "wrong_result", "wrong dtype"),
    ("huge-shape", "wrong_result", "wrong shape"),
    ("negative-shape", "wrong_result", "wrong shape"),
    ("huge-rank", "wrong_result", "wrong shape"),
    ("no-output", "wrong_result", "no output"),
    ("reject", "wrong_rejection", "rejects a valid input"),
]
PYTHON_FAULTS = [
    ("abort", "crash", "SIGABRT"),
    ("sys-exit", "crash", "SystemExit"),
    ("os-exit", "crash", "exit"),
    ("recursion", "crash", "RecursionError"),
    ("IndexError", "crash", "misbehaving.py"),
    ("hang", "timeout", "hangs"),
    ("read-after", "memory", "outside tensor"),
    ("change-input", "memory", "changes its input"),
    ("wrong-shape", "wrong_result", "wrong shape"),
    ("wrong-dtype", "wrong_result", "wrong dtype"),
    ("none", "wrong_result", "no output"),
    ("text", "wrong_result", "wrong shape"),
    ("ValueError", "wrong_rejection", "ValueError: not rank 3"),
    ("TypeError", "wrong_rejection", "TypeError: not rank 3"),
    ("BufferError", "wrong_rejection", "BufferError: not rank 3"),
    ("RuntimeError", "wrong_rejection", "RuntimeError: not rank 3"),
]


def rank_of(case):
    return len(case["inputs"]["tensor"]["shape"])


@pytest.mark.parametrize(
    ("language", "fault", "kind", "words"),
    [("native", *row) for row in NATIVE_FAULTS] + [("python", *row) for row in PYTHON_FAULTS],
)
def test_fault_costs_one_case(tensorvet, language, fault, kind, words):
    limit = ["--timeout", 0.3] if fault == "hang" else []
    run = tensorvet.check(*limit, impl=getattr(tensorvet, language), fault=fault)
    assert (run.status, run.counts) == (1, {"passed": 2, "failed": 1})
    assert (run.finding["kind"], run.finding["cases"]) == (kind, ["trigger"])
    assert words in run.out
    assert rank_of(run.finding["case"]) == 3


def test_crash_costs_one_case_where_the_worker_cannot_fork(tensorvet, monkeypatch):
    monkeypatch.setenv("TENSORVET_NO_FORK", "1")
    run = tensorvet.check(fault="crash")
    assert (run.counts, run.finding["cases"]) == ({"passed": 2, "failed": 1}, ["trigger"])


@pytest.mark.parametrize(
    ("language", "fault"),
    [("native", fault) for fault in ("", "noise", "reads-stdin")]
    + [("python", fault) for fault in ("noise", "fortran-order", "big-endian", "through-dlpack")],
)
def test_harmless_habit_passes_and_stays_out_of_the_report(tensorvet, language, fault):
    run = tensorvet.check("--json", "-", impl=getattr(tensorvet, language), fault=fault)
    assert run.status == 0
    assert json.loads(run.out)["implementations"][0]["passed"] == 3
    assert '"noise"' not in run.err and "{noise}" not in run.err


def test_show_output_passes_the_noise_on(tensorvet):
    run = tensorvet.check("--show-output", "--json", "-", fault="noise")
    assert "more than a pipe holds" in run.err
    assert json.loads(run.out)["implementations"][0]["passed"] == 3


def test_garbled_message_is_printed_as_plain_utf_8(tensorvet):
    run = tensorvet.check(fault="garble")
    assert "rejected: no \\x1b[2J\\xff é" in run.out
    assert "\x1b" not in run.out + run.err


def test_input_that_equals_the_poison_is_not_called_unwritten(tensorvet):
    case = import_case("every-byte", 256)
    case["inputs"]["tensor"].update(dtype="uint8", data=list(range(256)))
    assert tensorvet.check(cases=[case]).counts == {"passed": 1}


@pytest.mark.parametrize(
    ("language", "fault", "kinds"),
    [
        ("native", "", []),
        ("native", "no-class", []),
        ("native", "wrong-class", ["wrong_error"]),
        ("native", "no-message", ["wrong_error"]),
        ("native", "accept-invalid", ["missing_error"]),
        ("python", "", []),
        ("python", "wrong-class", ["wrong_error"]),
    ],
)
def test_invalid_input(tensorvet, language, fault, kinds):
    run = tensorvet.check(cases=[UNEQUAL_RANKS], impl=getattr(tensorvet, language), fault=fault)
    assert run.kinds == kinds
    assert run.counts == ({"failed": 1} if kinds else {"passed": 1})


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("crash", "crash"), ("exit", "crash"), ("hang", "timeout"), ("no-output", "wrong_result")],
)
def test_right_case_is_blamed_inside_a_batch(tensorvet, fault, kind):
    limit = ["--timeout", 0.3] if fault == "hang" else []
    run = tensorvet.fuzz(*limit, cases=200, fault=fault)
    features = run.implementation["spread"]["from_dlpack"]["features"]
    assert {(found["kind"], rank_of(found["case"])) for found in run.findings} == {(kind, 3)}
    assert run.counts["failed"] == features["rank=3"] > 0
    assert sum(run.counts.values()) + run.implementation["avoided"] == 200


@pytest.mark.parametrize(
    ("language", "fault"), [("native", "unsupported"), ("python", "NotImplementedError")]
)
def test_unsupported_is_never_a_pass(tensorvet, language, fault):
    plugin = {"impl": getattr(tensorvet, language), "fault": fault}
    some = tensorvet.check(**plugin)
    assert (some.status, some.counts) == (0, {"passed": 2, "unsupported": 1})
    assert list(some.implementation["unsupported_features"].values()) == [1]
    nothing_ran = tensorvet.check(cases=IMPORTS[1:2], **plugin)
    assert (nothing_ran.status, nothing_ran.counts) == (2, {"unsupported": 1})


def test_missing_python_function_is_unsupported(tensorvet):
    run = tensorvet.run("check", "--op", "is_contiguous", *tensorvet.flags(tensorvet.python))
    assert (run.status, list(run.counts)) == (2, ["unsupported"])


def test_unsupported_without_a_message_still_has_a_reason(tensorvet):
    run = tensorvet.run("check", "--op", "is_contiguous", *tensorvet.flags())
    assert "is_contiguous: not implemented" in run.out


def test_case_outside_the_declared_support_is_not_sent(tensorvet):
    run = tensorvet.check(fault="crash", ranks="1,2")
    assert (run.status, run.counts) == (0, {"passed": 2, "unsupported": 1})
    assert "rank=3" in run.out


def test_python_plugin_declares_its_name_version_and_support(tensorvet):
    wide = import_case("wide", 2, 2, 2)
    wide["inputs"]["tensor"]["dtype"] = "float64"
    run = tensorvet.check(cases=[IMPORTS[0], wide], impl=tensorvet.python, fault="abort")
    assert run.counts == {"passed": 1, "unsupported": 1}
    assert "misbehaving in Python 4.5" in run.out


def test_refusal_inside_the_declared_support_is_a_finding(tensorvet):
    assert tensorvet.check(fault="reject", ranks="1,2,3").finding["kind"] == "wrong_rejection"


def test_failure_that_needs_an_earlier_call_names_it_and_replays(tensorvet):
    cases = [IMPORTS[0], import_case("cause", 2, 1, 2, 2), IMPORTS[2], IMPORTS[1]]
    checked = tensorvet.check("--out", "found", cases=cases, fault="stateful")
    fuzzed = tensorvet.fuzz(fault="stateful")
    for finding in (checked.finding, fuzzed.finding):
        assert [rank_of(earlier) for earlier in finding["case"]["after"]] == [4]
        assert tensorvet.replay(finding).counts == {"failed": 1}
        assert tensorvet.run("replay", *tensorvet.flags(), finding["file"]).counts == {"passed": 1}
