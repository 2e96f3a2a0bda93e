"""From an implementation in this process to the flags that make a worker load it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import operator
import os
import pickle
import site
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Union

from tensorvet._results import FindingsError, SetupError

StrPath = Union[str, "os.PathLike[str]"]
#: What --impl takes, or a module with a plug-in's functions, or any callable that is one of them.
Implementation = Union[StrPath, ModuleType, Callable[..., Any]]

_HERE = Path(__file__).parent
#: What a callable takes over from the module that defines it.
_DECLARATIONS = ("NAME", "VERSION", "DEVICE", "SUPPORTS", "REJECTIONS")


def _by_name(module: ModuleType) -> list[str]:
    file = Path(module.__file__ or "").absolute()
    name = file.stem if module.__name__ == "__main__" else module.__name__
    root = file.parents[name.count(".") + (file.stem == "__init__")]
    return [f"--impl={_HERE / '_by_name.py'}", f"--option=path={root}", f"--option=module={name}"]


def _is_importable(function: Callable[..., Any], module: ModuleType) -> bool:
    try:
        found = operator.attrgetter(function.__qualname__)(module)
    except AttributeError:
        return False
    return bool(found == function and getattr(module, "__file__", None))


def _own_folders() -> list[str]:
    """Those of sys.path that the worker's interpreter does not have an equivalent of."""
    installed = (sys.prefix, sys.base_prefix)
    packages = (*site.getsitepackages(), site.getusersitepackages())
    libraries = (*(os.path.join(prefix, "lib", "") for prefix in installed), *packages)
    return [folder for folder in map(os.path.abspath, sys.path) if not folder.startswith(libraries)]


def _pickled(names: Mapping[str, object], impl: object) -> bytes:
    try:
        cloudpickle = importlib.import_module("cloudpickle")
    except ImportError:
        raise SetupError(f"sending {impl!r} to a worker needs the package cloudpickle") from None
    try:
        return pickle.dumps(_own_folders()) + bytes(cloudpickle.dumps(dict(names)))
    except Exception as error:  # Any object's __reduce__ may raise anything.
        raise SetupError(
            f"cannot send {impl!r} to a worker: {error}. Make that object inside the function."
        ) from error


@contextlib.contextmanager
def selected(
    impl: Implementation, op: str | None, has_options: bool, declared: Mapping[str, object] | None
) -> Iterator[list[str]]:
    """`declared` overrides names such as SUPPORTS. With None, a function has none of its module's.

    The flags are valid inside the block.
    """
    only = [f"--op={op}"] if op else []
    if isinstance(impl, (str, os.PathLike, ModuleType)):
        if declared:
            raise SetupError(f"{impl!r} is no function, so it must define {min(declared)} itself")
        if not isinstance(impl, ModuleType):
            yield [f"--impl={os.fspath(impl)}", *only]
        elif getattr(impl, "__file__", None):
            yield [*_by_name(impl), *only]
        else:
            raise SetupError(f"a worker cannot import {impl!r}, which has no file")
        return
    if not callable(impl):
        raise SetupError(f"{impl!r} is not a path, a name, a module or a callable")

    inner = impl
    while isinstance(inner, functools.partial):
        inner = inner.func
    name = getattr(inner, "__name__", type(inner).__name__)
    if not op and not name.isidentifier():
        raise SetupError(f"{impl!r} has no name to tell its operation by, so give op=")
    op = op or name
    module = sys.modules.get(getattr(inner, "__module__", ""))
    if module and not declared and _is_importable(impl, module):
        function = f"--option=function={impl.__qualname__}"
        alone = ["--option=alone=yes"] if declared is None else []
        yield [*_by_name(module), f"--option=op={op}", function, *alone, f"--op={op}"]
        return
    if has_options:
        raise SetupError(f"{impl!r} is sent to the worker as it is, so bind the options to it")
    names = {key: getattr(module, key) for key in _DECLARATIONS if hasattr(module, key)}
    names = {} if declared is None else {**names, **declared}
    pickled = _pickled({"NAME": name, **names, op: impl}, impl)
    with tempfile.NamedTemporaryFile(prefix="tensorvet-", suffix=".pickle", delete=False) as file:
        file.write(pickled)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(os.unlink, file.name)
        try:
            yield [f"--impl={_HERE / '_by_value.py'}", f"--option=file={file.name}", f"--op={op}"]
        except FindingsError:
            cleanup.pop_all()  # The findings' replay commands name the file.
            raise
