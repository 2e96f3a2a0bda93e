"""Where a fault is. located.c marks the line of each with its name."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from command import BUILD
from samples import IMPORTS, import_case

SOURCE = Path(__file__).with_name("located.c")
LINES = SOURCE.read_text().splitlines()
FAULTS = list(dict.fromkeys(re.findall(r'planted\("([\w-]+)"', SOURCE.read_text())))
COMPILERS = sorted({os.environ["CC"], shutil.which("gcc") or "cc"})
VECTOR = [import_case("vector", 3)]
QUICK = ["--timeout", 0.1, "--startup-timeout", 0.4]
needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="there is no gdb")


def compile_with(compiler, folder, *flags):
    includes = [f"-I{BUILD}/include", f"-I{BUILD}/include/tensorvet/external"]
    line = [compiler, "-shared", "-fPIC", "-O1", *flags, *includes]
    subprocess.run([*line, SOURCE, "-o", folder / "located.so"], check=True)
    return folder / "located.so"


@pytest.fixture(scope="module", params=COMPILERS, ids=lambda path: Path(path).name)
def plugin(request, tmp_path_factory):
    return compile_with(request.param, tmp_path_factory.mktemp("located"), "-g")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_its_line(tensorvet, plugin, fault):
    limits = QUICK if fault in ("spins", "sleeps") else []
    run = tensorvet.fuzz("--fail-fast", *limits, impl=plugin, fault=fault)
    top = run.finding["stack"][0]
    assert Path(top["file"]) == SOURCE
    assert fault in LINES[top["line"] - 1].partition("/*")[2]
    assert f"{top['function']} at {SOURCE}:{top['line']}" in run.out
    assert LINES[top["line"] - 1].strip() in run.out


def test_poison_between_elements_is_told_from_that_of_the_heap(tensorvet, plugin):
    tensor = {"dtype": "float32", "shape": [3], "strides": [2], "fill": 1}
    case = {"id": "gap", "op": "from_dlpack", "inputs": {"tensor": tensor}}
    finding = tensorvet.check("--no-shrink", cases=[case], impl=plugin, fault="reads-gap").finding
    assert (finding["kind"], finding["reads_beside_inputs"]) == ("memory", True)


@pytest.mark.parametrize(
    "faults", ["null-write,null-read", "aborts,asserts", "reads-past,writes-past", "reads-past"]
)
def test_each_line_is_one_finding(tensorvet, plugin, faults):
    findings = tensorvet.fuzz(impl=plugin, fault=faults).findings
    assert len(findings) == len(faults.split(","))


def test_the_page_has_the_whole_stack(tensorvet, plugin):
    run = tensorvet.check(cases=VECTOR, impl=plugin, fault="reads-past")
    assert [frame["function"] for frame in run.finding["stack"]] == ["element", "copy", "run"]
    page = tensorvet.plain("report", "results.json", "--html", "-").out
    assert all(f"located.c:{frame['line']}" in page for frame in run.finding["stack"])


@pytest.mark.parametrize(("flags", "name"), [([], "run|stop"), (["-s"], r"located.so\+0x\w+")])
def test_without_debug_information_there_is_a_symbol_or_an_offset(tensorvet, flags, name):
    library = compile_with(COMPILERS[0], Path.cwd(), *flags)
    top = tensorvet.check(cases=VECTOR, impl=library, fault="aborts").finding["stack"][0]
    assert re.fullmatch(name, top["function"])
    assert (top["module"], top["line"], top["offset"] > 0) == ("located.so", 0, True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("abort", "os.abort()"),
        ("hang", "time.sleep"),
        ("read-after", "ctypes.string_at"),
        ("change-input", "+= 1"),
        ("KeyError", "raise getattr"),
    ],
)
def test_a_python_plugin_gives_python_frames(tensorvet, fault, words):
    limits = QUICK if fault == "hang" else []
    run = tensorvet.check(*limits, impl=tensorvet.python, fault=fault)
    frames = [f for f in run.finding["stack"] if Path(f["file"]) == tensorvet.python]
    assert words in tensorvet.python.read_text().splitlines()[frames[0]["line"] - 1]
    assert frames[-1]["function"] == "from_dlpack"
    assert words in run.out


def test_an_exception_does_not_inherit_the_stack_of_an_earlier_crash(tensorvet):
    Path("both.py").write_text(
        "import numpy as np\n"
        "def from_dlpack(tensor):\n"
        "    if tensor.shape == (6,):\n"
        "        np.lib.stride_tricks.as_strided(np.zeros(1), (2,), (1 << 60,)).sum()\n"
        "    raise KeyError('later')\n"
    )
    cases = [import_case("crashes", 6), import_case("raises", 5)]
    run = tensorvet.check("--no-shrink", cases=cases, impl=Path("both.py").absolute())
    crash, raised = (finding["stack"] for finding in run.findings)
    assert any(frame.get("module") for frame in crash)
    assert [(frame.get("module"), frame["line"]) for frame in raised] == [(None, 5)]


def test_a_saved_finding_holds_no_absolute_path(tensorvet, plugin):
    folder = Path("saved").absolute()
    for impl, fault in ((plugin, "asserts"), (tensorvet.python, "KeyError")):
        cases = [import_case("vector", 6), *IMPORTS]
        finding = tensorvet.check("--out", folder, cases=cases, impl=impl, fault=fault).finding
        text = Path(finding["file"]).read_text()
        assert f"{Path(impl).stem}." in text
        assert re.findall(r"""(?:^|[\s"'=])/\w\S*""", text) == []


@needs_gdb
@pytest.mark.parametrize("fault", ["reads-past", "reads-before", "writes-input", "spins"])
def test_the_debugger_stops_at_the_fault(tensorvet, plugin, fault):
    flags = [*tensorvet.flags(plugin, fault=fault), *(QUICK if fault == "spins" else [])]
    debugger = ["--debugger", "gdb -nx -batch -ex run -ex 'frame 0' --args"]
    run = tensorvet.plain("replay", tensorvet.write(VECTOR), *flags, *debugger)
    assert run.status == 1
    assert fault in run.out.splitlines()[-1]


@pytest.mark.parametrize(
    ("cases", "debugger", "words"),
    [(IMPORTS, "env", "takes one case"), (VECTOR, "no-such --args", "no program no-such")],
)
def test_what_cannot_be_debugged_says_why(tensorvet, cases, debugger, words):
    run = tensorvet.plain("replay", tensorvet.write(cases), "--debugger", debugger)
    assert (run.status, words in run.err) == (2, True)
