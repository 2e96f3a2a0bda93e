"""A Hypothesis test of the example's softmax against its NumPy reference, on small cases.

Takes the kernel's library, and prints the cases that it runs in a second.
"""

from __future__ import annotations

import ctypes
import runpy
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

EXAMPLES = 1000
REFERENCE = Path(__file__).resolve().parents[1] / "examples" / "operations" / "reference.py"


def main() -> None:
    kernel = ctypes.CDLL(sys.argv[1]).run
    kernel.argtypes = [*[ctypes.c_void_p] * 2, *[ctypes.c_long] * 2, ctypes.c_float]
    reference = runpy.run_path(str(REFERENCE))["softmax"]
    shapes: list[tuple[int, ...]] = []

    def compare(x: Any, scale: float) -> None:
        y = np.empty_like(x)
        kernel(x.ctypes.data, y.ctypes.data, *x.shape, scale)
        assert np.allclose(y, reference(x.astype(np.float64), scale), atol=1e-5)
        shapes.append(x.shape)

    matrices = array_shapes(min_dims=2, max_dims=2, max_side=8)
    inputs = arrays(np.float32, matrices, elements=st.floats(-100, 100, width=32))
    quiet = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
    test = settings(quiet, max_examples=EXAMPLES)(
        given(inputs, st.sampled_from([1.0, 0.125]))(compare)
    )
    start = time.perf_counter()
    test()
    print(len(shapes) / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
