"""Files and plug-ins of release 1 go on working."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from command import COMMAND

HERE = Path(__file__).parent
FAULTS = "no-rule-for-empty,null-deleter-called,ties-away-from-zero,empty-axis-sampled"
STATEFUL = "plan-cached-by-shape"
LATER = HERE / "3db1fe9"
NARROW_FAULTS = "reads-past-row,ties-up,width-7,abort-height-4"
SAVED = sorted((HERE / "findings").glob("*.json"))


def mutants(tensorvet, faults=FAULTS):
    return tensorvet.flags(tensorvet.mutants, fault=faults)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_finding_replays_and_exports(tensorvet, path):
    then = json.loads(path.read_text())["finding"]
    faults = then["options"][0].removeprefix("fault=")
    now = tensorvet.run("replay", path, *mutants(tensorvet, faults)).finding
    assert now["kind"] == then["kind"]
    assert now["rule"] == then["rule"] or faults == STATEFUL
    assert tensorvet.run("replay", path).counts == {"passed": 1}
    assert "TEST(" in tensorvet.plain("export", path, "--to", "gtest").out


@pytest.mark.parametrize("name", ["fuzz.json", "check.json"])
def test_results_open_whole(tensorvet, name):
    (then,) = json.loads((HERE / name).read_text())["implementations"]
    page = tensorvet.plain("report", HERE / name, "--html", "-").out
    exported = tensorvet.plain("export", HERE / name, "--to", "gtest").out
    assert len(then["findings"]) == exported.count("TEST(") >= 2
    assert all(finding["summary"] in page for finding in then["findings"])


def test_results_compare_with_new_ones(tensorvet):
    cases = ["--case", "*/empty/*", "--case", "*/deleter/*"]
    tensorvet.run("check", *cases, *mutants(tensorvet), "--json", "same.json")
    tensorvet.run("check", *cases, *mutants(tensorvet, ""), "--json", "mended.json")
    assert tensorvet.plain("diff", HERE / "check.json", "same.json").status == 0
    assert "fixed (" in tensorvet.plain("diff", HERE / "check.json", "mended.json").out
    assert tensorvet.plain("diff", "mended.json", HERE / "check.json").status == 1


@pytest.mark.parametrize(("name", "faults"), [("plain", FAULTS), ("stateful", STATEFUL)])
def test_a_list_of_patterns_is_converted_with_its_reasons(tensorvet, name, faults):
    shutil.copy(HERE / f"known-{name}.json", "known.json")
    given = json.loads(Path("known.json").read_text())["known"]
    ops = {entry.get("op") or entry["rule"].split(".")[0] for entry in given}
    plan = [
        "fuzz",
        "--seed",
        2,
        "--cases",
        2000,
        *(f"--op={op}" for op in ops),
        "--known",
        "known.json",
    ]
    before = tensorvet.run(*plan, *mutants(tensorvet, faults))
    assert (before.status, "--write-known known.json" in before.out) == (1, True)
    tensorvet.run(*plan, *mutants(tensorvet, faults), "--write-known", "known.json")
    converted = json.loads(Path("known.json").read_text())["known"]
    assert {entry["reason"] for entry in converted} >= {entry["reason"] for entry in given}
    after = tensorvet.run(*plan, *mutants(tensorvet, faults))
    assert (after.status, after.counts["known"] > 0, after.err.count("warning")) == (0, True, 0)


def narrow(tensorvet, verb, faults, *arguments):
    plan = ["--seed", 2, "--cases", 3000] if verb == "fuzz" else []
    flags = tensorvet.flags(tensorvet.narrow, fault=faults)
    return tensorvet.run(verb, "--op", "grid_sample", *plan, *flags, *arguments)


@pytest.mark.parametrize("verb", ["check", "fuzz"])
def test_a_list_of_witnesses_accepts_its_faults_and_no_other(tensorvet, verb):
    known = ["--known", LATER / "known.json", "--fail-on-stale"]
    run = narrow(tensorvet, verb, NARROW_FAULTS, *known)
    assert (run.status, run.counts["known"] > 0, "warning" in run.err) == (0, True, False)
    assert narrow(tensorvet, verb, f"{NARROW_FAULTS},refuses-two-rows", *known).status == 1


def test_a_witness_that_did_not_recur_opens_and_accepts_nothing(tensorvet):
    run = narrow(
        tensorvet,
        "fuzz",
        "wrong-from-third-call",
        "--known",
        LATER / "known-once.json",
        "--fail-fast",
    )
    assert (run.status, "accepts nothing" in run.err) == (1, True)


def test_later_findings_replay_and_later_results_compare(tensorvet):
    saved = narrow(tensorvet, "replay", NARROW_FAULTS, LATER / "findings")
    assert saved.counts == {"failed": len(list((LATER / "findings").iterdir()))}
    assert narrow(tensorvet, "replay", "", LATER / "findings").status == 0
    for faults, status in ((NARROW_FAULTS, 0), (f"{NARROW_FAULTS},refuses-two-rows", 1)):
        narrow(tensorvet, "fuzz", faults, "--json", "now.json")
        assert tensorvet.plain("diff", LATER / "fuzz.json", "now.json").status == status


@pytest.mark.parametrize(
    ("compiler", "sources"),
    [("CC", ["c/contiguous.c"]), ("CXX", ["-std=c++17", "cpp/plugin.cpp", "cpp/sampler.cpp"])],
)
def test_a_plugin_built_against_its_headers_passes(tensorvet, compiler, sources):
    external = COMMAND.parents[1] / "include/tensorvet/external"
    flags = ["-shared", "-fPIC", f"-I{HERE}/include", f"-I{external}", "-o", Path.cwd() / "old.so"]
    subprocess.run(
        [os.environ[compiler], *flags, *sources], cwd=tensorvet.root / "examples", check=True
    )
    for verb in (["check"], ["fuzz", "--seed", 1, "--cases", 5000]):
        assert tensorvet.run(*verb, "--impl", "old.so").status == 0
