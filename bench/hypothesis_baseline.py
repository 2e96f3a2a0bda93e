"""The test that maintainers write today: ONNX Runtime against PyTorch, on small float32 cases.

Prints the cases that it runs in a second.
"""

from __future__ import annotations

import functools
import time
from typing import Any

import numpy as np
import onnxruntime
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from workloads import onnx_model

EXAMPLES = 400
MODES = {"linear": "bilinear", "nearest": "nearest", "cubic": "bicubic"}


@functools.cache
def session_for(mode: str, padding: str, align: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnx_model(4, mode=mode, padding_mode=padding, align_corners=int(align))
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def main() -> None:
    torch.set_num_threads(1)
    agreed: list[bool] = []

    def compare(data: Any) -> None:
        n, c, h, w, rows, columns = (data.draw(st.integers(1, top)) for top in (2, 3, 6, 6, 4, 4))
        x = data.draw(arrays(np.float32, (n, c, h, w), elements=st.floats(-100, 100, width=32)))
        grid = data.draw(
            arrays(np.float32, (n, rows, columns, 2), elements=st.floats(-2, 2, width=32))
        )
        mode = data.draw(st.sampled_from(list(MODES)))
        padding = data.draw(st.sampled_from(["zeros", "border", "reflection"]))
        align = data.draw(st.booleans())
        (actual,) = session_for(mode, padding, align).run(None, {"x": x, "grid": grid})
        inputs = torch.from_numpy(x), torch.from_numpy(grid)
        expected = torch.nn.functional.grid_sample(*inputs, MODES[mode], padding, align)
        # Not an assertion: the two differ at some ties, and shrinking those would be timed too.
        agreed.append(bool(np.allclose(actual, expected.numpy(), atol=1e-3)))

    quiet = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
    test = settings(quiet, max_examples=EXAMPLES)(given(st.data())(compare))
    start = time.perf_counter()
    test()
    print(len(agreed) / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
