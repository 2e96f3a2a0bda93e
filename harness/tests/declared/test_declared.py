"""Declared operations, from the command line."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from command import HAS_LIBFUZZER, PLUGINS, Tensorvet, plugin

HERE = Path(__file__).parent
EXAMPLES = Tensorvet.root / "examples" / "operations"
DEFINE = ["--define", HERE / "ops.json"]
REFERENCE = ["--reference", HERE / "reference.py", "--python", sys.executable]
KERNELS = PLUGINS / "kernels.so"
SCHEMA = json.loads((Tensorvet.root / "conformance" / "case.schema.json").read_text())
X = {"name": "x", "dtype": "float32", "shape": ["n"]}
DOUBLE = {"name": "double", "inputs": [X], "outputs": [{**X, "name": "y"}]}
VALID = 'SUPPORTS = {"double": {"valid": "yes"}}\n'


def declare(*operations, **more):
    Path("ops.json").write_text(json.dumps({"format": 1, "operations": operations, **more}))
    return ["--define", "ops.json"]


def planted(tensorvet, right, wrong, source=HERE / "kernels.c", *flags):
    text = source.read_text()
    assert right in text
    Path(source.name).write_text(text.replace(right, wrong, 1))
    built = tensorvet.plain("build", source.name, "-o", "planted.so", *flags, "--", "-O0", "-lm")
    assert built.status == 0, built.err
    return "planted.so"


@pytest.mark.parametrize("reference", [[], REFERENCE], ids=["alone", "reference"])
def test_correct_kernels_raise_no_alarm(tensorvet, reference):
    run = tensorvet.fuzz(*DEFINE, *reference, op=None, cases=2500, impl=KERNELS)
    assert (run.status, run.counts) == (0, {"passed": 2500}), run.out
    assert len(run.implementation["spread"]) == 10
    assert run.implementation["elements_free"] < run.implementation["elements_judged"] / 100


def test_a_finding_says_what_it_needs_and_stands_alone(tensorvet):
    impl = planted(tensorvet, "start += 1024", "start += 1025")
    run = tensorvet.fuzz(*DEFINE, *REFERENCE, op="row_sum", cases=2000, impl=impl)
    assert run.finding["only_with"] == ["columns > 1024"]
    assert "only with columns > 1024" in run.out
    tensorvet.follow_replay_lines(run)
    saved = run.finding["file"]
    jsonschema.validate(json.loads(Path(saved).read_text()), SCHEMA)
    # With neither the declaration nor the reference.
    assert tensorvet.run("replay", saved, impl=impl).kinds == ["wrong_result"]
    assert tensorvet.run("replay", saved, impl=KERNELS).status == 0
    assert tensorvet.plain("export", saved, "--to", "python", "-o", "bug.py").status == 0
    for arguments, status in (([], 1), ([KERNELS], 0)):
        done = subprocess.run([sys.executable, "bug.py", *arguments], capture_output=True)
        assert done.returncode == status, done

    checked = tensorvet.run("check", *DEFINE, *REFERENCE, "--op", "row_sum", impl=impl)
    assert "row_sum/columns-1025" in checked.implementation["cases"]["failed"]
    assert tensorvet.plain("report", "results.json", "--html", "page.html").status == 0
    assert "only with columns &gt; 1024" in Path("page.html").read_text()


@pytest.mark.slow
def test_a_list_and_a_baseline_accept_only_the_old_fault(tensorvet):
    Path(planted(tensorvet, "c = 1; c < columns; ++c) {", "c = 2; c < columns; ++c) {")).rename(
        "old.so"
    )
    new = planted(
        tensorvet,
        "index[r] = best;",
        "index[r] = best + (columns == 7);",
        Path("kernels.c").absolute(),
    )

    def fuzz(impl, *flags, seed=2):
        return tensorvet.fuzz(
            *DEFINE, *REFERENCE, *flags, op="row_max", cases=300, seed=seed, impl=impl
        )

    assert fuzz("old.so", "--baseline", "./old.so").status == 0
    assert fuzz(new, "--baseline", "old.so").status == 1
    assert fuzz("old.so", "--write-known", "known.json", seed=1).status == 1
    assert fuzz("old.so", "--known", "known.json").status == 0
    assert fuzz(new, "--known", "known.json").status == 1


@pytest.mark.parametrize(
    ("op", "right", "wrong", "summary", "needs"),
    [
        (
            "embed",
            "get_index(t, i) >= below",
            "get_index(t, i) > below",
            "reads outside table: at byte 32 of its 32 bytes, instead of rejecting index",
            [],
        ),
        (
            "scatter_add",
            "put(table, target * columns + c, sum)",
            "if (table->dtype.bits == 32) ((float*)address(table, target * columns))[c] = sum;"
            "else put(table, target * columns + c, sum)",
            "",
            ["width > 1"],
        ),
    ],
)
def test_without_a_reference_it_needs_no_python(tensorvet, op, right, wrong, summary, needs):
    impl = planted(tensorvet, right, wrong)
    run = tensorvet.fuzz(*DEFINE, "--python", "/no/python", "--fail-fast", op=op, impl=impl)
    finding = run.findings[0]
    assert summary in finding["summary"]
    assert set(needs) <= set(finding.get("only_with", []))
    assert finding["rule"] == f"{op}.{'strides' if needs else 'invalid'}"


def test_ignored_strides_show_without_a_reference(tensorvet):
    source = "import numpy as np\ndef double(x):\n    v = x.numpy()\n"
    source += "    return 2 * (v[::-1] if v.strides[0] < 0 else v)\n"
    run = tensorvet.fuzz(*declare(DOUBLE), op=None, impl=plugin(VALID + source))
    assert run.finding["only_with"] == ["n > 1", "a negative stride in x"]
    assert "There is no reference" in run.out


def test_a_failure_on_the_dense_copy_is_a_finding(tensorvet):
    source = "def double(x):\n    assert x.strides != (1,)\n    return 2 * x\n"
    x = {"dtype": "float32", "shape": [2], "strides": [2], "fill": 1}
    define = declare(DOUBLE, cases=[{"id": "gaps", "op": "double", "inputs": {"x": x}}])
    run = tensorvet.run("check", *define, "--case", "gaps", impl=plugin(source))
    assert (run.status, run.kinds) == (1, ["crash"])


def test_a_crash_on_the_dense_copy_counts_although_it_does_not_recur(tensorvet):
    text = """
