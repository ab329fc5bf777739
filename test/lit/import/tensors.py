# RUN: %python %s %S/Inputs/tensors.mlir cpu vulkan
"""linalg on tensors, against NumPy."""

import sys

import numpy as np
import tk
from callbacks import refusal
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from tk import numbers, poison


def test_linear(kernel):
    for rows in (0, 1, 37):
        x, y = numbers(rows, 3), poison(rows, 2)
        kernel(x, y)
        assert_array_equal(y, np.maximum(x @ np.arange(1, 7).reshape(2, 3).T + [0.5, -20], 0))
    with refusal("(result): expected extent 0 to be x.0 = 37"):
        kernel(x, y[1:])


def test_gemm(kernel):
    a, b, c = numbers(7, 5), numbers(5, 19), numbers(7, 19)
    results = [poison(7, 19) for _ in range(3)]
    kernel(a, b, c, *results)
    assert_array_equal(c, numbers(7, 19))
    assert_array_equal(results, [a @ b + c, c, a @ b + c])
    with refusal("(b): expected extent 0 to be a.1 = 5"):
        kernel(a, numbers(6, 19), c, *results)


def test_torch_max(kernel):
    x, values, places = numbers(3, 70), poison(3, 1), poison(3, 1, dtype=np.int64)
    x[2, 5], x[2, 4], x[2, 60] = np.nan, 20, 30
    kernel(x, values, places)
    assert_array_equal(values[:, 0], x.max(axis=1))
    assert_array_equal(places[:, 0], [*x[:2].argmax(axis=1), 4])


def test_jax_argmax(kernel):
    x, places = numbers(5, 70), poison(5, dtype=np.int32)
    x[1, [13, 40]], x[2] = np.nan, -np.inf
    kernel(x, places)
    assert_array_equal(places, x.argmax(axis=1))


def test_statistics(kernel):
    x, start, results = numbers(6, 45, high=3), numbers(6), [poison(6) for _ in range(3)]
    kernel(x, start, *results)
    most = np.maximum(start, x.max(axis=1))
    assert_array_equal(results, [start + (x * x).sum(axis=1), start - x.sum(axis=1), most])


def test_horner(kernel):
    x, y = numbers(12, dtype=np.int32), poison(dtype=np.int32)
    kernel(x, y)
    assert y == np.polyval([1, *x], 3)


def test_softmax(kernel):
    x, y = numbers(2, 21, 3) * 20, poison(2, 21, 3)
    kernel(x, y)
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    assert_allclose(y, powers / powers.sum(axis=1, keepdims=True), 1e-5, 1e-30)


