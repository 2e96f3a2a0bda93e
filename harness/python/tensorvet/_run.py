"""Runs the command."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Union

from tensorvet._results import FindingsError, NoDeviceError, Result, SetupError, to_result

StrPath = Union[str, "os.PathLike[str]"]
#: What --impl takes, or a module with a plug-in's functions, or one such function.
Implementation = Union[StrPath, ModuleType, Callable[..., Any]]

_HERE = Path(__file__).parent


def command() -> Path:
    """The native `tensorvet` program. Its installation holds the headers and the CMake package."""
    return _HERE / "prefix" / "bin" / "tensorvet"


def _by_name(module: ModuleType) -> list[str]:
    file = Path(module.__file__ or "").absolute()
    name = file.stem if module.__name__ == "__main__" else module.__name__
    root = file.parents[name.count(".") + (file.stem == "__init__")]
    return [f"--impl={_HERE / '_by_name.py'}", f"--option=path={root}", f"--option=module={name}"]


def _select(impl: Implementation, op: str | None) -> list[str]:
    only = [f"--op={op}"] if op else []
    if isinstance(impl, (str, os.PathLike)):
        return [f"--impl={os.fspath(impl)}", *only]
    module = impl if isinstance(impl, ModuleType) else sys.modules[impl.__module__]
    name = getattr(impl, "__qualname__", "")
    if "<" in name or not getattr(module, "__file__", None) or (impl is not module and not name):
        raise SetupError(f"a worker cannot import {impl!r}: define it at the top level of a file")
    if impl is module:
        return [*_by_name(module), *only]
    op = op or impl.__name__
    return [*_by_name(module), f"--option=op={op}", f"--option=function={name}", f"--op={op}"]


def _run(
    verb: str,
    selection: list[str],
    options: Mapping[str, object] | None,
    rest: Sequence[StrPath],
    **flags: object,
) -> Result:
    __tracebackhide__ = True  # pytest shows the caller's line instead.
    flags["python"] = flags["python"] or sys.executable
    line = [str(command()), verb, "--json=-", *selection]
    line += [f"--option={key}={value}" for key, value in (options or {}).items()]
    line += [f"--{name}={value}" for name, value in flags.items() if value is not None]
    done = subprocess.run([*line, *rest], capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode == 77:
        raise NoDeviceError(done.stderr.strip())
    if done.returncode not in (0, 1):
        raise SetupError(done.stderr.strip())
    result = to_result(json.loads(done.stdout)["implementations"][0], done.stderr)
    if done.returncode == 1:
        raise FindingsError(result)
    return result


def check(
    impl: Implementation,
    *paths: StrPath,
    op: str | None = None,
    options: Mapping[str, object] | None = None,
    known: StrPath | None = None,
    like: str | None = None,
    python: StrPath | None = None,
    args: Sequence[str] = (),
) -> Result:
    """Runs the built-in suite, or these case files. `args` are further flags of the command."""
    __tracebackhide__ = True
    rest = [*args, *map(os.path.abspath, paths)]
    return _run("check", _select(impl, op), options, rest, known=known, like=like, python=python)


def replay(
    impl: Implementation,
    *paths: StrPath,
    op: str | None = None,
    options: Mapping[str, object] | None = None,
    known: StrPath | None = None,
    like: str | None = None,
    python: StrPath | None = None,
    args: Sequence[str] = (),
) -> Result:
    """Runs saved findings and libFuzzer inputs."""
    __tracebackhide__ = True
    rest = [*args, *map(os.path.abspath, paths)]
    return _run("replay", _select(impl, op), options, rest, known=known, like=like, python=python)


def fuzz(
    impl: Implementation,
    *,
    op: str | None = None,
    cases: int | None = None,
    seconds: float | None = None,
    seed: int | None = 1,
    out: StrPath | None = None,
    options: Mapping[str, object] | None = None,
    known: StrPath | None = None,
    like: str | None = None,
    python: StrPath | None = None,
    args: Sequence[str] = (),
) -> Result:
    """Runs 10,000 cases, unless `cases` or `seconds` is given. A seed of None is random."""
    __tracebackhide__ = True
    plan = {"cases": 10_000 if cases is None and seconds is None else cases, "time": seconds}
    flags = {"seed": seed, "out": out, "known": known, "like": like, "python": python}
    return _run("fuzz", _select(impl, op), options, args, **plan, **flags)
