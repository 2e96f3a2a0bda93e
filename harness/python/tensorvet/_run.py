"""Runs the command."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from tensorvet._results import FindingsError, NoDeviceError, Result, SetupError, to_result
from tensorvet._select import Implementation, StrPath, selected

if TYPE_CHECKING:
    from typing_extensions import Unpack

_HERE = Path(__file__).parent


class Keywords(TypedDict, total=False):
    """What check(), replay() and fuzz() all take. Most are the command's flags of the same name."""

    op: str | None
    options: Mapping[str, object] | None
    known: StrPath | None
    baseline: Implementation | None
    #: A file of declarations, or one declaration.
    define: StrPath | Mapping[str, object] | None
    reference: Implementation | None
    like: str | None
    precision: str | None
    python: StrPath | None
    #: For a function, what SUPPORTS and REJECTIONS are in a plug-in's file.
    supports: Mapping[str, Mapping[str, object]] | None
    rejections: Sequence[type[Exception]] | None
    #: Further flags of the command.
    args: Sequence[str]


def command() -> Path:
    """The native `tensorvet` program. Its installation holds the headers and the CMake package."""
    return _HERE / "prefix" / "bin" / "tensorvet"


def _joined(selections: Mapping[str, list[str]]) -> list[str]:
    """Several may load through one helper, so each gets its options under its own spelling."""
    if len(selections) == 1:
        return selections["impl"]
    flags: list[str] = []
    specs: list[str] = []
    for role, (first, *rest) in selections.items():
        spec = first.removeprefix("--impl=")
        while spec in specs and any(flag.startswith("--option=") for flag in rest):
            spec = os.path.join(os.path.dirname(spec), ".", os.path.basename(spec))
        specs.append(spec)
        flags.append(f"--{role}={spec}")
        flags += [flag.replace("--option=", f"--option={spec}:", 1) for flag in rest]
    return list(dict.fromkeys(flags))


@contextlib.contextmanager
def _file_of(define: StrPath | Mapping[str, object]) -> Iterator[str]:
    if not isinstance(define, Mapping):
        yield os.path.abspath(define)
        return
    with tempfile.TemporaryDirectory(prefix="tensorvet-") as folder:
        path = Path(folder, "define.json")
        whole = define if "operations" in define else {"format": 1, "operations": [dict(define)]}
        path.write_text(json.dumps(dict(whole)), encoding="utf-8")
        yield str(path)


def _sole_operation(definition: str) -> str | None:
    """The name of the operation that a file declares, if it declares only one."""
    line = [str(command()), "list", "operations", f"--define={definition}", "--json=-"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise SetupError(done.stderr.strip())
    first, *others = json.loads(done.stdout)["operations"]
    return None if others else str(first["name"])


def _run(
    verb: str, impl: Implementation, paths: Sequence[StrPath], given: Keywords, **flags: object
) -> Result:
    __tracebackhide__ = True  # pytest shows the caller's line instead.
    for name in given.keys() - Keywords.__annotations__.keys():
        raise TypeError(f"{verb}() got an unexpected keyword argument {name!r}")
    op, options, baseline = given.get("op"), given.get("options"), given.get("baseline")
    flags.update({name: given.get(name) for name in ("known", "like", "precision")})
    flags["python"] = given.get("python") or sys.executable
    declared = {name.upper(): given.get(name) for name in ("supports", "rejections")}
    declared = {name: value for name, value in declared.items() if value is not None}
    rest = [*given.get("args", ()), *map(os.path.abspath, paths)]
    with contextlib.ExitStack() as stack:
        if (define := given.get("define")) is not None:
            flags["define"] = definition = stack.enter_context(_file_of(define))
            op = op or (_sole_operation(definition) if callable(impl) else None)
        selections = {"impl": stack.enter_context(selected(impl, op, bool(options), declared))}
        # Any other function stands for the same operation, whatever its name.
        for flag in selections["impl"]:
            op = flag.removeprefix("--op=") if flag.startswith("--op=") else op
        if baseline is not None:
            own = declared if callable(baseline) else {}
            selections["baseline"] = stack.enter_context(selected(baseline, op, bool(options), own))
        if (reference := given.get("reference")) is not None:
            if callable(reference) and define is not None:
                op = op or _sole_operation(definition)
            selections["reference"] = stack.enter_context(selected(reference, op, False, None))
        selection = _joined(selections)
        line = [str(command()), verb, "--json=-", *selection]
        line += [f"--option={key}={value}" for key, value in (options or {}).items()]
        line += [f"--{name}={value}" for name, value in flags.items() if value is not None]
        done = subprocess.run(
            [*line, *rest], capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode == 77:
            raise NoDeviceError(done.stderr.strip())
        if done.returncode not in (0, 1):
            raise SetupError(done.stderr.strip())
        result = to_result(json.loads(done.stdout)["implementations"][0], done.stderr)
        if done.returncode == 1:
            raise FindingsError(result)
    return result


def check(impl: Implementation, *paths: StrPath, **keywords: Unpack[Keywords]) -> Result:
    """Runs the built-in suite, or these case files."""
    __tracebackhide__ = True
    return _run("check", impl, paths, keywords)


def replay(impl: Implementation, *paths: StrPath, **keywords: Unpack[Keywords]) -> Result:
    """Runs saved findings and libFuzzer inputs."""
    __tracebackhide__ = True
    return _run("replay", impl, paths, keywords)


def fuzz(
    impl: Implementation,
    *,
    cases: int | None = None,
    seconds: float | None = None,
    seed: int | None = 1,
    out: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> Result:
    """Runs 10,000 cases, unless `cases` or `seconds` is given. A seed of None is random."""
    __tracebackhide__ = True
    cases = 10_000 if cases is None and seconds is None else cases
    return _run("fuzz", impl, (), keywords, seed=seed, out=out, cases=cases, time=seconds)
