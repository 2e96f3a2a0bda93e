"""PyTorch's own kernels for the operations of ops.json."""

import torch
from torch import from_dlpack
from torch.nn import functional

torch.set_num_threads(1)


def softmax(x):
    return torch.softmax(from_dlpack(x), 1)


def layer_norm(x, weight, bias, eps):
    return functional.layer_norm(
        from_dlpack(x), x.shape[1:], from_dlpack(weight), from_dlpack(bias), eps
    )


def row_sum(x, squares):
    x = from_dlpack(x)
    return (x.float() ** 2).sum(1).to(x.dtype) if squares else x.sum(1)


def row_max(x):
    return tuple(torch.max(from_dlpack(x), 1))


def matmul(a, b):
    return from_dlpack(a) @ from_dlpack(b)


def conv1d(x, w, stride, pad):
    return functional.conv1d(from_dlpack(x), from_dlpack(w), None, stride, pad)


def embed(table, index, scales):
    rows = functional.embedding(from_dlpack(index), from_dlpack(table))
    return rows * torch.tensor(scales, dtype=rows.dtype).repeat_interleave(table.shape[1] // 2)


def scatter_add(table, index, updates):
    return from_dlpack(table).index_add_(0, from_dlpack(index), from_dlpack(updates))


def attention(q, k, v, causal):
    heads = (from_dlpack(tensor)[None] for tensor in (q, k, v))
    return functional.scaled_dot_product_attention(*heads, is_causal=causal)[0]


def gated_gelu(x):
    gate, up = from_dlpack(x).tensor_split(2, 1)
    return functional.gelu(gate, approximate="tanh") * up


# PyTorch has no negative strides.
SUPPORTS = {
    function.__name__: {"reversed": "no"}
    for function in list(globals().values())
    if getattr(function, "__module__", None) == __name__
}
