"""The upstream faults show in the releases that have them, and not in those that fix them."""

import os
import subprocess

import pytest
from command import COMMAND, Tensorvet

KNOWN = Tensorvet.root / "conformance" / "known"


def rules_of(run):
    return [finding["rule"] for finding in run.implementation["findings"]]


@pytest.mark.parametrize(
    "verb",
    [["check"], pytest.param(["fuzz", "--seed", 1, "--cases", 4000], marks=pytest.mark.slow)],
    ids=["check", "fuzz"],
)
def test_onnxruntime(tensorvet, old_python, fixed_python, verb):
    old, fixed = (
        rules_of(tensorvet.run(*verb, "--impl", "onnxruntime", "--python", python))
        for python in (old_python, fixed_python)
    )
    for rule in ("from_dlpack.empty", "is_contiguous.empty"):
        assert (old.count(rule), fixed.count(rule)) == (1, 0)
    assert (old.count("grid_sample.empty-input"), fixed.count("grid_sample.empty-input")) == (1, 1)


def test_a_replay_line_shows_the_read_that_its_first_case_does_not(tensorvet, old_python):
    flags = ["--impl", "onnxruntime", "--python", old_python]
    run = tensorvet.run("check", *flags, "--rule", "grid_sample.empty-input")
    assert run.finding["kind"] == "memory"
    tensorvet.follow_replay_lines(run)


@pytest.mark.slow
def test_the_diff_of_those_releases(tensorvet, old_python, fixed_python):
    for name, python in (("old.json", old_python), ("new.json", fixed_python)):
        tensorvet.run("check", "--impl", "onnxruntime", "--python", python, "--json", name)
    run = tensorvet.plain("diff", "old.json", "new.json")
    assert run.status == 1
    fixed, regressed = run.out.split("  regressed (")
    assert "from_dlpack.empty" in fixed
    assert "grid_sample.far-coordinates" in regressed


def test_tvm_ffi(tensorvet, old_python, fixed_python):
    flags = ["fuzz", "--impl", "tvm-ffi", "--op", "is_contiguous", "--seed", 1, "--cases", 300]
    flags += ["--known", KNOWN / "tvm-ffi.json", "--python"]
    assert rules_of(tensorvet.run(*flags, old_python)) == ["is_contiguous.empty"]
    assert tensorvet.run(*flags, fixed_python).status == 0


@pytest.mark.slow
def test_tvm_ffis_header(tensorvet, old_python, fixed_python):
    guided = (COMMAND.parents[1] / "lib/tensorvet/fuzz-is_contiguous").exists()
    source = tensorvet.root / "harness/adapters/tvm_ffi_cpp.cpp"
    for python, rules in ((old_python, ["is_contiguous.empty"]), (fixed_python, [])):
        (headers,) = python.parents[1].glob("lib/*/site-packages/tvm_ffi/include")
        flags = [
            "-std=c++17",
            "-shared",
            "-fPIC",
            f"-I{headers}",
            f"-I{tensorvet.root}/harness/include",
        ]
        flags += ["-fsanitize=fuzzer-no-link,address"] if guided else []
        subprocess.run([os.environ["CXX"], *flags, source, "-o", "header.so"], check=True)
        plan = ["--op", "is_contiguous", "--seed", 1, "--cases", 3000]
        engine = "libfuzzer" if guided else "generate"
        assert (
            rules_of(tensorvet.run("fuzz", "--impl", "header.so", "--engine", engine, *plan))
            == rules
        )


@pytest.mark.parametrize("path", sorted(KNOWN.glob("*.json")), ids=lambda path: path.stem)
def test_a_known_failures_file_is_valid(tensorvet, path):
    assert tensorvet.run("check", "--op", "is_contiguous", "--known", path).status == 0


@pytest.mark.parametrize(("library", "version"), [("onnxruntime", "1.24.2"), ("tvm-ffi", "0.1.11")])
@pytest.mark.slow
def test_the_known_failures_cover_the_suite_and_the_corpus(tensorvet, old_python, library, version):
    flags = ["--impl", library, "--python", old_python, "--known", KNOWN / f"{library}.json"]
    flags += ["--known", KNOWN / f"{library}-{version}.json"]
    for verb in (["check"], ["replay", tensorvet.root / "corpus" / "regressions"]):
        run = tensorvet.run(*verb, *flags)
        assert (run.status, "known" in run.counts) == (0, True), run.out


@pytest.mark.slow
def test_list_says_what_runs_and_why_not(tensorvet, old_python):
    listed = tensorvet.run("list", "adapters", "--python", old_python).results["adapters"]
    adapters = {adapter["name"]: adapter for adapter in listed}
    assert adapters["onnxruntime"]["version"] == "1.24.2"
    assert "torch" in adapters["torch"]["reason"]
