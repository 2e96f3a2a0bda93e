"""Run `python3 -m generate` in conformance/ to write the case files."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import sys
from collections import Counter
from pathlib import Path

from .cases import TOPICS, file_text


def render() -> dict[str, str]:
    """Returns the text of every file, by its path under conformance/."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f".{module.name}", __package__)
    files = {path: (note, list(cases())) for path, (note, cases) in TOPICS.items()}
    ids = Counter(case["id"] for _, cases in files.values() for case in cases)
    repeated = [name for name, count in ids.items() if count > 1]
    if repeated:
        raise ValueError(f"ids are used twice: {repeated}")
    return {path: file_text(note, cases) for path, (note, cases) in files.items()}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m generate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="only report files that are stale")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parent.parent)
    args = parser.parse_args()

    wanted = {args.root / name: text.encode() for name, text in render().items()}
    present = {path for folder in ("cases", "large") for path in args.root.glob(f"{folder}/*.json")}
    stale = [path for path in wanted if path not in present or path.read_bytes() != wanted[path]]
    problems = [f"{path}: no topic writes this file" for path in sorted(present - set(wanted))]
    for path in stale:
        if args.check:
            problems.append(f"{path}: out of date; run `python3 -m generate` in conformance/")
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path])
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
