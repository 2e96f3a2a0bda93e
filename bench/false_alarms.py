"""Long runs of `tensorvet fuzz` on correct code, where each finding is a false alarm."""

from __future__ import annotations

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from declared_mutants import FOLDER as DECLARED
from mutants import Bench
from results import markdown, results_of
from time_to_catch import MANIFEST

CPU_CASES = 1_000_000
CASES_FOR_EACH_VARIANT = 100_000
DECLARED_CASES = 200_000
SAMPLING = ("--op=grid_sample", "--op=grid_sample_backward")
COUNTS = ("passed", "failed", "elements_judged", "elements_free")


def _variant(build_dir: Path, switches: str) -> list[object]:
    plugin = build_dir / "test-plugins" / "mutants.so"
    precision = "native" if "narrow" in switches.split(",") else "strict"
    flags = [f"--impl={plugin}", f"--option=variant={switches}", f"--precision={precision}"]
    return [*flags, *SAMPLING, f"--cases={CASES_FOR_EACH_VARIANT}"]


def run(build_dir: Path) -> list[dict[str, Any]]:
    build_dir = build_dir.resolve()
    variants = json.loads(MANIFEST.read_text())["correct"]

    def fuzz(flags: list[object]) -> dict[str, Any]:
        result = results_of(build_dir, "fuzz", "--seed=7", *flags)
        for finding in result["findings"]:
            print(f"{' '.join(map(str, flags))}: {finding['summary']}", file=sys.stderr)
        return {key: result[key] for key in COUNTS} | {"findings": len(result["findings"])}

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        kernels = Bench(build_dir, (DECLARED / "kernels.c").read_text(), Path(scratch), 0).plugin()
        declared: list[object] = ["--impl", kernels, "--define", DECLARED / "ops.json"]
        declared += ["--reference", DECLARED / "reference.py", "--python", sys.executable]
        plans: dict[str, list[list[object]]] = {
            "`cpu`": [[*SAMPLING, f"--cases={CPU_CASES}"]],
            f"the {len(variants)} correct variants": [_variant(build_dir, v) for v in variants],
            "the ten declared operations": [[*declared, f"--cases={DECLARED_CASES}"]],
        }
        started = {name: [pool.submit(fuzz, one) for one in plan] for name, plan in plans.items()}
        return [
            {"name": name}
            | {key: sum(one.result()[key] for one in runs) for key in (*COUNTS, "findings")}
            for name, runs in started.items()
        ]


def table(rows: list[dict[str, Any]]) -> str:
    return markdown(
        ["correct code", "cases judged:", "findings:", "free elements:"],
        (
            [
                row["name"],
                f"{row['passed'] + row['failed']:,}",
                row["findings"],
                f"{row['elements_free'] / row['elements_judged']:.1%}",
            ]
            for row in rows
        ),
    )
