import numpy as np
from numpy.testing import assert_array_equal
from tk import numbers, poison


def test_phases(kernel):
    x, y, t = numbers(7, 48), poison(7, 48), poison(7, 64, dtype=np.int64)
    kernel(x, y, t)
    assert_array_equal(y, x[:, ::-1])
    assert_array_equal(t, np.tile(np.arange(64), (7, 1)))


def test_barrier(kernel):
    for n in (0, 1, 77, 256):
        x = np.arange(n, dtype=np.float32)
        kernel(x)
        assert_array_equal(x, np.arange(n)[::-1])


def test_all_reduce(kernel):
    x, y = numbers(300, 16), poison(300, 16)
    kernel(x, y)
    assert_array_equal(y, np.tile(x.sum(axis=1, keepdims=True), 16))


def test_tree_for_each_row(kernel):
    rows = np.arange(1000, dtype=np.float32)[:, None]
    for x, expected in ((np.tile(rows, 128), 128 * rows), (np.eye(128, dtype=np.float32), 1)):
        y = poison(*x.shape)
        kernel(x, y)
        assert (y == expected).all()


def test_local_across_phases(kernel):
    x, y = numbers(4, 6), poison(4, 6)
    kernel(x, y)
    assert_array_equal(y, 3 * x)


def test_butterfly(kernel):
    x, y = numbers(128, dtype=np.float16), poison(128, dtype=np.float16)
    kernel(x, y)
    assert_array_equal(y, x.reshape(2, 64).sum(axis=1).repeat(64))


def test_shifts(kernel):
    x = np.arange(16, dtype=np.int32)
    up, down = poison(16, dtype=np.int32), poison(16, dtype=np.int32)
    kernel(x, up, down)
    assert_array_equal(up, np.where(x % 8 >= 3, x - 3, x))
    assert_array_equal(down, np.where(x % 8 < 5, x + 3, x))


def test_once_a_block(kernel):
    count, total, seen = np.zeros((), np.int32), np.zeros((), np.int32), np.zeros((5, 40), np.int32)
    kernel(count, total, seen)
    assert (count, total) == (5, 200)
    assert_array_equal(np.sort(seen, axis=0), np.arange(5).repeat(40).reshape(5, 40))


def test_oversized(kernel):
    y, z = np.zeros((70000, 2), np.int8), np.zeros((3, 5000), np.int8)
    kernel(y, z)
    assert (y == 1).all() and (z == 1).all()
