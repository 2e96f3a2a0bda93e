"""A script fails on the faulty release for its finding's reason, and passes on a fixed one."""

import json
import sys
from pathlib import Path

import pytest
from command import COMMAND, Tensorvet
from exported_scripts import MAX_LINES, fails_as, run_script, runs_tensorvet, scripts_of
from samples import IMPORTS

KNOWN = Tensorvet.root / "conformance" / "known"


def witnesses(*lists):
    entries = [e for name in lists for e in json.loads((KNOWN / name).read_text())["known"]]
    cases = [witness["case"] for entry in entries for witness in entry["witnesses"]]
    return list({case["id"]: case for case in cases}.values())


def replay(tensorvet, cases, library, python):
    Path("cases.json").write_text(
        json.dumps({"format": 1, "finding": {"kind": "?"}, "cases": cases})
    )
    flags = ["--impl", library, "--python", python, "--no-shrink"]
    return tensorvet.run("replay", "cases.json", *flags).implementation


def needs_the_harness(finding):
    """ONNX Runtime samples float16 from a float32 copy, which no script can guard or poison.

    And no script offers an exchange table.
    """
    if finding["rule"] == "from_dlpack.table":
        return True
    x = finding["case"]["inputs"].get("x", {})
    return finding["kind"] == "memory" and x.get("dtype") == "float16"


@pytest.mark.parametrize(("library", "version"), [("onnxruntime", "1.24.2"), ("tvm-ffi", "0.1.11")])
def test_each_known_fault(tensorvet, old_python, fixed_python, library, version):
    cases = witnesses(f"{library}.json", f"{library}-{version}.json")
    replay(tensorvet, cases, library, old_python)
    Path("scripts").mkdir()
    scripts = list(scripts_of(COMMAND, "results.json", "scripts"))
    cases = [{**finding["case"], "id": path.stem} for finding, path in scripts]
    fixed = replay(tensorvet, cases, library, fixed_python)["cases"]["passed"]
    assert sum(not runs_tensorvet(path.read_text()) for _, path in scripts) >= 5
    assert fixed
    for finding, path in scripts:
        script = path.read_text()
        assert script.count("\n") <= MAX_LINES, script
        assert runs_tensorvet(script) == needs_the_harness(finding), script
        assert fails_as(finding, script, run_script(old_python, path)), script
        assert path.stem not in fixed or run_script(fixed_python, path).returncode == 0, script


def test_numpy_passes_a_script_for_each_operation(tensorvet):
    """Some of the cases need a hand-made descriptor, and some have values of every kind."""
    suite = sorted((Tensorvet.root / "conformance" / "cases").glob("*.json"))
    cases = [case for path in suite for case in json.loads(path.read_text())["cases"]]
    cases = [case for case in cases if "grid_sample" not in case["op"]][::61]
    passed = replay(tensorvet, cases, "numpy", sys.executable)["cases"]["passed"]
    cases = [case for case in cases if case["id"] in passed]
    assert len({case["op"] for case in cases}) == 4
    flags = ["--to", "python", "--impl", "numpy", "-o", "scripts"]
    assert tensorvet.plain("export", tensorvet.write(cases), *flags).status == 0
    for path in Path("scripts").iterdir():
        assert run_script(sys.executable, path).returncode == 0, path.read_text()


def test_a_fault_after_earlier_calls_goes_to_the_harness(tensorvet):
    path = tensorvet.write([{**IMPORTS[0], "after": [IMPORTS[1]]}])
    run = tensorvet.plain("export", path, "--to", "python", "--impl", "numpy", "-o", "bug.py")
    assert "runs tensorvet" in run.err
    assert runs_tensorvet(Path("bug.py").read_text())
    assert run_script(sys.executable, "bug.py").returncode == 0


def test_each_adapter_has_scripts_for_its_operations(tensorvet):
    cases = {case["op"]: case for case in witnesses("paddle.json", "pyarrow.json")}
    adapters = list((Tensorvet.root / "harness" / "adapters").glob("*_adapter.py"))
    assert len(cases) == 6
    assert adapters
    for adapter in adapters:
        name = adapter.stem.removesuffix("_adapter").replace("_", "-")
        for op, case in cases.items():
            if op == "from_dlpack":
                case = IMPORTS[0]
            elif op == "to_dlpack":
                case = {**IMPORTS[0], "op": op}
            run = tensorvet.plain(
                "export", tensorvet.write([case]), "--to", "python", "--impl", name
            )
            has_it = f"\ndef {op}(" in adapter.read_text()
            assert (run.status, runs_tensorvet(run.out)) == (0 if has_it else 2, False), (name, op)
            compile(run.out, name, "exec")
