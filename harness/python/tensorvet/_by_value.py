"""The plug-in that stands for a callable which no worker could import, such as a closure."""

from __future__ import annotations

import pickle
import sys


def configure(file: str) -> None:
    with open(file, "rb") as stream:
        sys.path[:0] = pickle.load(stream)
        globals().update(pickle.load(stream))
