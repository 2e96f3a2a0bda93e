"""The plug-in that stands for a function or module, which it imports by name in the worker."""

from __future__ import annotations

import importlib
import operator
import sys


def configure(
    path: str, module: str, op: str = "", function: str = "", alone: str = "", **options: str
) -> None:
    sys.path.insert(0, path)
    loaded = importlib.import_module(module)
    if hasattr(loaded, "configure") and (options or not function):
        loaded.configure(**options)
    elif options:
        raise TypeError(f"{module} has no configure(), but got the option {next(iter(options))}")
    offered = {"NAME": function or module}
    if not alone:
        offered.update((name, value) for name, value in vars(loaded).items() if name[0] != "_")
    if function:
        offered[op] = operator.attrgetter(function)(loaded)
    globals().update(offered)
