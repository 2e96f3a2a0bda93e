import numpy as np
import tensorvet
import torch

RMS_NORM = {
    "name": "rms_norm",
    "inputs": [
        {"name": "x", "dtype": ["float32", "bfloat16"], "shape": ["tokens", "hidden"]},
        {"name": "weight", "dtype": "x", "shape": ["hidden"]},
    ],
    "attributes": {"eps": [1e-6]},
    "outputs": [{"name": "y", "dtype": "x", "shape": ["tokens", "hidden"]}],
}
SUPPORTS = {"rms_norm": {"reversed": "no"}}  # PyTorch has no negative strides.


@torch.library.custom_op("example::rms_norm", mutates_args=())
def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(1, keepdim=True) + eps)).to(x.dtype) * weight


def kernel(x, weight, eps):
    return torch.ops.example.rms_norm(torch.from_dlpack(x), torch.from_dlpack(weight), eps)


def reference(x, weight, eps):
    return x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + eps) * weight


def test_rms_norm():
    tensorvet.fuzz(kernel, define=RMS_NORM, reference=reference, cases=5000)
