"""The libFuzzer targets, alone and driven by the command, on a third party's plug-in."""

import os
import subprocess
from pathlib import Path

import pytest
from command import COMMAND, Tensorvet

BUILD = COMMAND.parents[1]
TARGETS = BUILD / "lib" / "tensorvet"
pytestmark = pytest.mark.skipif(
    not (TARGETS / "fuzz-grid_sample").exists(), reason="this compiler has no libFuzzer"
)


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
    assert "grid_sample.nearest-ties" in {f["rule"] for f in run.implementation["findings"]}


def test_the_reference_is_clean_and_the_corpus_is_kept(tensorvet):
    run = tensorvet.run(
        "fuzz", "--engine", "libfuzzer", "--cases", 4000, "--seed", 1, "--corpus", "kept"
    )
    assert (run.status, run.counts) == (0, {"passed": 4000})
    assert any(Path("kept/grid_sample").iterdir())
    assert tensorvet.run("replay", "kept").status == 0


def test_a_python_plugin_is_refused(tensorvet):
    run = tensorvet.run("fuzz", "--engine", "libfuzzer", *tensorvet.flags(tensorvet.python))
    assert run.status == 2
    assert "leave out --engine" in run.err
