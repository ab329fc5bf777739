# RUN: %python %s %S/Inputs/buffers.mlir cpu vulkan
"""linalg on memrefs, and affine and scf.parallel nests, against NumPy."""

import sys

import numpy as np
import tk
from callbacks import refusal
from numpy.testing import assert_array_equal
from tk import numbers, poison


def test_adds_onto(kernel):
    a, b = (numbers(2, *shape, dtype=np.int8, low=-100, high=100) for shape in [(5, 7), (7, 9)])
    c = numbers(2, 5, 9, dtype=np.int32)
    expected = c + a.astype(np.int32) @ b
    kernel(a, b, c)
    assert_array_equal(c, expected)
    with refusal("(C): expected extent 0 to be A.0 = 2"):
        kernel(a, b, c[:1])


def test_swap(kernel):
    x, y = numbers(9), numbers(9) + 20
    kernel(x, y)
    assert_array_equal([x, y], [numbers(9) + 20, numbers(9)])


def test_spread(kernel):
    x, k, y = numbers(9), numbers(3), numbers(11)
    kernel(x, k, y)
    assert_array_equal(y, numbers(11) + np.convolve(x, k))
    with refusal("past the end of Y"):
        kernel(x, k, y[1:])


def test_global(kernel):
    y = poison(5, 3)
    kernel(y)
    assert_array_equal(y, [[1, 10, 100]] * 5)


def test_gemm(kernel):
    a, b, c = numbers(7, 5), numbers(5, 19), numbers(7, 19)
    kernel(2.0, 3.0, a, b, c)
    assert_array_equal(c, 2 * a @ b + 3 * numbers(7, 19))


def test_jacobi(kernel):
    for n in (1, 2, 20):
        a, b, expected = numbers(n), poison(n), numbers(n)
        kernel(a, b, 3)
        for _ in range(3):
            expected[1:-1] = expected[:-2] + expected[2:]
        assert_array_equal(a, expected)
        assert b[0] == b[-1] == 99


def test_running_sums(kernel):
    x = numbers(6, 9)
    kernel(x)
    assert_array_equal(x, numbers(6, 9).cumsum(axis=1))


def test_exchange(kernel):
    x, y, is_touched = numbers(9), poison(9), np.arange(9) % 3 == 1
    kernel(x, y)
    assert_array_equal(x, np.where(is_touched, 99, numbers(9)))
    assert_array_equal(y, np.where(is_touched, numbers(9), 99))


def test_delay(kernel):
    x, y, s = numbers(9), poison(9), poison()
    kernel(x, y, s)
    assert_array_equal([*y, s], [99, *x])


def test_triangle(kernel):
    lower, y = numbers(7, 7), poison(7)
    kernel(lower, y)
    assert_array_equal(y, np.tril(lower).sum(axis=1))


def test_odd_rows(kernel):
    for rows in (0, 1, 8):
        x, y, total = numbers(rows, 21), poison(rows), poison()
        kernel(x, y, total)
        assert_array_equal(y, np.where(np.arange(rows) % 2, -1 - x.sum(axis=1), 99))
        assert total == 1 + x.sum()


def test_scatter(kernel):
    x, y = numbers(9), poison(9)
    kernel(x, np.arange(9, dtype=np.int32)[::-1].copy(), y)
    assert_array_equal(y, x[::-1])


def test_prefix(kernel):
    a = poison(4)
    kernel(a)
    assert_array_equal(a, [1, 1, 1, 99])


def test_idle(kernel):
    for length in (0, 3):
        x, a = poison(length), poison(1, 2)
        kernel(x, a)
        assert_array_equal(x, [99, 99, 102][:length])
        assert_array_equal(a, poison(1, 2))


def test_repeat_store(kernel):
    y = poison(dtype=np.int32)
    kernel(np.int32([5, 6]), y)
    assert y == 5


for device in sys.argv[2:]:
    tk.run_tests(sys.argv[1], globals(), lambda text, on=device: tk.Module(text, on))
