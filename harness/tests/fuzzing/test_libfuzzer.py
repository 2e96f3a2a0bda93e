"""The libFuzzer targets, alone and driven by the command, on a third party's plug-in."""

import os
import subprocess
from pathlib import Path

import pytest
from command import BUILD, HAS_LIBFUZZER, Tensorvet

TARGETS = BUILD / "lib" / "tensorvet"
pytestmark = pytest.mark.skipif(not HAS_LIBFUZZER, reason="this compiler has no libFuzzer")


@pytest.fixture(scope="module")
def instrumented(tmp_path_factory):
    library = tmp_path_factory.mktemp("plugin") / "hidden.so"
    includes = [f"-I{Tensorvet.root}/harness/include", f"-I{BUILD}/external"]
    flags = ["-shared", "-fPIC", "-g", "-fsanitize=fuzzer-no-link,address", "-o", library]
    source = Path(__file__).with_name("hidden_fault.c")
    subprocess.run([os.environ["CC"], *includes, *flags, source], check=True)
    return library


def test_the_engine_turns_a_sanitizer_report_into_a_shrunk_finding(tensorvet, instrumented):
    plan = ["--op", "is_contiguous", "--cases", 200_000, "--seed", 1, "--fail-fast"]
    run = tensorvet.run("fuzz", "--engine", "libfuzzer", "--impl", instrumented, *plan)
    assert (run.status, run.finding["kind"]) == (1, "memory")
    assert "no coverage" not in run.err
    assert "hidden_fault.c" in run.finding["actual"]
    assert run.finding["case"]["inputs"]["tensor"]["shape"] == [2, 3, 4, 5]
    assert tensorvet.replay(run.finding).finding["kind"] == "memory"


def test_a_target_alone_takes_the_plugins_coverage_and_its_crash_replays(tensorvet, instrumented):
    done = subprocess.run(
        [TARGETS / "fuzz-is_contiguous", "-seed=1", "-runs=200000"],
        env={**os.environ, "TENSORVET_PLUGIN": str(instrumented)},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "Loaded 2 modules" in done.stderr
    (crash,) = Path().glob("crash-*")
    run = tensorvet.run("replay", "--impl", instrumented, "--op", "is_contiguous", crash)
    assert run.finding["case"]["inputs"]["tensor"]["shape"] == [2, 3, 4, 5]
    assert tensorvet.run("replay", crash).status == 0


def test_the_engine_finds_wrong_results_without_coverage_too(tensorvet):
    flags = tensorvet.flags(tensorvet.mutants, fault="ties-away-from-zero")
    run = tensorvet.run("fuzz", "--engine", "libfuzzer", *flags, "--cases", 3000, "--seed", 1)
    assert "no coverage" in run.err
    assert "grid_sample.nearest-ties" in {f["rule"] for f in run.findings}


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("crash", "crash"),
        ("exit", "crash"),
        ("hang", "timeout"),
        ("read-before", "memory"),
        ("wrong-value", "wrong_result"),
        ("stateful", "wrong_result"),
    ],
)
def test_the_run_goes_on_past_a_fault_and_gives_one_shrunk_finding(tensorvet, fault, kind):
    limits = ["--timeout", 0.1, "--startup-timeout", 1] if fault == "hang" else []
    run = tensorvet.fuzz("--engine", "libfuzzer", *limits, fault=fault)
    assert (run.finding["kind"], run.finding["count"] > 1) == (kind, True)
    assert run.finding["case"]["inputs"]["tensor"]["shape"] == [1, 1, 1]
    assert ("after" in run.finding["case"]) == (fault == "stateful")
    assert sum(run.counts.values()) + run.implementation["avoided"] == 600


def test_a_listed_crash_is_known(tensorvet):
    tensorvet.check("--write-known", "known.json", "--no-shrink", fault="crash")
    run = tensorvet.fuzz("--engine", "libfuzzer", "--known", "known.json", fault="crash")
    assert (run.status, run.counts["known"] > 0, run.counts["passed"] > 0) == (0, True, True)


def fuzz_until_worn_out(tensorvet, statement):
    """Fuzzes a plug-in without a declaration that runs `statement` from its 100th call on."""
    source = Path(__file__).with_name("hidden_fault.c").read_text()
    wears_out = f"static int calls;\n  if (++calls >= 100) {statement};"
    Path("worn.c").write_text(source.replace("overrun_on_one_shape(t);", wears_out))
    assert tensorvet.plain("build", "worn.c", "-o", "worn.so").status == 0
    plan = ["--op", "is_contiguous", "--cases", 200, "--seed", 1, "--fail-fast"]
    return tensorvet.run("fuzz", "--engine", "libfuzzer", "--impl", "worn.so", *plan).finding


def test_a_crash_that_needs_earlier_calls_has_those_and_its_stack(tensorvet):
    finding = fuzz_until_worn_out(tensorvet, "abort()")
    assert (finding["kind"], len(finding["case"]["after"])) == ("crash", 99)
    assert "call" in [frame.get("function") for frame in finding["stack"]]


def test_a_plugin_that_stops_answering_is_a_finding_that_replays(tensorvet):
    finding = fuzz_until_worn_out(tensorvet, "return TENSORVET_UNSUPPORTED")
    assert finding["kind"] == tensorvet.replay(finding).finding["kind"] == "protocol"


def test_the_reference_is_clean_and_the_corpus_is_kept(tensorvet):
    run = tensorvet.fuzz("--engine=libfuzzer", "--corpus=kept", op=None, cases=4000, impl="cpu")
    assert (run.status, run.counts) == (0, {"passed": 4000})
    assert any(Path("kept/grid_sample").iterdir())
    assert tensorvet.run("replay", "kept").status == 0


def test_a_python_plugin_is_refused(tensorvet):
    run = tensorvet.run("fuzz", "--engine", "libfuzzer", *tensorvet.flags(tensorvet.python))
    assert run.status == 2
    assert "leave out --engine" in run.err
