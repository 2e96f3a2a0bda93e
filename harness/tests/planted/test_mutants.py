"""The harness against planted faults and correct variants. Budgets are case counts, never times."""

import functools
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["TENSORVET"]).absolute().parents[1]
MUTANTS = BUILD / "test-plugins" / "mutants.so"
CPU = BUILD / "lib" / "tensorvet" / "plugins" / "cpu.so"
MANIFEST = json.loads((HERE / "manifest.json").read_text())
FAULTS = {fault["name"]: fault for fault in MANIFEST["faults"]}
SMALL = [name for name, fault in FAULTS.items() if not fault["large_only"]]
# Every run catches every fault. Without `--all`, the costly checks take one fault in so many.
STEP = 4
QUICK = tuple(SMALL[::STEP])
OTHERS = tuple(name for name in SMALL if name not in QUICK)

SEED = 1
CASES_TO_CATCH = 100_000
CASES_TO_GROUP = 3_000
CASES_FOR_CORRECT = 20_000
# The one fault that hangs gets a short limit. The others keep the default, which a busy machine
# does not reach. Its finding may be a call that is only slow, so its reproducer has that limit too.
HANG_SECONDS = "0.03"
HANG_LIMIT = {"reflection-by-loop": ["--timeout", HANG_SECONDS]}


def run_in(folder, command, option, *arguments):
    report = folder / "result.json"
    line = [os.environ["TENSORVET"], command, "--impl", MUTANTS]
    line += ["--option", option, "--json", report, *arguments]
    line += HANG_LIMIT.get(option.removeprefix("fault="), [])
    done = subprocess.run(list(map(str, line)), cwd=folder, capture_output=True, text=True)
    print(*line, done.stdout, done.stderr, sep="\n")
    assert done.returncode in (0, 1)
    (result,) = json.loads(report.read_text())["implementations"]
    assert done.returncode == bool(result["findings"])
    return result


@pytest.fixture
def run(tmp_path):
    return functools.partial(run_in, tmp_path)


def fuzz(run, faults, cases, *arguments):
    op = FAULTS[faults.split(",")[0]]["op"]
    return run("fuzz", f"fault={faults}", "--op", op, "--seed", SEED, "--cases", cases, *arguments)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@pytest.fixture(scope="module")
def first_catch(tmp_path_factory, saved):
    """The run up to a fault's first finding, which is saved in a folder of the fault's name."""
    run = functools.partial(run_in, tmp_path_factory.mktemp("first"))
    return functools.cache(
        lambda name: fuzz(run, name, CASES_TO_CATCH, "--fail-fast", "--out", saved / name)
    )


def test_every_switch_is_in_the_code_and_every_variant_is_tried():
    code = "".join(path.read_text() for path in HERE.glob("*.?pp"))
    variants = {entry["variant"] for entry in MANIFEST["variants"]}
    assert set(re.findall(r'planted\("([\w-]+)"\)', code)) - {"name"} == set(FAULTS)
    assert set(re.findall(r'variant\("([\w-]+)"\)', code)) - {"name"} == variants
    assert (
        set(",".join(MANIFEST["correct"] + MANIFEST["correct_in_dlpack"]).split(",")) - {""}
        == variants
    )


@pytest.mark.parametrize("option", ["fault=no-such", "variant=no-such", "no-such=1"])
def test_an_unknown_switch_is_a_set_up_error(option):
    line = [os.environ["TENSORVET"], "check", "--impl", MUTANTS]
    done = subprocess.run([*line, "--option", option], capture_output=True, text=True)
    assert done.returncode == 2
    assert "no-such" in done.stderr


@pytest.mark.parametrize("name", SMALL)
def test_the_suite_catches(run, name):
    flags = ["--op", FAULTS[name]["op"], "--fail-fast", "--no-shrink"]
    assert run("check", f"fault={name}", *flags)["findings"]


@pytest.mark.parametrize("name", SMALL)
def test_fuzzing_catches_and_explains(run, first_catch, name):
    first = first_catch(name)
    assert first["findings"]
    # A fault may show in several ways, and the one in the manifest need not come first.
    described = as_described(first, name) or as_described(go_on(run, first, name), name)
    assert described
    assert_has_its_line(described[0], FAULTS[name])


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.one_in(STEP)
def test_a_run_that_goes_on_gives_one_finding(run, first_catch, name):
    full = go_on(run, first_catch(name), name)
    assert len(full["findings"]) <= FAULTS[name].get("findings", 1)
    assert as_described(full, name)
    assert_has_its_line(as_described(full, name)[0], FAULTS[name])


