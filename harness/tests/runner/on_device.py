"""A from_dlpack on the mock device, whose memory the host can reach."""

import ctypes
import math

DEVICE = "cuda"
FAULT = ""
DRIVER = ctypes.CDLL("libcuda.so.1")


def configure(fault=""):
    global FAULT
    FAULT = fault


def from_dlpack(tensor):
    size = 4 * math.prod(tensor.shape)
    assert tensor.__dlpack_device__() == (2, 0)
    if FAULT == "view":
        return tensor
    assert DRIVER.mock_is_on_device(ctypes.c_void_p(tensor.data_ptr), ctypes.c_size_t(size))
    fault = FAULT if len(tensor.shape) == 3 else ""
    if fault == "write-after-input":
        if not DRIVER.mock_is_on_device(
            ctypes.c_void_p(tensor.data_ptr + size), ctypes.c_size_t(1)
        ):
            DRIVER.mock_fail_later(700)
            return tensor
        ctypes.memset(tensor.data_ptr + size, 1, 1)
    return tensor.numpy() if fault == "numpy" else tensor
