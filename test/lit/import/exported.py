# RUN: %python %s %S/Inputs/exported.mlir cpu vulkan opencl sim-cuda sim-gfx942
# RUN: tk-translate %S/Inputs/exported.mlir --target=metal -o %t.tkm
"""What exporters leave in ordinary models, on every target."""

import sys

import numpy as np
import tk
from callbacks import refusal
from numpy.testing import assert_array_equal
from tk import numbers, poison


def test_assert_float_extent(kernel):
    x, y = numbers(5), poison(5)
    kernel(x, y)
    assert_array_equal(y, x)


def test_branches(kernel):
    for start, expected in (1, 8), (3, 6), (40, 80):
        y = poison(dtype=np.int32)
        kernel(start, y)
        assert y == expected


def test_cache_update(kernel):
    cache, key, y = numbers(2, 8, 4), numbers(2, 1, 4), poison(2, 8, 4)
    expected = cache.copy()
    expected[:, 5] = key[:, 0]
    kernel(cache, np.array([5]), key, y)
    assert_array_equal([cache, y], [numbers(2, 8, 4), expected])
    with refusal("an index of a scatter is out of range (at kernel.mlir:"):
        kernel(cache, np.array([8]), key, cache)
    kernel(cache, np.array([-3]), key, cache)
    assert_array_equal(cache, expected)


def test_complex_product(kernel):
    x, y, z = numbers(4, 8, 2), numbers(4, 8, 2)[::-1].copy(), poison(4, 8, 2)
    kernel(x, y, z)
    assert_array_equal(z.view(np.complex64), x.view(np.complex64) * y.view(np.complex64))


def test_concat_empty(kernel):
    y = poison(4)
    kernel(numbers(4), numbers(0), y)
    assert_array_equal(y, numbers(4))


def test_cumsum(kernel):
    y = poison(1, 4, dtype=np.int64)
    kernel(np.array([[1, 2, 3, 4]]), y)
    assert_array_equal(y, [[1, 3, 6, 10]])


def test_embedding_assert(kernel):
    table, y = numbers(4, 8), poison(2, 8)
    for bad in 4, 1 << 40:
        with refusal("index must be smaller than dim size (at kernel.mlir:"):
            kernel(np.array([1, bad]), table, y)
    assert_array_equal(y, poison(2, 8))
    kernel(np.array([1, 3]), table, y)
    assert_array_equal(y, table[[1, 3]])


def test_result_extent(kernel):
    for n in 0, 1, 5:
        x, y = numbers(n), poison(max(n - 1, 0))
        kernel(x, y)
        assert_array_equal(y, x[1:])
    with refusal("(result): expected extent 0 to be max(X.0-1,0) = 4"):
        kernel(x, poison(5))


def test_top_k(kernel):
    x, y = numbers(2, 8), poison(2, 3)
    x[1, 2] = np.nan
    kernel(x, y)
    assert_array_equal(y, np.sort(x)[:, :-4:-1])


def test_triangular_sum(kernel):
    x, y = numbers(12, dtype=np.int64), poison(dtype=np.int64)
    kernel(x, y)
    assert y == x[:6].cumsum().sum()


def test_two_step_recurrence(kernel):
    a, b, y = numbers(4), numbers(5)[1:], poison(4)
    kernel(a, b, y)
    assert_array_equal(y, 3 * a + 2 * b)


def test_while_tensor(kernel):
    y = poison(4)
    kernel(numbers(4), y)
    assert_array_equal(y, 4 * numbers(4))


def test_insert_in_branch(kernel):
    a, patch, y = np.full(4, 3, np.int32), np.full(2, 7, np.int32), poison(4, dtype=np.int32)
    for condition, expected in (1, [7, 7, 6, 6]), (0, [9, 9, 9, 9]):
        kernel(a, patch, condition, y)
        assert_array_equal(y, expected)


def test_loop_over_prefix(kernel):
    a = poison(4)
    kernel(a)
    assert_array_equal(a, [1, 1, 1, 99])


for device in sys.argv[2:]:
    tk.run_tests(sys.argv[1], globals(), lambda text, on=device: tk.Module(text, on))
