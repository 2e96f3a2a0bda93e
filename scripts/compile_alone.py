"""Checks that each C++ source of the product compiles by itself, with clang and libc++.

usage: compile_alone.py BUILD LIBCXX_HEADERS [SOURCE]...

Most of the time would go to the same few headers. So sources share precompiled headers, each of
which holds only what all of its sources include anyway.
"""

from __future__ import annotations

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HARNESS = ROOT / "harness"
PRODUCT = re.compile(r"(?!.*/(tests|properties)/)(harness|reference|fuzz)/.*\.cpp")
#: The headers of libraries that are safe to precompile, and the harness's own.
INCLUDE = re.compile(r'^#include (<(?:\w+|(?:fmt|nlohmann)/.+)>|".+")', re.MULTILINE)
#: Sources are grouped by which of these they include. The slowest to parse come first.
COSTLY = [
    "<nlohmann/json.hpp>",
    '"core/operation.hpp"',
    "<fmt/format.h>",
    '"triage/finding.hpp"',
    '"exec/processes/wire.hpp"',
    '"core/cases/case.hpp"',
    "<filesystem>",
    "<algorithm>",
    "<string>",
]
LEAST_GROUP = 4


def includes_of(path: Path) -> list[str]:
    found = INCLUDE.findall(path.read_text())
    return [name for name in found if name[0] == "<" or (HARNESS / name[1:-1]).is_file()]


@functools.cache
def closure_of(name: str) -> frozenset[str]:
    nested = [] if name[0] == "<" else includes_of(HARNESS / name[1:-1])
    return frozenset([name]).union(*map(closure_of, nested))


def precompilable(source: str) -> frozenset[str]:
    names = includes_of(Path(source))
    # A later header of ours, if it came first, could hide an include that the first one lacks.
    first = [name for name in names if name[0] == '"'][:1]
    libraries = {h for name in names for h in closure_of(name) if h[0] == "<"}
    return frozenset(libraries).union(*map(closure_of, first))


def groups_of(sources: list[str]) -> list[list[str]]:
    keys = {source: tuple(h for h in COSTLY if h in precompilable(source)) for source in sources}
    for length in range(len(COSTLY), 0, -1):
        sizes = Counter(keys.values())
        for source, key in keys.items():
            if len(key) == length and sizes[key] < LEAST_GROUP:
                keys[source] = key[:-1]
    groups = defaultdict(list)
    for source, key in keys.items():
        groups[key].append(source)
    return sorted(groups.values(), key=len, reverse=True)


def main(build: Path, libcxx: str, only: list[str]) -> int:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags[entry["file"]] = [word for word in words if re.match("-[DI]|-isystem", word)]
    sources = [str(Path(name).resolve()) for name in only]
    sources = sources or [s for s in flags if PRODUCT.fullmatch(os.path.relpath(s, ROOT))]

    def compiles(*arguments: str) -> bool:
        compiler = ["clang++-19", "-std=c++20", "-w", "-nostdinc++", "-isystem", libcxx]
        result = subprocess.run([*compiler, *arguments], capture_output=True, text=True)
        print(result.stderr, end="", flush=True)
        return result.returncode == 0

    def count_good(group: list[str]) -> int:
        shared = frozenset.intersection(*map(precompilable, group))
        common = [f for f in flags[group[0]] if f[1] != "D" or all(f in flags[s] for s in group)]
        with tempfile.TemporaryDirectory() as folder:
            header, pch = f"{folder}/shared.hpp", f"{folder}/shared.pch"
            Path(header).write_text("".join(f"#include {name}\n" for name in sorted(shared)))
            if not compiles(*common, "-fpch-instantiate-templates", header, "-o", pch):
                return 0
            return sum(compiles(*flags[s], "-include-pch", pch, "-fsyntax-only", s) for s in group)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        good = sum(pool.map(count_good, groups_of(sources)))
    print(f"libc++: {good} of {len(sources)} sources compile alone")
    return 0 if 0 < good == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
