from pathlib import Path

import pytest
from samples import HOSTILE, IMPORTS


@pytest.fixture
def hostile_run(tensorvet):
    """One case passes, one is unsupported and one fails. Every text in the run is hostile."""
    Path("plugin.py").write_text(
        f"NAME = VERSION = {HOSTILE!r}\n"
        "def from_dlpack(tensor):\n"
        "    if len(tensor.shape) == 2: return tensor.numpy()\n"
        "    raise (ValueError if len(tensor.shape) == 3 else NotImplementedError)(NAME)\n"
    )
    cases = [{**case, "id": case["id"] + '<b>&`|"', "note": HOSTILE} for case in IMPORTS]
    run = tensorvet.check("--junit", "r.xml", "--markdown", "r.md", cases=cases, impl="plugin.py")
    assert run.counts == {"passed": 1, "failed": 1, "unsupported": 1}, run.err
    return run
