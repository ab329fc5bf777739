# RUN: %python %s %root/examples
"""The examples from neural networks against NumPy, with no schedule, on every device."""

import itertools
import sys
from pathlib import Path

import numpy as np
import tk
from numpy.testing import assert_allclose, assert_array_equal, assert_raises_regex
from tk import numbers, poison


def layer_norm(kernel):
    x, scale, shift, y = numbers(7, 333), numbers(333), numbers(333, low=0), poison(7, 333)
    kernel(x, scale, shift, y)
    centred = x - x.mean(axis=1, keepdims=True, dtype=float)
    normal = centred / np.sqrt(x.var(axis=1, keepdims=True, dtype=float) + 1e-5)
    assert_allclose(y, normal * scale + shift, atol=1e-5)


def rms_norm(kernel):
    x, scale = numbers(5, 4099, dtype=np.float16), numbers(4099, dtype=np.float16)
    y = poison(5, 4099, dtype=np.float16)
    kernel(x, scale, y)
    root = np.sqrt((x.astype(float) ** 2).mean(axis=1, keepdims=True) + 1e-5)
    assert_allclose(y, x / root * scale, rtol=6e-4)


def conv2d(kernel):
    x, weights, y = numbers(13, 16, 5), numbers(3, 3, 5, 19), poison(7, 8, 19)
    kernel(x, weights, y)
    padded = np.pad(x, [(1, 1), (1, 1), (0, 0)])
    taps = [padded[r : r + 13 : 2, s : s + 16 : 2] @ weights[r, s] for r, s in np.ndindex(3, 3)]
    assert_array_equal(y, sum(taps))


def argmax(kernel):
    x, value, index = numbers(9, 333), poison(9), poison(9, dtype=np.int32)
    kernel(x, value, index)
    assert_array_equal(value, x.max(axis=1))
    assert_array_equal(index, x.argmax(axis=1))


def embedding(kernel):
    table, tokens, y = numbers(50, 37), numbers(21, dtype=np.int32, low=0, high=50), poison(21, 37)
    kernel(table, tokens, y)
    assert_array_equal(y, table[tokens])


def histogram(kernel):
    x, counts = numbers(100003, dtype=np.uint8, low=0, high=256), poison(256, dtype=np.int32)
    kernel(x, counts)
    assert_array_equal(counts, np.bincount(x))


def gemv_int4(kernel):
    packed, scales = numbers(9, 51, dtype=np.uint8, low=0, high=256), numbers(9, 4)
    x, y = numbers(101), poison(9)
    kernel(packed, scales, x, y)
    codes = np.stack([packed & 15, packed >> 4], axis=2).reshape(9, -1)[:, :101]
    assert_array_equal(y, ((codes - 8.0) * scales.repeat(32, axis=1)[:, :101]) @ x)


def matmul_q4_0(kernel):
    blocks, scales = numbers(13, 3, 18, dtype=np.uint8, low=0, high=256), numbers(13, 3, 1) / 4
    blocks[..., :2] = scales.astype(np.float16).view(np.uint8)
    codes = np.concatenate([blocks[..., 2:] & 15, blocks[..., 2:] >> 4], axis=2)
    weights = ((codes - 8.0) * scales).reshape(13, 96)
    for rows, depth in ((1, 96), (7, 96), (70, 83)):
        x, y = numbers(rows, depth), poison(rows, 13)
        kernel(x, blocks, y)
        assert_array_equal(y, x @ weights[:, :depth].T)


def kv_append(kernel):
    cache, new = numbers(3, 10, 20, dtype=np.float16), numbers(3, 4, 20, dtype=np.float16)
    expected = cache.copy()
    assert_raises_regex(tk.Refused, "would reach past the end", kernel, cache, new, 7)
    assert_array_equal(cache, expected)
    kernel(cache, new, 6)
    expected[:, 6:] = new
    assert_array_equal(cache, expected)


