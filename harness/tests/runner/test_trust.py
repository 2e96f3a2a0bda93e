"""What must not end green, and what must. narrow.c has the habits."""

import json
import resource
import subprocess
from pathlib import Path

import pytest
from command import HAS_LIBFUZZER, plugin
from samples import IMPORTS, import_case

QUICK = ["--timeout", 0.15]


def fuzz(tensorvet, fault, *arguments):
    flags = tensorvet.flags(tensorvet.narrow, fault=fault, marker=Path("marker").absolute())
    plan = [] if "--time" in arguments else ["--cases", 8000]
    return tensorvet.run("fuzz", "--op", "grid_sample", "--seed", 1, *plan, *flags, *arguments)


def test_the_plain_plugin_is_right(tensorvet):
    assert fuzz(tensorvet, "").status == 0
    assert tensorvet.run("check", "--impl", tensorvet.narrow).status == 0


def test_a_hang_that_does_not_recur_is_a_finding(tensorvet):
    run = fuzz(tensorvet, "hangs-once", *QUICK)
    assert (run.status, run.finding["kind"]) == (1, "timeout")
    assert "did not recur" in run.finding["notes"][0]


def test_a_run_does_not_end_while_a_call_is_outstanding(tensorvet):
    Path("marker").touch()
    limits = ["--timeout", 0.01, "--startup-timeout", 2.5, "--no-shrink"]
    run = fuzz(tensorvet, "hangs-late", "--time", 0.1, *limits)
    assert (run.status, run.finding["kind"]) == (1, "timeout")


@pytest.mark.parametrize("fault", ["slow-start", "slow-once"])
def test_a_slow_call_is_judged_and_mentioned(tensorvet, fault):
    run = fuzz(tensorvet, fault, "--timeout", 0.25)
    assert (run.status, run.implementation["slow"] >= 1) == (0, True)
    assert "passed the limit" in run.out


@pytest.mark.parametrize("engine", ["generate", "libfuzzer"])
def test_giving_up_is_a_finding_that_replays(tensorvet, engine):
    if not HAS_LIBFUZZER:
        pytest.skip("this compiler has no libFuzzer")
    run = fuzz(tensorvet, "gives-up", "--engine", engine, "--fail-fast")
    assert (run.status, run.finding["kind"]) == (1, "protocol")
    assert tensorvet.replay(run.finding).finding["kind"] == "protocol"
    assert tensorvet.run("replay", "findings").status == 0


@pytest.mark.parametrize(("condition", "status"), [("next(calls) > 60", 1), ("True", 0)])
def test_without_a_declaration_only_giving_up_is_a_finding(tensorvet, condition, status):
    Path("partial.py").write_text(
        "import itertools\n"
        "calls = itertools.count()\n"
        "def from_dlpack(tensor):\n"
        f"    if len(tensor.shape) == 2 and {condition}: raise NotImplementedError\n"
        "    return tensor.numpy()\n"
    )
    run = tensorvet.fuzz("--no-shrink", impl="partial.py", cases=2000)
    assert run.kinds[:1] == ["protocol"] * status


@pytest.mark.parametrize("fault", ["gives-up-on-nearest", "never-nearest"])
def test_lacking_a_declared_part_is_a_finding(tensorvet, fault):
    assert fuzz(tensorvet, fault, "--fail-fast").finding["kind"] == "protocol"


def test_giving_up_in_the_suite(tensorvet):
    run = tensorvet.run("check", "--out", "found", impl=tensorvet.narrow, fault="gives-up")
    assert (run.status, run.finding["kind"]) == (1, "protocol")
    assert tensorvet.replay(run.finding).status == 1


def test_min_cases_counts_judged_cases(tensorvet):
    assert tensorvet.check("--min-cases", 2, fault="unsupported").status == 0
    run = tensorvet.check("--min-cases", 3, "--junit", "r.xml", fault="unsupported")
    assert run.status == 2
    for report in (run.out, Path("r.xml").read_text(), run.implementation["problems"][0]):
        assert "2 cases were judged" in report


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("allocates-twice", "protocol", "allocate_output more often"),
        ("replaces-output", "protocol", "changes the DLTensor"),
        ("moves-output-to-device", "protocol", "changes the DLTensor"),
        ("error-and-ok", "protocol", "it went wrong"),
        ("changes-input-rank", "memory", "changes the shape or strides of x"),
        ("terminates-itself", "crash", "SIGTERM"),
    ],
)
def test_misuse_of_the_abi(tensorvet, fault, kind, words):
    run = fuzz(tensorvet, fault, "--fail-fast")
    assert (run.status, run.finding["kind"]) == (1, kind)
    assert words in run.finding["summary"]


LYING_RESULT = """
import ctypes
import numpy as np
class Result:
    def __init__(self, values):
        self.values = values
    def __dlpack__(self, **_):
        capsule = self.values.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint64.from_address(pointer).value = ADDRESS
        ctypes.c_int32.from_address(pointer + 8).value = DEVICE_TYPE
        return capsule
def from_dlpack(tensor):
    return Result(np.array(tensor.numpy()))
"""


@pytest.mark.parametrize(
    ("address", "device", "words"), [(0x7000, 2, "device type 2"), (0, 1, "cannot reach")]
)
def test_a_result_that_the_host_cannot_read_is_not_read(tensorvet, address, device, words):
    source = LYING_RESULT.replace("ADDRESS", str(address)).replace("DEVICE_TYPE", str(device))
    finding = tensorvet.check(impl=plugin(source)).finding
    assert finding["kind"] == "protocol"
    assert words in finding["summary"]


def test_a_failure_among_a_cases_earlier_calls_counts(tensorvet):
    case = {**import_case("last", 2), "after": [IMPORTS[1]]}
    run = tensorvet.check(cases=[case], fault="crash")
    assert (run.status, run.finding["kind"], run.finding["cases"]) == (1, "crash", ["last"])


@pytest.mark.parametrize("impl", ["native", "python"])
@pytest.mark.parametrize(
    ("limit", "size", "flag"),
    [
        (resource.RLIMIT_AS, 1 << 30, "-v"),
        (resource.RLIMIT_AS, 100 << 30, "-v"),
        (resource.RLIMIT_FSIZE, 1 << 20, "-f"),
    ],
)
def test_a_limit_of_the_machine_is_not_blamed_on_the_plugin(tensorvet, impl, limit, size, flag):
    done = subprocess.run(
        [tensorvet.command, "fuzz", "--cases", "100", *tensorvet.flags(getattr(tensorvet, impl))],
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert f"ulimit {flag}" in done.stderr


def test_markdown_is_appended(tensorvet):
    Path("summary.md").write_text("An earlier step")
    tensorvet.check("--markdown", "summary.md")
    assert Path("summary.md").read_text().startswith("An earlier step\n\n## tensorvet check")


def test_every_announced_file_is_still_there(tensorvet):
    flags = tensorvet.flags(tensorvet.mutants, fault="nan-used-as-index,broadcast-read-as-dense")
    run = tensorvet.run("fuzz", "--op", "grid_sample", "--seed", 1, "--cases", 4000, *flags)
    announced = {line.partition("saved as ")[2] for line in run.err.splitlines()} - {""}
    assert len(announced) >= 2
    assert announced == set(map(str, Path("findings").iterdir()))
    assert all(json.loads(Path(file).read_text())["cases"] for file in announced)
