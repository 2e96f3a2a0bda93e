"""Runs the command named by TENSORVET."""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from samples import IMPORTS

COMMAND = Path(os.environ["TENSORVET"]).absolute()
BUILD = COMMAND.parents[1]
PLUGINS = BUILD / "test-plugins"
HAS_LIBFUZZER = (BUILD / "lib/tensorvet/fuzz-grid_sample").exists()


def plugin(source, name="plugin.py"):
    """Writes a Python plug-in, and returns the name of its file."""
    Path(name).write_text(source)
    return name


@dataclass
class Run:
    status: int
    out: str
    err: str
    results: dict

    @property
    def implementation(self):
        (only,) = self.results["implementations"]
        return only

    @property
    def findings(self):
        return self.implementation["findings"]

    @property
    def finding(self):
        (only,) = self.findings
        return only

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.findings]

    @property
    def counts(self):
        """The counts of cases that are not zero."""
        names = ("passed", "failed", "unsupported", "known")
        return {name: self.implementation[name] for name in names if self.implementation[name]}


class Tensorvet:
    command = COMMAND
    plugins = PLUGINS
    native = PLUGINS / "misbehaving.so"
    python = Path(__file__).parent / "runner" / "misbehaving.py"
    narrow = PLUGINS / "narrow.so"
    mutants = PLUGINS / "mutants.so"
    root = Path(__file__).parents[2]

    def plain(self, *arguments, timeout=None):
        """For the verbs that write no results."""
        line = [COMMAND, *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=timeout)
        return Run(done.returncode, done.stdout, done.stderr, None)

    def run(self, *arguments, **chosen):
        """The keywords, if there are any, are `impl` and its options, as for flags()."""
        results = Path("results.json")
        results.unlink(missing_ok=True)
        if "--json" not in arguments:
            arguments += ("--json", results)
        run = self.plain(*arguments, *(self.flags(**chosen) if chosen else []), timeout=120)
        run.results = json.loads(results.read_text("utf-8")) if results.exists() else None
        return run

    def flags(self, impl=None, **options):
        impl = impl or self.native
        flags = ["--impl", str(impl)]
        if Path(impl).suffix == ".py":
            flags += ["--python", sys.executable]
        for key, value in options.items():
            flags += ["--option", f"{key}={value}"]
        return flags

    def write(self, cases, name="cases.json"):
        Path(name).write_text(json.dumps({"format": 1, "cases": cases}))
        return name

    def check(self, *arguments, cases=IMPORTS, **chosen):
        return self.run("check", self.write(cases), *self.flags(**chosen), *arguments)

    def fuzz(self, *arguments, op="from_dlpack", cases=600, seed=1, **chosen):
        """An `op` of None stands for all operations."""
        plan = [*(["--op", op] if op else []), "--cases", cases, "--seed", seed]
        return self.run("fuzz", *plan, *self.flags(**chosen), *arguments)

    def replay(self, finding):
        """Runs the command that the finding prints."""
        program, *arguments = shlex.split(finding["replay"])
        assert Path(program) == COMMAND
        return self.run(*arguments)

    def shell(self, line):
        done = subprocess.run(
            f"{line} --json -", shell=True, capture_output=True, encoding="utf-8", timeout=120
        )
        return Run(done.returncode, done.stdout, done.stderr, json.loads(done.stdout or "null"))

    def follow_replay_lines(self, run):
        """Runs each replay line that a run has printed, requires its finding, and returns them."""

        def findings(run):
            return [
                (one["name"], f["kind"], f["summary"], f["input"], f.get("diagnosis"))
                for one in run.results["implementations"]
                for f in one["findings"]
            ]

        lines = re.findall(r"^  replay +(.*)", run.out, re.MULTILINE)
        assert len(lines) == len(findings(run)) > 0, run.out + run.err
        for line, finding in zip(lines, findings(run)):
            again = self.shell(line)
            assert again.status == 1, line + again.err
            assert finding in findings(again), line
        return lines
