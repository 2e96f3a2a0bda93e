"""The planted faults that need no large tensor, and fuzz runs on them."""

from __future__ import annotations

import itertools
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
#: A hang is proven at four times this. No other planted fault is slow.
HANG_TIMEOUT = "0.25"


@dataclass(frozen=True)
class Fault:
    plugin: str
    op: str
    name: str
    hangs: bool


def faults(only: Sequence[str] = ()) -> list[Fault]:
    manifest = json.loads((ROOT / "harness/tests/planted/manifest.json").read_text())
    found = [
        Fault("mutants", fault["op"], fault["name"], "never ends" in fault["description"])
        for fault in manifest["faults"]
        if not fault["large_only"]
    ]
    narrow = (ROOT / "harness/tests/runner/narrow.c").read_text()
    for name in dict.fromkeys(re.findall(r'planted\("([\w-]+)"\)', narrow)):
        found.append(Fault("narrow", "grid_sample", name, name.startswith("hang")))
    if unknown := set(only) - {fault.name for fault in found}:
        raise SystemExit(f"no such fault: {sorted(unknown)}")
    return [fault for fault in found if not only or fault.name in only]


def pairs(among: Sequence[Fault], count: int, seed: int) -> list[tuple[Fault, Fault]]:
    """Ordered pairs of one plug-in and operation, drawn evenly over the first fault."""
    draw = random.Random(seed)
    partners = []
    for a in among:
        others = [b for b in faults() if b != a and (b.plugin, b.op) == (a.plugin, a.op)]
        partners.append([(a, b) for b in draw.sample(others, len(others))])
    rounds = itertools.chain.from_iterable(itertools.zip_longest(*partners))
    return [pair for pair in rounds if pair][:count]


def fuzz(
    build: Path, planted: Sequence[Fault], seed: int, cases: int, *flags: str | Path
) -> dict[str, Any]:
    """The results of the one implementation."""
    command = [str(build / "bin/tensorvet"), "fuzz", "--op", planted[0].op, "--json", "-"]
    command += ["--impl", str(build / "test-plugins" / f"{planted[0].plugin}.so")]
    command += ["--option", "fault=" + ",".join(fault.name for fault in planted)]
    command += ["--seed", str(seed), "--cases", str(cases), *map(str, flags)]
    if any(fault.hangs for fault in planted):
        command += ["--timeout", HANG_TIMEOUT, "--startup-timeout", "1"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(f"{' '.join(command)}: {done.stderr.strip()}")
    result: dict[str, Any] = json.loads(done.stdout)["implementations"][0]
    return result
