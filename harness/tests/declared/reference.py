"""The operations of ops.json in NumPy."""

import math

import numpy as np


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(x, weight, bias, eps):
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + eps) * weight + bias


def row_sum(x, squares):
    return (x * x if squares else x).sum(axis=1)


def row_max(x):
    return x.max(axis=1), x.argmax(axis=1)


def matmul(a, b):
    return a @ b


def conv1d(x, w, stride, pad):
    padded = np.pad(x, ((0, 0), (0, 0), (pad, pad)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2], axis=2)[:, :, ::stride]
    return np.einsum("bcot,fct->bfo", windows, w)


def embed(table, index, scales):
    return table[index] * np.repeat(scales, table.shape[1] // 2)


def scatter_add(table, index, updates):
    np.add.at(table, index, updates)


def attention(q, k, v, causal):
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(q.shape[2])
    if causal:
        scores = np.where(np.tri(q.shape[1], k.shape[1], dtype=bool), scores, -np.inf)
    return softmax(scores) @ v


def gated_gelu(x):
    gate, up = np.split(np.asarray(x), 2, axis=1)
    return 0.5 * gate * (1 + np.tanh(math.sqrt(2 / math.pi) * (gate + 0.044715 * gate**3))) * up
