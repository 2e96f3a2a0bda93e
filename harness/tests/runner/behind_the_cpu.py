"""It takes tensors on the CPU and uses the mock device, as ONNX Runtime's CUDA provider would."""

import ctypes

DEVICE = "cpu"


def configure(declare="cpu"):
    global DEVICE
    DEVICE = declare


def from_dlpack(tensor):
    return tensor.numpy().copy()


def grid_sample(x, grid, **attributes):
    driver = ctypes.CDLL("libcuda.so.1")
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
    driver.mock_fail_later(700)
    raise RuntimeError("CUDA failure 700")