import os, pathlib
def double(x):
    pathlib.Path(f"process-{os.getpid()}").touch()
    if len(list(pathlib.Path().glob("process-*"))) == 2:
        pathlib.Path("process-crashed").touch()
        os.abort()
    return 2 * x
"""
    run = tensorvet.fuzz(*declare(DOUBLE), op="double", cases=50, impl=plugin(VALID + text))
    assert run.kinds == ["crash"]


def test_the_files_own_case_is_held_to_its_values(tensorvet):
    x = {"dtype": "float32", "shape": [1], "data": [3]}
    case = {"id": "mine", "op": "double", "inputs": {"x": x}}
    define = declare(DOUBLE, cases=[{**case, "expect": {"shape": [1], "values": [6]}}])
    for body, failed in (("2 * x", []), ("3 * x", ["mine"]), ("x * float('nan')", ["mine"])):
        run = tensorvet.run("check", *define, impl=plugin(f"{VALID}def double(x): return {body}"))
        assert run.implementation["cases"]["failed"] == failed
        assert run.implementation["passed"] > 50


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("x.max() * 0 + 2 * x if len(x) != 3 else [][0]", "IndexError"),
        ("__import__('os').abort()", "SIGABRT"),
        ("x[1:]", "has the shape"),
    ],
)
def test_a_broken_reference_is_the_runs_error(tensorvet, body, cause):
    reference = plugin(f"def double(x): return {body}", "reference.py")
    impl = plugin("def double(x): return 2 * x")
    run = tensorvet.fuzz(*declare(DOUBLE), "--reference", reference, op=None, impl=impl)
    assert (run.status, run.findings) == (2, [])
    assert "the reference reference.py fails on a valid call of double" in run.err
    assert cause in run.err


def test_a_reference_that_leaves_all_free_is_an_error(tensorvet):
    reference = ["--reference", plugin("def double(x): return x * float('nan')", "reference.py")]
    run = tensorvet.fuzz(*declare(DOUBLE), *reference, op=None, impl=plugin("double = abs"))
    assert run.status == 2
    assert "no value of double was compared" in run.err


def test_an_operation_that_the_plugin_lacks_is_an_error(tensorvet):
    define = declare(DOUBLE, {**DOUBLE, "name": "triple"})
    run = tensorvet.fuzz(*define, op=None, impl=plugin("def double(x): return 2 * x"))
    assert run.status == 2
    assert "triple" in run.err


def test_python_gets_each_type_of_attribute_and_updates_in_place(tensorvet):
    attributes = {"real": [1, 0.5], "flag": [True], "pads": [[1, 2]], "mode": ["1.5"], "count": [2]}
    define = declare({"name": "add", "inputs": [{**X, "in_place": True}], "attributes": attributes})
    head = "import numpy as np\ndef add(x, real, flag, pads, mode, count):\n"
    head += (
        "    assert (type(real), flag is True, pads, mode, count) == (float, 1, [1, 2], '1.5', 2)\n"
    )
    reference = ["--reference", plugin(head + "    return np.asarray(x) + real", "reference.py")]
    for body, status in (("x += real; return x", 0), ("return x + real", 1)):
        run = tensorvet.fuzz(
            *define, *reference, op=None, cases=200, impl=plugin(f"{head}    {body}")
        )
        assert run.status == status, run.out + run.err


def test_large_cases_find_an_offset_in_32_bits(tensorvet):
    impl = planted(
        tensorvet, "at += index * t->strides[axis];", "at += (int32_t)(index * t->strides[axis]);"
    )
    # The limit on rows leaves out the dense case, which takes gigabytes.
    softmax = json.loads((HERE / "ops.json").read_text())["operations"][0]
    define = declare({**softmax, "axes": {"rows": {"max": 100}}})
    right = tensorvet.run("check", *define, "--large", impl=KERNELS)
    assert (right.status, right.implementation["precision"]) == (0, "strict")
    run = tensorvet.run("check", *define, "--large", "--fail-fast", impl=impl)
    assert "offsets past 2^31 in x" in run.finding["only_with"]


@pytest.mark.skipif(not HAS_LIBFUZZER, reason="this build has no libFuzzer")
def test_libfuzzer(tensorvet):
    impl = planted(tensorvet, "+ eps)", "+ 2 * eps)")
    flags = [*DEFINE, *REFERENCE, "--engine", "libfuzzer", "--fail-fast"]
    assert tensorvet.fuzz(*flags, op="layer_norm", impl=impl).kinds == ["wrong_result"]


def test_the_schema_takes_the_declarations():
    for path in (HERE / "ops.json", EXAMPLES / "ops.json"):
        jsonschema.validate(json.loads(path.read_text()), SCHEMA)
    for slip in ({"name": "grid_sample"}, {"inputs": []}, {"axes": {"n": {"least": 1}}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"format": 1, "operations": [{**DOUBLE, **slip}]}, SCHEMA)


@pytest.mark.slow
def test_the_cuda_example_passes_and_then_races(tensorvet):
    flags = [
        "--define",
        EXAMPLES / "ops.json",
        "--reference",
        EXAMPLES / "reference.py",
        *REFERENCE[2:],
    ]
    barrier = "__syncthreads();  // The next"
    for wrong, status in ((barrier, 0), ("//", 1)):
        impl = planted(tensorvet, barrier, wrong, EXAMPLES / "softmax.cu", "--emulate-cuda")
        run = tensorvet.fuzz(*flags, "--fail-fast", op=None, cases=300, impl=impl)
        assert run.status == status, run.out
    assert run.finding["stack"][0]["file"].endswith("softmax.cu")
