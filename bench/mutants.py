"""How well triage tells faults apart, on the one-token mutants of a plain kernel."""

from __future__ import annotations

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from results import markdown, results_of

TOKEN = re.compile(r"->|\+\+|--|[<>=!+*-]=|&&|\|\||\d+\.?\d*|\w+|\S")
SWAPS = {
    **{"+": "-", "-": "+", "*": "+", "/": "*", "+=": "-=", "&&": "||", "||": "&&"},
    **{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="},
    **{"floor": "ceil", "rint": "round", "fmin": "fmax", "fmax": "fmin", "fabs": ""},
    **{"height": "width", "width": "height", "batch": "channels", "channels": "batch"},
}
#: A hang is proven at four times this.
LIMITS = ("--timeout", "0.25", "--startup-timeout", "1")


@dataclass(frozen=True, order=True)
class Mutant:
    start: int
    end: int
    text: str
    name: str


def mutants_of(source: str, begin: int, end: int, swaps: Mapping[str, str] = SWAPS) -> list[Mutant]:
    """Each operator, function or extent swapped for its like, and each number made one larger."""
    found = []
    for token in TOKEN.finditer(source, source.index("\n", begin), end):
        old = token.group()
        new = f"{float(old) + 1:g}" if old[0].isdigit() else swaps.get(old)
        if new is not None:
            line = source.count("\n", 0, token.start()) + 1
            column = token.start() - source.rindex("\n", 0, token.start())
            found.append(Mutant(*token.span(), new, f"{line}:{column} {old} to {new or 'nothing'}"))
    return found


@dataclass
class Bench:
    build: Path
    source: str
    folder: Path
    cases: int

    def plugin(self, *mutants: Mutant) -> Path | None:
        """None if it does not compile."""
        text = self.source
        for mutant in sorted(mutants, reverse=True):
            text = text[: mutant.start] + mutant.text + text[mutant.end :]
        path = self.folder / ("k" + "-".join(str(mutant.start) for mutant in mutants) + ".so")
        if not path.exists():
            path.with_suffix(".c").write_text(text)
            includes = [f"-I{self.build}/include", f"-I{self.build}/include/tensorvet/external"]
            line = ["cc", "-shared", "-fPIC", "-g", "-O1", *includes, str(path.with_suffix(".c"))]
            subprocess.run([*line, "-lm", "-o", str(path)], capture_output=True)
        return path if path.exists() else None

    def run(self, verb: str, plugin: Path | None, *flags: object) -> dict[str, Any]:
        return results_of(self.build, verb, "--impl", plugin, "--op=grid_sample", *LIMITS, *flags)

    def fuzz(self, plugin: Path | None, seed: int, *flags: object) -> dict[str, Any]:
        return self.run("fuzz", plugin, "--seed", seed, "--cases", self.cases, *flags)

    def failing(self, *mutants: Mutant) -> set[str]:
        """The ids of the suite's cases that fail."""
        return set(self.run("check", self.plugin(*mutants), "--no-shrink")["cases"]["failed"])

    def findings(self, mutant: Mutant) -> int:
        plugin = self.plugin(mutant)
        count = len(self.fuzz(plugin, 1)["findings"]) if plugin else 0
        if count > 1:
            print(f"{mutant.name} gives {count} findings", file=sys.stderr)
        return count

    def with_list(self, a: Mutant, partners: Sequence[Mutant], seeds: int) -> Counter[str]:
        known = self.folder / f"k{a.start}.json"
        self.fuzz(self.plugin(a), 1, "--write-known", known)
        flags = ("--known", known, "--fail-fast")
        red = [s for s in range(2, 2 + seeds) if self.fuzz(self.plugin(a), s, *flags)["findings"]]
        counts = Counter({"lists": 1, "green lists": int(not red)})
        if red:
            print(f"{a.name} alone is red on the seeds {red}", file=sys.stderr)
        own = self.failing(a)
        for b in partners:
            both = self.plugin(a, b)
            if a == b or not both or self.failing(a, b) <= own:
                continue
            counts["pairs"] += 1
            for verb, result in (
                ("check", self.run("check", both, *flags)),
                ("fuzz", self.fuzz(both, 2, *flags)),
            ):
                counts[f"{verb} is red"] += bool(result["findings"])
                if not result["findings"]:
                    print(f"{a.name} hides {b.name} from {verb}", file=sys.stderr)
        return counts


def table(counts: Mapping[str, int]) -> str:
    def share(part: str, whole: str) -> str:
        return f"{counts.get(part, 0)} of {counts.get(whole, 0)}"

    return markdown(
        ["mutants of the plain kernel", "count:"],
        [
            ["Mutants that fail", share("failing", "mutants")],
            ["Those that give one finding", share("one finding", "failing")],
            ["Those that give two", share("two findings", "failing")],
            ["Those that give more", share("more findings", "failing")],
            ["Lists that accept their fault on every new seed", share("green lists", "lists")],
            ["Second faults that `check` reports under the list", share("check is red", "pairs")],
            ["Second faults that `fuzz` reports under the list", share("fuzz is red", "pairs")],
        ],
    )


def run(arguments: Sequence[str] | None = None) -> Counter[str]:
    """Takes the arguments of the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--kernel", type=Path, default=Path(__file__).with_name("plain_kernel.c"))
    parser.add_argument("--mutants", type=int, help="a sample of so many; default: all")
    parser.add_argument("--lists", type=int, default=20, help="so many of them get a list")
    parser.add_argument("--partners", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", type=int, default=5_000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the plug-ins and lists")
    args = parser.parse_args(arguments)
    source = args.kernel.read_text()
    draw = random.Random(1)
    begin, end = (source.index(f"/* mutants: {mark} */") for mark in ("begin", "end"))
    every = mutants_of(source, begin, end)
    mutants = draw.sample(every, len(every))[: args.mutants]

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        folder = (args.keep or Path(scratch)).resolve()
        bench = Bench(args.build_dir.resolve(), source, folder, args.cases)
        if bench.fuzz(bench.plugin(), 1)["findings"]:
            raise SystemExit(f"{args.kernel} is not correct")
        counts = dict(zip(mutants, pool.map(bench.findings, mutants), strict=True))
        caught = [mutant for mutant in mutants if counts[mutant]]
        names = ("one finding", "two findings", "more findings")
        total = Counter(names[min(counts[mutant], len(names)) - 1] for mutant in caught)
        total.update(mutants=len(mutants), failing=len(caught))
        listed = caught[: args.lists]
        partners = [draw.sample(caught, min(args.partners, len(caught))) for _ in listed]
        each = pool.map(bench.with_list, listed, partners, [args.seeds] * len(listed))
        return sum(each, total)


if __name__ == "__main__":
    print(table(run()))
