"""The harness against the CUDA kernels in cuda/, on the host."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from command import COMMAND, HAS_LIBFUZZER

SOURCE = Path(__file__).resolve().parent / "cuda" / "plugin.cu"
ROWS = [
    [*line.split(maxsplit=5), ""][:6]
    for line in SOURCE.with_name("faults.txt").read_text().splitlines()
    if not line.startswith("#")
]
FAULTS = {fault: rest for fault, *rest in ROWS}
STYLES = list(dict.fromkeys(style for style, *_ in FAULTS.values()))
LARGE_BATCH = ["--large", "--case", "grid_sample/*batch-past-uint16"]
# These also give a second finding, for a wrong value that triage cannot tie to the first.
TWO_FINDINGS = {
    "tap_past_edge",  # With a stride of 0, the tap stays inside x.
    "offset_in_int32",  # Past 2^32, the offset wraps back into x.
    "memset_in_elements",  # An element that is added to no longer looks unwritten.
}

pytestmark = pytest.mark.skipif(not HAS_LIBFUZZER, reason="the emulation needs clang")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    subprocess.run([COMMAND, "build", SOURCE, "--emulate-cuda", "-o", folder / "k.so"], check=True)

    def run(verb, style, *more):
        op = "grid_sample_backward" if style in ("scatter", "tree") else "grid_sample"
        line = [COMMAND, verb, "--impl", "k.so", "--op", op, "--option", f"style={style}", *more]
        done = subprocess.run([*map(str, line), "--json", "-"], cwd=folder, capture_output=True)
        return json.loads(done.stdout)["implementations"][0]

    return run


def test_every_fault_is_tried():
    listing = SOURCE.with_name("common.cuh").read_text().split("#define ENUMERATOR")[0]
    assert {part.split(")")[0] for part in listing.split(" X(")[1:]} == set(FAULTS)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.one_in(3)
def test_a_correct_kernel_is_not_flagged(run, style):
    for result in (run("check", style), run("fuzz", style, "--seed", 1, "--cases", 4000)):
        assert (result["findings"], result["passed"] > 50) == ([], True)


def test_the_large_cases_catch_a_batch_past_the_launch_limit(run):
    result = run("check", "tiles", "--option", "fault=batch_in_grid_z", *LARGE_BATCH, "--no-shrink")
    assert [finding["kind"] for finding in result["findings"]] == ["wrong_rejection"]


@pytest.mark.parametrize(
    "fault",
    [pytest.param(f, marks=pytest.mark.slow) if "large" in FAULTS[f] else f for f in FAULTS],
)
def test_a_fault_gives_one_finding_with_its_place(run, fault):
    style, cases, _, function, words = FAULTS[fault]
    verb, *plan = (
        ["check", *LARGE_BATCH] if cases == "large" else ["fuzz", "--seed", 1, "--cases", cases]
    )
    findings = run(verb, style, "--option", f"fault={fault}", *plan)["findings"]
    assert len(findings) <= 1 + (fault in TWO_FINDINGS)
    (finding,) = [finding for finding in findings if words in finding["actual"]]
    own = [frame for frame in finding.get("stack", []) if not frame.get("runtime")]
    assert (own[0]["function"] if own else "-") == function
    assert all(frame["line"] > 0 for frame in own[:1])


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exporter")
    source = SOURCE.with_name("exporter.cu")
    subprocess.run([COMMAND, "build", source, "--emulate-cuda", "-o", folder / "k.so"], check=True)

    def export(way):
        line = [COMMAND, "fuzz", "--impl=k.so", f"--option=way={way}", "--op=to_dlpack"]
        line += ["--seed=1", "--cases=1000", "--json=-"]
        done = subprocess.run(line, cwd=folder, capture_output=True)
        return json.loads(done.stdout)["implementations"][0]

    return export


@pytest.mark.parametrize("way", ["waits-for-an-event", "synchronizes", "managed"])
def test_an_export_that_orders_its_work_is_not_flagged(export, way):
    result = export(way)
    assert (result["findings"], result["passed"] > 900) == ([], True)


@pytest.mark.parametrize(
    "way", ["never-waits", "waits-backwards", "assumes-the-default", "managed-and-not-ready"]
)
def test_an_export_that_is_not_ready_on_the_stream_is_one_finding(export, way):
    assert [finding["rule"] for finding in export(way)["findings"]] == ["to_dlpack.stream"]


def test_a_finding_about_a_device_names_the_one_that_it_saw(export):
    (finding,) = export("on-device-1")["findings"]
    assert (finding["rule"], "(kDLCUDA, 1)" in finding["summary"]) == ("to_dlpack.device", True)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
@pytest.mark.slow
@pytest.mark.parametrize("source", [SOURCE, SOURCE.with_name("exporter.cu")], ids=lambda p: p.name)
def test_nvcc_compiles_them(tmp_path, source):
    subprocess.run([COMMAND, "build", source, "-o", tmp_path / "k.so"], check=True)
