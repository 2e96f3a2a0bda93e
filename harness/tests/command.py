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
PLUGINS = COMMAND.parents[1] / "test-plugins"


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
    def finding(self):
        (only,) = self.implementation["findings"]
        return only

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

    def run(self, *arguments):
        results = Path("results.json")
        results.unlink(missing_ok=True)
        if "--json" not in arguments:
            arguments += ("--json", results)
        done = subprocess.run(
            [COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=120
        )
        loaded = json.loads(results.read_text("utf-8")) if results.exists() else None
        return Run(done.returncode, done.stdout, done.stderr, loaded)

    def flags(self, impl=None, **options):
        impl = impl or self.native
        flags = ["--impl", str(impl)]
        if Path(impl).suffix == ".py":
            flags += ["--python", sys.executable]
        for key, value in options.items():
            flags += ["--option", f"{key}={value}"]
        return flags

    def plain(self, *arguments):
        """For the verbs that write no results."""
        done = subprocess.run(
            [COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8"
        )
        return Run(done.returncode, done.stdout, done.stderr, None)

    def write(self, cases, name="cases.json"):
        Path(name).write_text(json.dumps({"format": 1, "cases": cases}))
        return name

    def check(self, *arguments, cases=IMPORTS, **plugin):
        return self.run("check", self.write(cases), *self.flags(**plugin), *arguments)

    def fuzz(self, *arguments, cases=600, seed=1, **plugin):
        plan = ["--op", "from_dlpack", "--cases", cases, "--seed", seed]
        return self.run("fuzz", *plan, *self.flags(**plugin), *arguments)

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
