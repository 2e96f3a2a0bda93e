"""`onnx:` operations, on a small runtime with planted faults and on ONNX Runtime."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

RUNTIME = Path(__file__).parent / "runtime.py"
X = np.arange(12, dtype=np.float32).reshape(4, 3)


def node_test(folder, op, inputs, output=None, **attributes):
    def info(name, array):
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, kind, array.shape)

    node = helper.make_node(op, list(inputs), ["y"], domain="own", **attributes)
    given = [info(*item) for item in inputs.items()]
    graph = helper.make_graph([node], "test", given, [info("y", X if output is None else output)])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("own", 1)])
    if output is None:
        return onnx.save(model, folder)
    data = Path(folder, "test_data_set_0")
    data.mkdir(parents=True)
    onnx.save(model, Path(folder, "model.onnx"))
    for i, array in enumerate(inputs.values()):
        onnx.save_tensor(numpy_helper.from_array(array), data / f"input_{i}.pb")
    onnx.save_tensor(numpy_helper.from_array(output), data / "output_0.pb")


@pytest.fixture
def run(tensorvet):
    """Runs a verb on the runtime, in a folder that has the node tests `take` and `repeat`."""
    for name, rows in {"two": [3, 0], "three": [1, 1, 2]}.items():
        node_test(f"take/{name}", "Take", {"x": X, "index": np.array(rows)}, X[rows])
    node_test("repeat", "Repeat", {"x": X}, np.concatenate([X, X]), times=2)

    def go(verb, *arguments, fault="", cases=300):
        plan = ["--cases", cases, "--seed", 1] if verb == "fuzz" else []
        return tensorvet.run(verb, *arguments, *plan, impl=RUNTIME, fault=fault)

    return go


def test_a_correct_runtime_is_green_and_what_it_lacks_is_unsupported(run):
    # It has Relu only before the opset of the example, and refuses Abs as it does a bad input.
    done = run("fuzz", "take", "--op", "onnx:Take", "--op", "onnx:Re[l]u", "--op", "onnx:Ab[s]")
    assert done.status == 0, done.out + done.err
    rows = done.implementation["operators"]
    assert 0 < rows["onnx:Take"]["results"] < rows["onnx:Take"]["judged"]
    assert rows["onnx:Relu"]["results"] > 0
    assert rows["onnx:Abs"]["judged"] == 0
    assert done.implementation["unsupported_operations"] == ["onnx:Abs"]


@pytest.mark.slow
def test_an_operator_that_is_named_must_be_judged(run):
    lacking = run("check", "--op", "onnx:Abs", "--op", "onnx:Relu")
    assert lacking.status == 2
    assert "no case was judged for --op onnx:Abs" in lacking.err
    assert "no example" in run("fuzz", "--op", "onnx:Nothing").err


@pytest.mark.parametrize(
    ("fault", "kinds"),
    [
        ("wrong", ["wrong_result"] * 2),
        pytest.param("", [], marks=pytest.mark.slow),
        pytest.param("refuses", ["wrong_rejection"], marks=pytest.mark.slow),
    ],
)
def test_check_holds_examples_to_their_outputs(run, fault, kinds):
    done = run("check", "take", fault=fault)
    assert done.kinds == kinds
    assert done.implementation["passed"] == 2 - len(kinds)


@pytest.mark.one_in(9)
@pytest.mark.parametrize(
    ("fault", "kind", "needs"),
    [
        ("stray", "memory", []),
        ("load", "crash", None),
        ("unwritten", "memory", ["input0.shape=empty"]),
        ("hang", "timeout", ["input1.shape=empty"]),
    ],
)
def test_a_fault_is_found_once_and_shrunk(run, tensorvet, fault, kind, needs):
    finding = run("fuzz", "take", "--timeout", 0.5, fault=fault).finding
    assert (finding["op"], finding["kind"], finding["shrunk"]) == ("onnx:Take", kind, True)
    assert needs is None or finding["features"] == needs
    assert all(len(tensor["data"]) <= 1 for tensor in finding["case"]["inputs"].values())
    assert tensorvet.replay(finding).kinds == [kind]


@pytest.mark.one_in(9)
@pytest.mark.parametrize("fault", ["greedy", "slow"])
def test_a_call_that_asks_for_much_is_only_heavy(run, fault):
    done = run("fuzz", "repeat", fault=fault)
    assert done.status == 0, done.out
    counts = done.implementation
    assert counts["heavy"] == counts["operators"]["onnx:Repeat"]["heavy"] > 0
    assert counts["passed"] + counts["unsupported"] + counts["heavy"] == 300


@pytest.mark.slow
def test_two_runtimes_that_differ_disagree(run, tensorvet):
    Path("right.py").write_text(RUNTIME.read_text())
    assert run("fuzz", "take", "--reference", "right.py").status == 0
    finding = run("fuzz", "take", "--reference", "right.py", fault="negative").finding
    assert (finding["kind"], finding["features"]) == ("disagreement", ["input1.values=negative"])
    assert tensorvet.replay(finding).kinds == ["disagreement"]
    # The file holds what the reference gave.
    assert run("replay", finding["file"], fault="negative").kinds == ["disagreement"]
    assert run("replay", finding["file"]).counts == {"passed": 1}


@pytest.mark.slow
def test_a_list_and_a_baseline_accept_only_their_own_fault(run):
    assert run("fuzz", "take", "--write-known", "known.json", fault="stray").status == 1
    assert run("fuzz", "take", "--known", "known.json", fault="stray").status == 0
    assert run("fuzz", "take", "--known", "known.json", fault="load").kinds == ["crash"]
    Path("old.py").write_text(RUNTIME.read_text())
    shared = run("fuzz", "take", "--baseline", "old.py", fault="stray")
    assert shared.status == 0
    assert shared.counts["known"] > 0


@pytest.mark.slow
def test_an_exported_node_test_fails_until_the_fault_is_mended(run, tensorvet):
    finding = run("fuzz", "take", fault="load").finding
    flags = ["--to", "onnx", "-o", "bug", "--python", sys.executable]
    assert tensorvet.plain("export", finding["file"], *flags).status == 0
    assert run("check", "bug", fault="load").kinds == ["crash"]
    assert run("check", "bug").counts == {"passed": 1}


@pytest.mark.slow
def test_a_model_without_data_is_an_example(run):
    node_test("take.onnx", "Take", {"x": X, "index": np.array([0, 0])})
    assert run("fuzz", "take.onnx", fault="stray").kinds == ["memory"]
    Path("broken.onnx").write_bytes(b"no protobuf")
    broken = run("fuzz", "broken.onnx")
    assert broken.status == 2
    assert "broken.onnx: cannot read" in broken.err


@pytest.mark.slow
def test_shards_divide_the_operators_and_a_report_joins_them(run, tensorvet):
    rows = []
    for shard in (1, 2):
        flags = ["--shard", f"{shard}/2", "--json", f"{shard}.json", "--markdown", "page.md"]
        assert run("fuzz", "take", "repeat", *flags).status == 0
        (results,) = json.loads(Path(f"{shard}.json").read_text())["implementations"]
        rows += results["operators"]
    assert rows == ["onnx:Repeat", "onnx:Take"]
    assert "| `onnx:Take` | 300 |" in Path("page.md").read_text()
    page = tensorvet.plain("report", "1.json", "2.json", "--html", "-").out
    assert page.count('<h2 id="run-') == 1
    assert page.count("300 judged") == 2
    assert "no results here: 2" in tensorvet.plain("report", "1.json", "--html", "-").out
    assert tensorvet.plain("fuzz", "--shard", "3/2").status == 2


def assert_a_script_shows(tensorvet, python, finding):
    script = tensorvet.plain("export", finding["file"], "--to", "python").out
    assert "tensorvet" not in script
    Path("bug.py").write_text(script)
    ended = subprocess.run([python, "bug.py"], capture_output=True, text=True)
    assert ended.returncode < 0 or "what its memory held" in ended.stderr, ended.stderr


@pytest.mark.one_in(9)
@pytest.mark.parametrize(
    ("op", "summary"), [("RoiAlign", "reads outside X"), ("ReverseSequence", "unwritten")]
)
def test_a_script_shows_a_fault_with_onnx_runtime_alone(tensorvet, fixed_python, op, summary):
    flags = ["--impl", "onnxruntime", "--python", fixed_python]
    done = tensorvet.run("fuzz", *flags, "--op", f"onnx:{op}", "--cases", 256, "--seed", 1)
    finding = next(f for f in done.findings if summary in f["summary"])
    assert_a_script_shows(tensorvet, fixed_python, finding)


@pytest.mark.slow
def test_a_script_guards_the_heap_of_onnx_runtime(tensorvet, fixed_python):
    one = {"dtype": "float32", "shape": [1, 1, 1, 1], "data": [0]}
    case = {
        "operations": [{"name": "onnx:ConvTranspose"}],
        "op": "onnx:ConvTranspose",
        "attributes": {"@opset": 11, "@inputs": "X,W", "@outputs": "Y", "output_shape": [10, 8]},
        "inputs": {"X": one, "W": one},
    }
    flags = ["--impl", "onnxruntime", "--python", fixed_python, "--out", "found"]
    done = tensorvet.run("replay", *flags, "--inline", json.dumps(case))
    finding = next(f for f in done.findings if "outside a heap block" in f["summary"])
    assert_a_script_shows(tensorvet, fixed_python, finding)
