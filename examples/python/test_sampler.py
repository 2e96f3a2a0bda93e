import numpy as np
import tensorvet

SUPPORTS = {"grid_sample": {"dtype": "float32", "rank": 3, "layout": "nchw", "valid": "yes"}}
SUPPORTS["grid_sample"].update(mode="nearest", padding_mode="border", grid_dtype="float32")


def grid_sample(x, grid, align_corners=0, **attributes):
    pixels, g = x.numpy(), grid.numpy()[:, None, :, 0].astype(np.float64)
    n = pixels.shape[2]
    if n == 0:
        raise ValueError("there is nothing to sample")
    position = (g + 1) * (n - 1) / 2 if align_corners else ((g + 1) * n - 1) / 2
    index = np.rint(np.nan_to_num(position)).clip(0, n - 1).astype(np.int64)
    return np.take_along_axis(pixels, index, axis=2)


def test_the_suite():
    tensorvet.check(grid_sample)


def test_generated_cases():
    tensorvet.fuzz(grid_sample, cases=100_000)
