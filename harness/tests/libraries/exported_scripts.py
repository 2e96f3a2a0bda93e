"""Exports each finding in a library's results, and checks that its script fails for that reason.

usage: exported_scripts.py TENSORVET PYTHON RESULTS.json...
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_LINES = 45


def run_script(python, path):
    variables = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.run([python, path], env=variables, capture_output=True, errors="replace")


def runs_tensorvet(script):
    return '"retest"' in script


def fails_as(finding, script, done):
    did = finding["keys"][0]["did"]
    symptom, last_line = did["symptom"], (done.stderr.strip().splitlines() or [""])[-1]
    if runs_tensorvet(script):
        return last_line == "failed" and any(f"[{k}]" in done.stdout for k in finding["kinds"])
    if symptom == "signal":
        return done.returncode == -did["code"]
    strays = symptom in ("stray-access", "reads-other-major", "unreachable-result")
    if done.returncode in (-signal.SIGSEGV, -signal.SIGBUS):
        return strays or did.get("stray", False)
    # A script checks an odd dtype in the descriptor, where the harness went on to read the values.
    if strays and "held.dtype" not in script:
        return False
    if done.returncode != 1:
        return False
    if symptom == "hang":
        return "Timeout" in done.stderr
    if symptom == "internal-error":
        return did["exception"] in last_line
    if symptom == "rejects" or did.get("event", "").endswith("refused-otherwise"):
        return finding["actual"].partition("rejected: ")[2].splitlines()[0][:40] in done.stderr
    if did.get("event") in ("lacks-stream", "refuses-none", "refuses-keyword"):
        return "__dlpack__(" in done.stderr and "AssertionError" not in last_line
    accepted = "it must refuse" in last_line
    return "\nAssertionError" in done.stderr and accepted == (symptom == "accepts")


def scripts_of(tensorvet, results, folder):
    """Yields each finding, known or not, and the file of its script."""
    (library,) = json.loads(Path(results).read_text())["implementations"]
    findings = library["findings"] + library.get("known_findings", [])
    for index, finding in enumerate(findings):
        alone, path = Path(folder, "results.json"), Path(folder, f"bug_{index}.py")
        only = {**library, "findings": [finding], "known_findings": []}
        alone.write_text(json.dumps({"format": 1, "implementations": [only]}))
        subprocess.run([tensorvet, "export", alone, "--to", "python", "-o", path], check=True)
        yield finding, path


def main(tensorvet, python, *results):
    wrong = 0
    for file in results:
        with tempfile.TemporaryDirectory() as folder:
            for finding, path in scripts_of(tensorvet, file, folder):
                script, done = path.read_text(), run_script(python, path)
                if not fails_as(finding, script, done) or script.count("\n") > MAX_LINES:
                    wrong += 1
                    print(f"{file}: this script does not show its finding:\n{script}{done.stderr}")
    return int(wrong != 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
