"""The harness against the CUDA kernels in cuda/, on the host."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from command import COMMAND, HAS_LIBFUZZER

SOURCE = Path(__file__).resolve().parent / "cuda" / "plugin.cu"
STYLES = ["flat", "tiles", "passes", "staged", "cached", "quads", "scatter", "tree"]
OUTSIDE, SHARED, REFUSED, RACE = " outside ", "outside shared", "a device refuses", "no barrier"
# For each fault: its style, the cases to run, words of its finding, and the function to blame.
# One has no count. It needs a batch past 2^16, which fuzzing draws once in about 80,000 cases.
FAULTS = {
    "tail_unguarded": ("flat", 200, OUTSIDE, "taps_at"),
    "blocks_rounded_down": ("flat", 1500, "unwritten", None),
    "tap_past_edge": ("flat", 400, OUTSIDE, "Taps::term"),
    "dropped_read": ("flat", 400, OUTSIDE, "Taps::term"),
    "empty_launch": ("flat", 400, REFUSED, "flat"),
    "offset_in_int32": ("flat", 8000, OUTSIDE, "Taps::term"),
    "shape_read_in_kernel": ("flat", 100, "lies on the host", "flat_kernel"),
    "data_read_on_host": ("flat", 100, "lies on the device", "flat"),
    "batch_in_grid_z": ("tiles", None, REFUSED, "tiles"),
    "width_as_block": ("tiles", 20000, REFUSED, "tiles"),
    "rows_unguarded": ("tiles", 200, OUTSIDE, "taps_at"),
    "barrier_missing": ("staged", 400, "nothing has written", "taps_at"),
    "return_before_barrier": ("staged", 100, "never reaches", "staged_kernel"),
    "barrier_in_each_branch": ("staged", 50, "never reaches", "staged_kernel"),
    "shared_overrun": ("staged", 2000, SHARED, "staged_kernel"),
    "reuse_barrier_missing": ("cached", 400, RACE, "Taps::term"),
    "shared_size_in_elements": ("cached", 100, SHARED, "cached_kernel"),
    "shared_past_limit": ("cached", 1000, REFUSED, "cached"),
    "shuffle_from_ended_lane": ("quads", 400, "takes no part", "quad_kernel"),
    "shuffle_mask_too_narrow": ("quads", 200, "leaves it out", "quad_kernel"),
    "vector_tail": ("passes", 200, OUTSIDE, "sample_fours"),
    "workspace_too_small": ("passes", 200, "cudaMalloc", "find_taps"),
    "workspace_freed_early": ("passes", 100, "freed", "Taps::locate"),
    "past_launch_bounds": ("passes", 2000, REFUSED, "passes"),
    "atomic_missing": ("scatter", 400, RACE, "Backward::scatter"),
    "memset_in_elements": ("scatter", 400, "unwritten", None),
    "atomic_missing_between_blocks": ("tree", 400, RACE, "Backward::scatter"),
    "reduction_barrier_missing": ("tree", 3000, RACE, "tree_kernel"),
}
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
    "fault", [f if FAULTS[f][1] else pytest.param(f, marks=pytest.mark.slow) for f in FAULTS]
)
def test_a_fault_gives_one_finding_with_its_place(run, fault):
    style, cases, words, function = FAULTS[fault]
    verb, *plan = ["fuzz", "--seed", 1, "--cases", cases] if cases else ["check", *LARGE_BATCH]
    findings = run(verb, style, "--option", f"fault={fault}", *plan)["findings"]
    assert len(findings) <= 1 + (fault in TWO_FINDINGS)
    (finding,) = [finding for finding in findings if words in finding["actual"]]
    own = [frame for frame in finding.get("stack", []) if not frame.get("runtime")]
    assert (own[0]["function"] if own else None) == function
    assert all(frame["line"] > 0 for frame in own[:1])


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
@pytest.mark.slow
def test_nvcc_compiles_them(tmp_path):
    subprocess.run([COMMAND, "build", SOURCE, "-o", tmp_path / "k.so"], check=True)