def go_on(run, first, name):
    return fuzz(run, name, max(CASES_TO_GROUP, 2 * (first["passed"] + first["failed"])))


def as_described(result, name):
    """The findings with the kind, the rule and the diagnosis that the manifest gives the fault."""
    fault = FAULTS[name]
    wanted = (f"{fault['op']}.{fault['rule']}", fault.get("diagnosis"))
    return [
        f
        for f in result["findings"]
        if f["kind"] in fault["found_as"]
        and (f["rule"], f.get("diagnosis", {}).get("id")) == wanted
    ]


def assert_has_its_line(finding, fault):
    # No line is to blame for an element that none writes, or for what an export fails to keep.
    has_line = "unwritten" not in finding["summary"] and fault["op"] != "to_dlpack"
    if finding["kind"] in ("memory", "crash", "timeout") and has_line:
        top = next(frame for frame in finding["stack"] if not frame.get("runtime"))
        assert (Path(top["file"]).parent, top["line"] > 0) == (HERE, True)


@pytest.fixture(scope="module")
def exported(tmp_path_factory, saved, first_catch):
    """Gives a folder with the reproducers of some faults, and each fault's name in them."""

    @functools.cache
    def export(names):
        folder = tmp_path_factory.mktemp("exported")
        for name in names:
            first_catch(name)
            shutil.copytree(saved / name, folder / "saved" / name)
        for to, out in [("gtest", "all.cpp"), ("python", "scripts")]:
            line = [os.environ["TENSORVET"], "export", "saved", "--to", to, "-o", out]
            subprocess.run(line, cwd=folder, check=True)
        tests = re.findall(
            r'TEST\(Tensorvet, (\w+)\).*\n.*"fault=([\w-]+)"', (folder / "all.cpp").read_text()
        )
        assert {fault for _, fault in tests} == set(names)
        return folder, dict(tests)

    return export


@pytest.mark.one_in(2)
@pytest.mark.parametrize("names", [QUICK, OTHERS], ids=["quick", "others"])
def test_each_exported_gtest_fails_on_its_fault_and_passes_on_cpu(exported, names):
    folder, faults = exported(names)
    includes = [f"-I{BUILD}/include", f"-I{BUILD}/include/tensorvet/external"]
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", *includes]
    subprocess.run([os.environ["CXX"], *flags, "-c", "all.cpp"], cwd=folder, check=True)
    for library in (MUTANTS, CPU):
        link = [os.environ["CXX"], "all.o", library, "-lgtest_main", "-lgtest", "-o", library.stem]
        subprocess.run(link, cwd=folder, check=True)

    def passing(program, only="*", **variables):
        line = [folder / program, f"--gtest_filter={only}", "--gtest_output=json:tests.json"]
        subprocess.run(line, cwd=folder, env={**os.environ, **variables})
        (suite,) = json.loads((folder / "tests.json").read_text())["testsuites"]
        return {faults[test["name"]] for test in suite["testsuite"] if "failures" not in test}

    hangs = ":".join(f"*.{test}" for test, fault in faults.items() if fault in HANG_LIMIT)
    assert passing("mutants", f"-{hangs}") == set()
    assert not hangs or passing("mutants", hangs, TENSORVET_TIMEOUT=HANG_SECONDS) == set()
    assert passing("mutants", TENSORVET_OPTIONS="") == set(names)
    assert passing("cpu") == set(names)


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.one_in(STEP)
def test_the_exported_script_fails_on_its_fault_and_passes_on_cpu(exported, monkeypatch, name):
    folder, faults = exported(QUICK if name in QUICK else OTHERS)
    for script in (str(folder / "scripts" / f"{t}.py") for t in faults if faults[t] == name):
        monkeypatch.setattr(sys, "argv", [script, str(CPU)])
        runpy.run_path(script)
        monkeypatch.setattr(sys, "argv", [script])
        if name in HANG_LIMIT:
            monkeypatch.setenv("TENSORVET_TIMEOUT", HANG_SECONDS)
        with pytest.raises(SystemExit, match=r"\w"):
            runpy.run_path(script)


