"""Element types: exact rounding to them, and how their values are written in JSON."""

from __future__ import annotations

import functools
import math
from fractions import Fraction
from typing import Union

Value = Union[bool, int, float, complex]

# Bits of precision, and the exponent of the smallest normal number.
FLOATS = {
    "float16": (11, -14),
    "bfloat16": (8, -126),
    "float32": (24, -126),
    "float64": (53, -1022),
}
COMPLEX = {"complex64": "float32", "complex128": "float64"}
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
ALL = ["bool", *INTEGERS, *FLOATS, *COMPLEX]


def size(dtype: str) -> int:
    return 1 if dtype == "bool" else int("".join(filter(str.isdigit, dtype))) // 8


def limits(dtype: str) -> tuple[int, int]:
    count = 1 << (8 * size(dtype))
    return (0, count - 1) if dtype.startswith("u") else (-count // 2, count // 2 - 1)


def largest(dtype: str) -> float:
    bits, lowest = FLOATS[dtype]
    return math.ldexp(2 - math.ldexp(1, 1 - bits), 1 - lowest)


@functools.cache
def cast(exact: Fraction, dtype: str) -> Value:
    """Converts to a real dtype: floats round to even, and integers truncate toward zero."""
    if dtype == "bool":
        return exact != 0
    if dtype in INTEGERS:
        low, high = limits(dtype)
        if not low <= math.trunc(exact) <= high:
            raise ValueError(f"{float(exact)} is outside {dtype}, so no value can be expected")
        return math.trunc(exact)
    bits, lowest = FLOATS[dtype]
    exponent = max(math.frexp(exact)[1] - 1, lowest)
    spacing = Fraction(2) ** (exponent - bits + 1)
    return float(round(exact / spacing) * spacing)


def stored(value: Value, dtype: str) -> Value:
    """Returns what an element of `dtype` holds after `value` is assigned to it."""
    if isinstance(value, int) and dtype in FLOATS and abs(value) <= 256:
        return float(value)  # Most pixels are such, and every float type holds them.
    if dtype in COMPLEX:
        part = COMPLEX[dtype]
        return complex(stored(value.real, part).real, stored(value.imag, part).real)
    if dtype in FLOATS and (value == 0 or not math.isfinite(value.real)):
        return float(value.real)
    return cast(Fraction(value.real), dtype)


def literal(value: Value, dtype: str) -> object:
    """Returns a short JSON value that reads back as exactly `value`."""
    if dtype in COMPLEX:
        return [literal(part, COMPLEX[dtype]) for part in (value.real, value.imag)]
    if dtype not in FLOATS:
        return value
    number = float(value.real)
    if not math.isfinite(number):
        return str(number)
    if number.is_integer() and abs(number) < 1e10 and str(number) != "-0.0":
        return int(number)
    if dtype != "float32" or float(f"{number:.10g}") == number:
        return number
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next(short for short in candidates if stored(short, dtype) == number)
