"""The command in an empty folder, and interpreters with real libraries in the build folder."""

import os
import subprocess
from pathlib import Path

import pytest
from command import Tensorvet

MAKE_ENV = Path(__file__).parents[2] / "scripts" / "make-env"


def make_env(name, *libraries):
    """The script takes a lock, so several pytest processes can ask at once."""
    folder = Path(os.environ["TENSORVET"]).resolve().parents[1] / "envs" / name
    made = subprocess.run(
        [MAKE_ENV, folder, *libraries], stdout=subprocess.PIPE, text=True, check=True
    )
    return Path(made.stdout.strip())


@pytest.fixture(scope="session")
def old_python():
    """Releases that have the faults of onnxruntime#27450 and tvm-ffi#607."""
    return make_env("old", "onnxruntime==1.24.2", "tvm-ffi==0.1.11", "onnx")


@pytest.fixture(scope="session")
def fixed_python():
    """Releases in which those are fixed."""
    return make_env("fixed", "onnxruntime==1.26.0", "tvm-ffi==0.1.12", "onnx")


@pytest.fixture
def tensorvet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "TENSORVET_COMMAND", "TENSORVET_NO_FORK", "TENSORVET_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    return Tensorvet()
