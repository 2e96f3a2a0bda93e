"""A right from_dlpack, until `--option fault=NAME` makes it misbehave on tensors of rank 3."""

import builtins
import ctypes
import os
import sys
import time

import numpy as np

NAME = "misbehaving in Python"
VERSION = "4.5"
SUPPORTS = {"from_dlpack": {"dtype": ["float32"], "soft rank": "not 3"}}
FAULT = ""


def configure(fault=""):
    global FAULT
    FAULT = fault


def recurse(tensor):
    return recurse(tensor)


def change_input(tensor):
    tensor.numpy()[0, 0, 0] += 1
    return tensor.numpy()


def make_noise(tensor):
    print("{noise}" * 20000)
    os.write(1, b"\xff\x00")
    return tensor.numpy()


FAULTS = {
    "": lambda tensor: tensor.numpy(),
    "noise": make_noise,
    "fortran-order": lambda tensor: np.asfortranarray(tensor.numpy()),
    "big-endian": lambda tensor: tensor.numpy().astype(">f4"),
    "through-dlpack": np.from_dlpack,
    "abort": lambda tensor: os.abort(),
    "sys-exit": lambda tensor: sys.exit(0),
    "os-exit": lambda tensor: os._exit(0),
    "hang": lambda tensor: time.sleep(600),
    "recursion": recurse,
    "read-after": lambda tensor: ctypes.string_at(tensor.data_ptr, tensor.numpy().nbytes + 1),
    "change-input": change_input,
    "wrong-shape": lambda tensor: tensor.numpy().ravel(),
    "wrong-dtype": lambda tensor: tensor.numpy().astype("float64"),
    "none": lambda tensor: None,
    "text": lambda tensor: "an array",
}


def from_dlpack(tensor):
    if len(tensor.shape) != 3:
        return tensor.numpy()
    if FAULT.endswith("Error"):
        raise getattr(builtins, FAULT)("not rank 3")
    return FAULTS[FAULT](tensor)


def grid_sample(x, grid, **attributes):
    error = ValueError("the ranks differ")
    error.error_class = "dtype" if FAULT == "wrong-class" else "rank"
    raise error
