"""Answers one case for each line of input. A process of its own, since libraries crash."""

from __future__ import annotations

import json
import os
import resource
import signal
import sys
import warnings

from .arrays import Json, matches
from .libraries import LIBRARIES, Library

SECONDS_FOR_A_CASE = 20


def judge(library: Library, case: Json) -> tuple[str, str]:
    outcomes = case["expect"].get("any_of", [case["expect"]])
    try:
        got = library.answer(case)
    except NotImplementedError:
        return "not run", ""
    except Exception as error:
        if any("error" in outcome for outcome in outcomes):
            # A refusal says nothing of the values that stand beside it.
            return ("confirmed" if len(outcomes) == 1 else "refused"), ""
        return "deviates", f"raised {type(error).__name__}: {' '.join(str(error).split())[:400]}"
    if any(matches(case, outcome, got) for outcome in outcomes):
        return "confirmed", ""
    shown = got.ravel()[:20].tolist() if hasattr(got, "ravel") else got
    return "deviates", f"gave {' '.join(str(shown).split())[:400]}"


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    library = LIBRARIES[sys.argv[1]]()
    print(library.module.__version__, file=replies)
    for line in sys.stdin:
        signal.alarm(SECONDS_FOR_A_CASE)
        print(json.dumps(judge(library, json.loads(line))), file=replies)
        signal.alarm(0)


if __name__ == "__main__":
    main()