def attention(kernel):
    q, k, v, y = (
        numbers(2, 9, 20),
        numbers(2, 141, 20),
        numbers(2, 141, 20, low=0),
        poison(2, 9, 20),
    )
    kernel(q, k, v, 1 / 32, y)
    weights = np.exp(q.astype(float) @ k.transpose(0, 2, 1) / 32)
    assert_allclose(y, weights / weights.sum(axis=2, keepdims=True) @ v, rtol=1e-5)


def softmax_times(scores, values):
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ values


def flash_attention(kernel):
    q, k, v = (
        numbers(*shape, 64, dtype=np.float16) / 8 for shape in ((4, 19), (1, 71), (1, 71, 1))
    )
    v, y = v[:, :, 0].copy(), poison(4, 19, 64, dtype=np.float16)
    kernel(q, k, v, y)
    scores = q.astype(float) @ k[0].T / 8
    assert_allclose(y, softmax_times(np.where(np.tri(19, 71, 52), scores, -np.inf), v), atol=5e-4)


def paged_decoding(kernel):
    q, k, v = numbers(3, 8, 64) / 8, numbers(12, 2, 16, 64), numbers(12, 2, 16, 64, low=0)
    table, lengths = np.full((3, 11), -1, np.int32), np.int32([150, 0, 3])
    table[0, :10], table[2, 0], y = np.arange(11, 1, -1), 0, poison(3, 8, 64)
    k[2, :, 6:] = v[2, :, 6:] = k[0, :, 3:] = v[0, :, 3:] = np.nan  # past the ends
    kernel(q, k, v, table, lengths, y)
    assert_array_equal(y[1], 0)
    for b, h in np.ndindex(2, 8):
        keys, values = (x[table[2 * b], h // 4].reshape(-1, 64)[: lengths[2 * b]] for x in (k, v))
        expected = softmax_times(keys.astype(float) @ q[2 * b, h] / 8, values)
        assert_allclose(y[2 * b, h], expected, rtol=1e-5)


def top_k_sampling(kernel):
    logits, tokens = numbers(4, 2500, low=-999, high=999) / 64, poison(4, dtype=np.int32)
    logits[3, 7:] = -np.inf  # as a grammar leaves them
    best = np.argsort(-logits, kind="stable")[:, :50]
    sums = np.exp(np.take_along_axis(logits, best, 1) / 2.0).cumsum(1, dtype=float)
    rows, picks = np.arange(4), np.array([0, 17, 49, (sums[3] < 0.9 * sums[3, -1]).sum()])
    ends = np.pad(sums / sums[:, -1:], [(0, 0), (1, 0)])
    kernel(logits, np.float32((ends[rows, picks] + ends[rows, picks + 1]) / 2), 2.0, tokens)
    assert_array_equal(tokens, best[rows, picks])


def selective_scan(kernel):
    x, delta = numbers(2, 13, 21), numbers(2, 13, 21, low=0) / np.float32(8)
    a, skip, y = numbers(21, 16, high=0) / np.float32(4), numbers(21), poison(2, 13, 21)
    b, c = numbers(2, 13, 16), numbers(2, 13, 16, low=-3)
    kernel(x, delta, a, b, c, skip, y)
    h = np.zeros((2, 21, 16))
    for t in range(13):
        step = delta[:, t, :, None].astype(float)
        h = np.exp(step * a) * h + step * x[:, t, :, None] * b[:, t, None]
        assert_allclose(y[:, t], (h * c[:, t, None]).sum(axis=2) + skip * x[:, t], atol=2e-3)


EXAMPLES = (
    layer_norm,
    rms_norm,
    conv2d,
    argmax,
    embedding,
    histogram,
    gemv_int4,
    matmul_q4_0,
    kv_append,
    top_k_sampling,
    attention,
    flash_attention,
    paged_decoding,
    selective_scan,
)

if __name__ == "__main__":
    for example, device in itertools.product(EXAMPLES, sys.argv[2:] or tk.DEVICES):
        print(example.__name__, "on", device, flush=True)
        example(tk.Module(Path(sys.argv[1], f"{example.__name__}.mlir").read_text(), device))
