"""The harness against the faults and correct variants of capsules.py and array_api.py."""

import json
import os
import subprocess
import sys
from pathlib import Path

import array_api
import capsules
import pytest

FAULTS = capsules.FAULTS | array_api.FAULTS
VARIANTS = [*capsules.VARIANTS, *array_api.VARIANTS]
BOTH = ["--op", "from_dlpack", "--op", "to_dlpack"]
# These also leak in most calls, and the search for each leak takes about a second.
COSTLY = {"destructor-ignores-the-name", "deleter-needs-its-thread", "names-both-kinds-alike"}
# The cleared array shows both while an export is held and after one is dropped.
TWO_FINDINGS = {"deleter-clears-the-array"}


def plugin_with(name):
    is_second = name in array_api.FAULTS or name in array_api.VARIANTS
    return Path((array_api if is_second else capsules).__file__)


@pytest.fixture
def run(tmp_path):
    def run(verb, option, *arguments):
        plugin = plugin_with(option.partition("=")[2])
        line = [os.environ["TENSORVET"], verb, "--impl", plugin, "--python", sys.executable]
        line += ["--option", option, "--json", "-", *arguments]
        done = subprocess.run(list(map(str, line)), cwd=tmp_path, capture_output=True, text=True)
        print(done.stderr)
        (result,) = json.loads(done.stdout)["implementations"]
        assert done.returncode == bool(result["findings"])
        return result

    return run


@pytest.mark.parametrize("name", FAULTS)
def test_fuzzing_catches(run, name):
    op, kind, _ = FAULTS[name]
    plan = [f"fault={name}", "--op", op, "--seed", 1, "--fail-fast", "--no-shrink", "--cases"]
    # A run finishes its batch after a failure, and most of these faults show in the first cases.
    findings = run("fuzz", *plan, 12)["findings"] or run("fuzz", *plan, 2000)["findings"]
    assert [finding["kind"] for finding in findings] == [kind]


@pytest.mark.parametrize(
    "name", [pytest.param(f, marks=[pytest.mark.slow] * (f in COSTLY)) for f in FAULTS]
)
@pytest.mark.one_in(3)
def test_a_fault_is_one_finding_that_its_script_shows(run, tmp_path, name):
    op, kind, rule = FAULTS[name]
    assert run("check", f"fault={name}", "--op", op, "--fail-fast", "--no-shrink")["findings"]
    plan = ["--op", op, "--seed", 1, "--cases", 400 if name in capsules.FAULTS else 2000]
    found = run("fuzz", f"fault={name}", *plan, "--out", "found")
    finding, *others = found["findings"]
    assert len(others) <= (name in TWO_FINDINGS)
    assert (finding["kind"], finding["rule"]) == (kind, f"{op}.{rule}")

    export = [os.environ["TENSORVET"], "export", finding["file"], "--to", "python", "-o", "bug.py"]
    subprocess.run(export, cwd=tmp_path, check=True)
    script = [sys.executable, "bug.py"]
    assert subprocess.run(script, cwd=tmp_path).returncode != 0
    assert subprocess.run([*script, plugin_with(name), "fault="], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("name", ["", *VARIANTS])
@pytest.mark.one_in(3)
def test_a_correct_variant_is_not_flagged(run, name):
    assert run("check", f"variant={name}", *BOTH)["findings"] == []
    fuzzed = run("fuzz", f"variant={name}", *BOTH, "--seed", 1, "--cases", 3000)
    assert fuzzed["findings"] == []
    assert fuzzed["passed"] > 2000


@pytest.mark.parametrize(("name", "rule"), [p for p in array_api.VARIANTS.items() if p[1]])
def test_like_numpy_refuses_another_reading(run, name, rule):
    result = run("check", f"variant={name}", "--op", rule.partition(".")[0], "--like", "numpy")
    assert rule in [finding["rule"] for finding in result["findings"]]