@pytest.mark.parametrize(
    "pair",
    [
        ("no-rule-for-empty", "stride-sign-ignored"),
        ("import-drops-offset", "null-deleter-called"),
        ("import-refuses-empty", "import-refuses-unit-strides"),
        ("cubic-coefficient", "ties-away-from-zero"),
        ("reflects-once", "grid-offset-dropped"),
        ("empty-axis-sampled", "zero-weight-read"),
        ("empty-axis-sampled", "shape-read-past-rank"),
        ("align-corners-ignored", "ties-away-from-zero"),
        ("old-mode-names-accepted", "integer-grid-accepted"),
    ],
    ids="+".join,
)
@pytest.mark.one_in(3)
def test_two_faults_are_not_merged(run, tmp_path, pair):
    """Each fault must have a finding of its own: one whose case the other fault alone passes."""
    findings = fuzz(run, ",".join(pair), 2 * CASES_TO_GROUP)["findings"]
    cases = [{**finding["case"], "id": f"finding-{i}"} for i, finding in enumerate(findings)]
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps({"format": 1, "cases": cases}))
    for name in pair:
        alone = run("check", f"fault={name}", saved)
        assert alone["failed"] and alone["passed"], name


def test_a_diagnosis_of_values_does_not_take_in_a_breach_of_the_protocol(run):
    findings = fuzz(run, "export-drops-offset,export-null-strides", CASES_TO_GROUP)["findings"]
    assert sorted(finding["kind"] for finding in findings) == ["protocol", "wrong_result"]


def test_a_huge_extent_shrinks_to_where_the_fault_begins(run, tmp_path):
    # Whether a double hides this stride's error depends on the low bits of the extent.
    extent = 5993209894221017
    tensor = {"dtype": "float32", "shape": [2, extent, 3], "strides": [3 * extent + 2, 3, 1]}
    case = {"id": "huge", "op": "is_contiguous", "inputs": {"tensor": tensor}}
    (tmp_path / "huge.json").write_text(json.dumps({"format": 1, "cases": [case]}))
    (finding,) = run("replay", "fault=product-in-double", "huge.json")["findings"]
    assert finding["case"]["inputs"]["tensor"]["strides"][0] < 2**54 + 64


def test_a_finding_on_empty_tensors_keeps_its_other_needs(run):
    (finding,) = run("check", "fault=empty-calls-null-deleter")["findings"]
    assert finding["rule"] == "from_dlpack.deleter"
    assert finding["features"] == ["deleter=null", "extents=empty"]


@pytest.mark.parametrize("variants", MANIFEST["correct"], ids=lambda names: names or "plain")
@pytest.mark.one_in(3)
def test_a_correct_variant_is_not_flagged(run, variants):
    terms = [f"variant={variants}", *(["--precision", "native"] if "narrow" in variants else [])]
    suite = run("check", *terms)
    assert (suite["findings"], suite["unsupported"]) == ([], 0)
    assert suite["passed"] >= 500
    fuzzed = run("fuzz", *terms, "--seed", SEED, "--cases", CASES_FOR_CORRECT)
    assert (fuzzed["findings"], fuzzed["unsupported"]) == ([], 0)
    assert fuzzed["passed"] == CASES_FOR_CORRECT


@pytest.mark.parametrize("variants", MANIFEST["correct_in_dlpack"])
@pytest.mark.one_in(3)
def test_a_correct_way_with_dlpack_is_not_flagged(run, variants):
    both = ["--op", "from_dlpack", "--op", "to_dlpack"]
    some = ["--case", "*/release/*", "--case", "*/lifetime/*"]
    assert run("check", f"variant={variants}", *both, *some)["findings"] == []
    fuzzed = run("fuzz", f"variant={variants}", *both, "--seed", SEED, "--cases", 6000)
    assert (fuzzed["findings"], fuzzed["passed"] > 3000) == ([], True)


def test_a_leak_shows_in_a_consumer_that_is_late(run):
    late = ["--option", "variant=releases-in-batches"]
    assert {f["kind"] for f in fuzz(run, "empty-import-leaks", 2000, *late)["findings"]} == {"leak"}


@pytest.mark.parametrize(
    "name", ["x-offset-in-int32", "batch-in-uint16", "backward-batch-in-uint16"]
)
def test_only_the_large_cases_catch(run, name):
    large = ["--large", "--no-shrink", "--case", FAULTS[name]["large_case"]]
    assert run("check", f"fault={name}", *large)["findings"]
    assert run("check", "fault=", *large)["failed"] == 0
    assert run("check", f"fault={name}", "--op", FAULTS[name]["op"])["failed"] == 0
