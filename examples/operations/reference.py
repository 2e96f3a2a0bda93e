from typing import Any

import numpy as np


def softmax(x: Any, scale: float) -> Any:
    e = np.exp(scale * (x - x.max(axis=1, keepdims=True)))
    return e / e.sum(axis=1, keepdims=True)
