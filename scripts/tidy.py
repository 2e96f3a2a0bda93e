"""Runs clang-tidy once on each of the project's sources in a build's compilation database.

usage: tidy.py BUILD CLANG_TIDY [ARGUMENT]...
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIG = Path(__file__).resolve().parents[1] / ".clang-tidy"


def main(build: Path, tidy: list[str]) -> int:
    # Some sources are built several times, with and without sanitizers. Once is enough here.
    commands: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # A .cxx file is CMake's unit for all the sources of a target, which are checked through it.
        is_in_unit = "_alone.dir/" in entry["command"]
        if Path(entry["file"]).suffix in (".c", ".cpp", ".cxx") and not is_in_unit:
            commands.setdefault(entry["file"], entry)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def is_clean(source: str) -> bool:
            command = [*tidy, "--quiet", f"--config-file={CONFIG}", "-p", folder, source]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout, result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(is_clean, commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
