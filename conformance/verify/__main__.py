"""Checks the suite's expected values against PyTorch, ONNX Runtime and ONNX's evaluator.

Exit status: 0 if conformance/verify/deviations.json explains every deviation, 1 if not, and 2 if
a library cannot be loaded.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = ("torch", "onnxruntime", "onnx-reference")

Json = dict[str, Any]


class Verdict(NamedTuple):
    state: str  # confirmed, refused (where the case allows it), deviates, or not run
    detail: str


def ask(python: str, library: str, cases: list[Json]) -> tuple[str, list[Verdict]]:
    """Returns the library's version and a verdict for each case, restarting it after a crash."""
    version = ""
    verdicts: list[Verdict] = []
    while len(verdicts) < len(cases):
        with tempfile.TemporaryFile("w+") as requests:
            requests.writelines(json.dumps(case) + "\n" for case in cases[len(verdicts) :])
            requests.seek(0)
            command = [python, "-B", "-m", "verify.worker", library]
            done = subprocess.run(
                command, stdin=requests, capture_output=True, cwd=ROOT, text=True, errors="replace"
            )
        if not done.stdout:
            reason = (done.stderr.strip().splitlines() or ["no output"])[-1]
            raise OSError(f"{python} cannot run {library}: {reason}")
        version, *lines = done.stdout.splitlines()
        verdicts += (Verdict(*json.loads(line)) for line in lines)
        if len(verdicts) < len(cases):
            verdicts.append(Verdict("deviates", f"ended the process with status {done.returncode}"))
    return version, verdicts


def explain(library: str, cases: list[Json], verdicts: list[Verdict]) -> int:
    """Prints the deviations by cause, and returns how many have none."""
    known = json.loads((ROOT / "verify" / "deviations.json").read_text())[library]
    causes: dict[str, list[str]] = defaultdict(list)
    unexplained = 0
    for case, verdict in zip(cases, verdicts):
        if verdict.state != "deviates":
            continue
        listed = (entry for entry in known if re.fullmatch(entry["ids"], case["id"]))
        cause = next((e["cause"] for e in listed if re.match(e["symptom"], verdict.detail)), None)
        if cause:
            causes[cause].append(case["id"])
        else:
            unexplained += 1
            print(f"  UNEXPLAINED {case['id']}: {verdict.detail}")
    for cause, ids in causes.items():
        print(f"  {len(ids):4} {cause}\n       such as {ids[0]}")
    return unexplained


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/verify-suite", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: conformance/cases/*.json")
    parser.add_argument("--python", default=sys.executable, help="has the libraries, and onnx")
    parser.add_argument("--library", action="append", choices=LIBRARIES, help="default: all")
    parser.add_argument("--list-unconfirmed", action="store_true")
    args = parser.parse_args()
    python = str(Path(args.python).absolute()) if "/" in args.python else args.python

    files = args.files or sorted(ROOT.glob("cases/*.json"))
    unexplained = 0
    try:
        cases = [case for path in files for case in json.loads(path.read_text())["cases"]]
        cases = [case for case in cases if "expect" in case]
        unconfirmed = {case["id"] for case in cases}
        for library in args.library or LIBRARIES:
            version, verdicts = ask(python, library, cases)
            counts = Counter(verdict.state for verdict in verdicts)
            print(f"{library} {version}:", ", ".join(f"{n} {s}" for s, n in sorted(counts.items())))
            unexplained += explain(library, cases, verdicts)
            unconfirmed -= {c["id"] for c, v in zip(cases, verdicts) if v.state == "confirmed"}
    except (OSError, json.JSONDecodeError) as error:
        print(f"verify-suite: {error}", file=sys.stderr)
        return 2

    print(f"{len(cases) - len(unconfirmed)} of {len(cases)} cases are confirmed by some library")
    if args.list_unconfirmed:
        print("\n".join(f"  {name}" for name in sorted(unconfirmed)))
    print(f"{unexplained} deviations are unexplained")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
