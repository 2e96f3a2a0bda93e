"""Signals, terminals and disks."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest
from samples import IMPORTS

FOREVER = ["fuzz", "--op", "from_dlpack", "--seed", "1", "--time", "100"]


@contextlib.contextmanager
def started(tensorvet, *arguments, output=subprocess.PIPE):
    command = [tensorvet.command, *arguments]
    with subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor, words=None):
    """Everything up to these words, or else to the end."""
    seen = b""
    with contextlib.suppress(OSError):  # A terminal ends with EIO.
        while not (words and words in seen) and (block := os.read(descriptor, 4096)):
            seen += block
    assert not words or words in seen
    return seen


def workers_of(tag):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            words = path.read_bytes().split(b"\0")
            if f"tag={tag}".encode() in words and b"tensorvet-worker" in words[0]:
                found.append(path.parent.name)
    return found


def assert_workers_end(tag):
    for _ in range(1000):
        if not workers_of(tag):
            return
        time.sleep(0.02)
    pytest.fail(f"the workers {workers_of(tag)} outlive the command")


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


@pytest.mark.parametrize("stop", [press_ctrl_c, subprocess.Popen.terminate, subprocess.Popen.kill])
def test_stopped_run_keeps_its_finding_and_leaves_no_worker(tensorvet, tmp_path, stop):
    # A write near NULL would look like a second fault on an empty tensor, until that is run again.
    flags = tensorvet.flags(fault="abort", tag=tmp_path)
    with started(tensorvet, *FOREVER, *flags, "--jobs", "2", "--json", "stopped.json") as process:
        read_until(process.stderr.fileno(), b"saved as")
        assert workers_of(tmp_path)
        stop(process)
        process.communicate(timeout=60)
    assert_workers_end(tmp_path)
    assert tensorvet.run("replay", *flags, "findings").finding["kind"] == "crash"
    if stop is not subprocess.Popen.kill:
        results = json.loads(Path("stopped.json").read_text())
        assert (process.returncode, results["interrupted"]) == (130, True)
        (only,) = results["implementations"]
        assert [finding["kind"] for finding in only["findings"]] == ["crash"]


@pytest.mark.parametrize(("stop", "status"), [(press_ctrl_c, 130), (subprocess.Popen.kill, -9)])
def test_hung_worker_ends_with_the_command(tensorvet, tmp_path, stop, status):
    flags = [*tensorvet.flags(fault="hang", tag=tmp_path), "--timeout", "100", "--show-output"]
    with started(tensorvet, "check", tensorvet.write(IMPORTS), *flags) as process:
        read_until(process.stderr.fileno(), b"hanging now")
        assert workers_of(tmp_path)
        stop(process)
        assert process.wait(timeout=60) == status
    assert_workers_end(tmp_path)


def signal_every_process(process, tag):
    for pid in workers_of(tag):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGTERM)
    time.sleep(0.05)
    process.terminate()


def signal_again_and_again(process, tag):
    while process.poll() is None:
        process.terminate()


def narrow_run(tensorvet, tag, fault):
    flags = tensorvet.flags(tensorvet.narrow, fault=fault, tag=tag, marker=tag / "marker")
    return ["fuzz", "--op", "grid_sample", "--json", "r.json", "--show-output", *flags]


@pytest.mark.parametrize("stop", [signal_every_process, signal_again_and_again])
def test_signals_invent_no_finding_and_lose_no_report(tensorvet, tmp_path, stop):
    with started(tensorvet, *narrow_run(tensorvet, tmp_path, "busy"), "--time", "100") as process:
        read_until(process.stderr.fileno(), b"well under way")
        stop(process, tmp_path)
        report = process.communicate(timeout=60)[0]
    assert (process.returncode, b"no findings" in report) == (130, True)
    assert json.loads(Path("r.json").read_text())["implementations"][0]["findings"] == []


def test_a_suspended_worker_does_not_hang(tensorvet, tmp_path):
    line = [*narrow_run(tensorvet, tmp_path, "pauses"), "--cases", "8000", "--timeout", "0.15"]
    with started(tensorvet, *line) as process:
        while not Path("marker").exists() and process.poll() is None:
            time.sleep(0.01)
        time.sleep(1)
        for pid in workers_of(tmp_path):
            os.kill(int(pid), signal.SIGCONT)
        assert process.wait(timeout=60) == 0


@pytest.mark.parametrize("killed", [False, True])
def test_nothing_that_a_plugin_starts_outlives_the_run(tensorvet, tmp_path, killed):
    line = narrow_run(tensorvet, tmp_path, "litters,busy" if killed else "litters,abort-height-4")
    with started(tensorvet, *line, "--cases", "100000000" if killed else "1000") as process:
        if killed:
            read_until(process.stderr.fileno(), b"well under way")
            process.kill()
        process.wait(timeout=60)
    assert_workers_end(tmp_path)
    litter = Path("marker").read_text().split()
    assert len(litter) >= 2
    assert not [path for path in litter if Path(path).exists()]


@pytest.mark.parametrize("closed", ["pipe", "descriptor"])
def test_a_closed_standard_output_loses_no_file(tensorvet, closed):
    line = [tensorvet.command, "check", tensorvet.write(IMPORTS), "--json", "r.json"]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*line, *tensorvet.flags(fault="crash")],
        stdout=writer,
        preexec_fn=(lambda: os.close(1)) if closed == "descriptor" else None,
    )
    os.close(writer)
    assert done.returncode == 1
    assert json.loads(Path("r.json").read_text())["implementations"][0]["failed"] == 1


def test_a_finding_that_cannot_be_saved_is_still_reported(tensorvet):
    Path("plugin.py").write_text(
        "import shutil\nshutil.rmtree('gone')\nopen('gone', 'w').close()\n"
        "def is_contiguous(tensor): return True"
    )
    flags = [*tensorvet.flags("plugin.py"), "--out", "gone/findings"]
    run = tensorvet.run("fuzz", "--op", "is_contiguous", "--cases", 300, *flags)
    assert (run.status, "gone/findings" in run.err) == (2, True)
    assert run.findings[0]["case"]
    assert "[wrong_result]" in run.out


def test_one_report_that_cannot_be_written_costs_no_other(tensorvet):
    assert tensorvet.check("--json", "/dev/full", "--junit", "r.xml").status == 2
    assert "<testcase" in Path("r.xml").read_text()


@pytest.mark.parametrize("flag", ["--out", "--json", "--write-known"])
def test_unwritable_place_is_refused_before_the_run(tensorvet, flag):
    Path("a-file").touch()
    run = tensorvet.fuzz(flag, "a-file/below", cases=10**12)
    assert run.status == 2
    assert "a-file" in run.err


def test_full_disk_under_the_results_is_an_error_after_the_report(tensorvet):
    run = tensorvet.check("--json", "/dev/full", fault="crash")
    assert run.status == 2
    assert "/dev/full: cannot write: No space left" in run.err
    assert "SIGSEGV" in run.out


@pytest.mark.parametrize("flags", [[], ["--json", "-"]])
def test_full_disk_under_standard_output_is_an_error(tensorvet, flags):
    command = [tensorvet.command, "check", tensorvet.write(IMPORTS), *flags]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert "No space left" in done.stderr


def on_terminal(tensorvet, *arguments, interrupt_at=None):
    screen, terminal = pty.openpty()
    with started(tensorvet, *arguments, output=terminal) as process:
        os.close(terminal)
        seen = read_until(screen, interrupt_at)
        if interrupt_at:
            press_ctrl_c(process)
            seen += read_until(screen)
        process.wait(timeout=60)
    os.close(screen)
    return process.returncode, seen.decode()


def test_progress_redraws_one_line_on_a_terminal(tensorvet):
    status, seen = on_terminal(tensorvet, *FOREVER, *tensorvet.flags(), interrupt_at=b" 0 found")
    assert status == 130
    assert "0 found\r\x1b[K" in seen


def test_log_gets_plain_lines(tensorvet):
    run = tensorvet.fuzz(fault="crash")
    assert run.err.startswith("misbehaving: found after ")
    assert "\x1b" not in run.out + run.err


@pytest.mark.parametrize(
    ("name", "value", "coloured"),
    [("NO_COLOR", "", True), ("NO_COLOR", "1", False), ("TERM", "dumb", False)],
)
def test_colour_on_a_terminal(tensorvet, monkeypatch, name, value, coloured):
    monkeypatch.setenv(name, value)
    flags = tensorvet.flags(fault="crash")
    status, seen = on_terminal(tensorvet, "check", tensorvet.write(IMPORTS), *flags)
    assert status == 1
    assert ("\x1b[0m" in seen) == coloured
