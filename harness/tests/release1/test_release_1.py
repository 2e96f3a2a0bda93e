"""Files and plug-ins of release 1 go on working."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from command import COMMAND

HERE = Path(__file__).parent
FAULTS = "no-rule-for-empty,null-deleter-called,ties-away-from-zero,empty-axis-sampled"
STATEFUL = "plan-cached-by-shape"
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
def test_a_known_list_accepts_what_it_did(tensorvet, name, faults):
    plan = ["fuzz", "--seed", 2, "--cases", 4000]
    known = ["--known", HERE / f"known-{name}.json"]
    run = tensorvet.run(*plan, *known, *mutants(tensorvet, faults))
    assert (run.status, run.counts["known"] > 0) == (0, True)
    assert "is wide" in run.err
    assert (
        tensorvet.run(*plan, *known, *mutants(tensorvet, f"{faults},import-drops-offset")).status
        == 1
    )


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