def test_conv_pool(kernel):
    x, k, y = numbers(1, 2, 11, 8), numbers(3, 2, 3, 3), poison(1, 3, 3, 2)
    kernel(x, k, y)
    windows = sliding_window_view(np.pad(x[0], [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
    full = np.einsum("chwrs,fcrs->fhw", windows[:, ::2, ::2], k)
    assert_array_equal(y[0], full.reshape(3, 3, 2, 2, 2).max(axis=(2, 4)))
    with refusal("(result): expected extent 3 to be"):
        kernel(x, k, poison(1, 3, 3, 1))


def test_rearrange(kernel):
    x, y, flat, split = numbers(7, 6), numbers(7, 2), poison(35), poison(7, 2, 2)
    kernel(x, y, flat, split)
    assert_array_equal(flat, np.hstack([x[:, 1::2], y]).ravel())
    assert_array_equal(split, 2 * x[:, 1:5].reshape(7, 2, 2))
    with refusal("(y): expected extent 0 to be x.0 = 7"):
        kernel(x, y[1:], flat, split)


def test_update(kernel):
    x, patch, y, same = numbers(9), numbers(3), poison(9), poison(4)
    kernel(x, patch, 5, 4, 0.5, y, same)
    assert_array_equal(x, numbers(9))
    assert_array_equal(y, [0.5, *x[1:5], *patch, x[8]])
    assert_array_equal(same, [0.5] * 4)
    with refusal("past the end"):
        kernel(x, patch, 7, 4, 0.5, y, same)
    with refusal("expected extent 0 to be count = 3"):
        kernel(x, patch, 5, 3, 0.5, y, same)


def test_lookup(kernel):
    ids = numbers(40, dtype=np.int32, low=0, high=3)
    values, flags = poison(40, dtype=np.float16), np.zeros(40, bool)
    kernel(ids, values, flags)
    assert_array_equal(values, np.array([1.5, -2, 0.25])[ids])
    assert_array_equal(flags, ids != 1)


def test_power(kernel):
    a, x, y = numbers(4, 4), numbers(4), poison(4)
    for steps in (0, 3):
        kernel(a, x, steps, y)
        assert_array_equal(y, np.linalg.matrix_power(a, steps) @ x)


def test_choose(kernel):
    x, y = numbers(9), poison(9)
    for negates in (0, 1):
        kernel(x, negates, y)
        assert_array_equal(y, -x if negates else x)


def test_tiled(kernel):
    x, y = numbers(8, 4), poison(8, 4)
    kernel(x, y)
    assert_array_equal(y, numbers(8, 4) ** 2)


def test_packing(kernel):
    x, packed, back = numbers(5, 6), poison(2, 2, 4, 3), poison(5, 6)
    kernel(x, packed, back)
    padded = np.pad(x, [(0, 1), (0, 2)], constant_values=-1)
    assert_array_equal(packed, padded.reshape(2, 3, 2, 4).transpose(2, 0, 3, 1))
    assert_array_equal(back, -x)


def test_insert_in_branch(kernel):
    a, s, y = np.int32([3] * 4), np.int32([7] * 2), poison(4, dtype=np.int32)
    for inserts, expected in (1, [7, 7, 6, 6]), (0, [9] * 4):
        kernel(a, s, inserts, y)
        assert_array_equal(y, expected)


def test_unwritten(kernel):
    for chooses in (1, 0):
        results = [poison(n) for n in (5, 5, 2, 2)]
        kernel(np.float32([1, 2]), chooses, *results)
        expected = [[0] * 5, [1, 2, 0, 1, 2], [1, 2], [chooses, 2 * chooses]]
        assert [result.tolist() for result in results] == expected


def test_fold_prefix(kernel):
    y = poison(2, 3)
    kernel(numbers(9), y)
    assert_array_equal(y.ravel(), numbers(9)[:6])


def test_idle_transpose(kernel):
    y = poison(3, 2)
    kernel(numbers(3, 2), 2, 3, y)
    assert_array_equal(y, numbers(3, 2))


def test_no_columns(kernel):
    kernel(poison(3, 0), poison(6, 0), poison(3, 0))
    with refusal("(result0): expected extent 0 to be 2*x.0 = 6"):
        kernel(poison(3, 0), poison(5, 0), poison(3, 0))


def test_drop_last(kernel):
    x, row, y = numbers(2, 3, 2), poison(1, 3), poison(2, 3, 2)
    kernel(x, row, y)
    assert_array_equal(row, x[1:, :, 1])
    x[0, :, 0] = row
    assert_array_equal(y, x)


def test_inner_choice(kernel):
    x, y, z = numbers(3), numbers(3) + 20, poison(3)
    for flags, expected in ([0, 0], x), ([1, 0], -2 * y), ([1, 1], 2 * x):
        kernel(x, y, np.array(flags, bool), z)
        assert_array_equal(z, expected)
    with refusal("the extents of a tensor that this region gives may not depend on data inside it"):
        kernel(x, y[1:], np.array([True, False]), z)


for device in sys.argv[2:]:
    tk.run_tests(sys.argv[1], globals(), lambda text, on=device: tk.Module(text, on))
