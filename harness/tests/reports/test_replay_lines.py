"""A finding's replay line, run by a shell as it is printed, shows that finding."""

import shutil
from pathlib import Path

import pytest
from command import plugin
from samples import IMPORTS, OPEN_CASE, import_case

FUZZ = ["fuzz", "--seed", 1, "--cases", 2000]
#: Where the data starts a page it gives a wrong value. Elsewhere it refuses the tensor.
BY_ALIGNMENT = """
SUPPORTS = {"from_dlpack": dict(dtype="float32", rank=2, strided=False, ownership="no")}
SUPPORTS["from_dlpack"]["tensor.shape"] = "at least 1, at most 8"
def from_dlpack(tensor):
    if tensor.data_ptr % 4096:
        raise KeyError("unaligned")
    return tensor.numpy() + 1
"""


@pytest.mark.parametrize("verb", [["check"], FUZZ], ids=["check", "fuzz"])
@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("narrow", "reads-past-row,width-5,height-3,abort-height-4"),
        # Shrinking the second finding again would end at the first.
        ("narrow", "ties-up,width-5"),
        ("mutants", "empty-axis-sampled,cubic-coefficient,reflects-once,integer-grid-accepted"),
    ],
)
def test_each_of_several_faults(tensorvet, verb, name, faults):
    run = tensorvet.run(*verb, "--op", "grid_sample", impl=getattr(tensorvet, name), fault=faults)
    assert len(tensorvet.follow_replay_lines(run)) >= 2
    assert Path("findings").exists() == (verb == FUZZ)


def test_a_case_too_long_for_a_line_is_saved(tensorvet):
    run = tensorvet.check("--no-shrink", cases=[import_case("long", 10, 10, 10)], fault="reject")
    assert run.finding["replay"].endswith(run.finding["file"])
    tensorvet.follow_replay_lines(run)


def test_earlier_calls_and_a_files_own_expectation(tensorvet):
    stated = {**IMPORTS[2], "expect": {"shape": [4], "values": [4, 3, 2, 1]}}
    cases = [stated, import_case("cause", 2, 1, 2, 2), IMPORTS[1]]
    assert len(tensorvet.follow_replay_lines(tensorvet.check(cases=cases, fault="stateful"))) == 2


def test_each_side_of_the_guard_page(tensorvet):
    lines = tensorvet.follow_replay_lines(tensorvet.fuzz(impl=plugin(BY_ALIGNMENT), cases=100))
    assert len(lines) == 2


def test_a_time_limit(tensorvet):
    Path("slow.py").write_text(
        "import time\n"
        "def from_dlpack(tensor):\n"
        "    time.sleep(2 * (len(tensor.shape) == 3))\n"
        "    return tensor.numpy()\n"
    )
    limits = ["--timeout", 0.1, "--startup-timeout", 0.4, "--no-shrink"]
    run = tensorvet.check(*limits, impl="slow.py")
    assert run.finding["kind"] == "timeout"
    tensorvet.follow_replay_lines(run)


def test_odd_paths_and_a_baseline_with_its_own_options(tensorvet):
    new, old = Path("it's a=b: new/k.so"), Path("old one/k.so")
    for path in (new, old):
        path.parent.mkdir()
        shutil.copy(tensorvet.narrow, path)
    flags = ["--impl", new, "--option", f"{new}:fault=one-channel,width-5"]
    flags += ["--baseline", old, "--option", f"{old}:fault=one-channel", "--out=-found here"]
    run = tensorvet.run(*FUZZ, "--op", "grid_sample", *flags)
    (line,) = tensorvet.follow_replay_lines(run)
    assert tensorvet.shell(line.replace("one-channel,width-5", "one-channel")).status == 0


def test_a_disagreement_and_a_pinned_behaviour(tensorvet):
    tensorvet.follow_replay_lines(tensorvet.check("--impl", "cpu", "--agree", cases=[OPEN_CASE]))
    tensorvet.follow_replay_lines(tensorvet.check("--like", "onnxruntime", cases=[OPEN_CASE]))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "needs a file"), (["--inline", "{"], "--inline"), (["--inline", "{}"], 'key "op"')],
)
def test_nothing_to_replay_is_an_error(tensorvet, arguments, words):
    run = tensorvet.run("replay", *arguments)
    assert (run.status, words in run.err) == (2, True)
