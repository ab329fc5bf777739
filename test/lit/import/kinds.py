# RUN: %python %s %S/Inputs/kinds.mlir cpu vulkan sim-cuda
"""The harder cases of assertions, loops, extents, element types and the ops beside linalg."""

import sys

import numpy as np
import tk
from callbacks import refusal
from numpy.testing import assert_allclose, assert_array_equal
from tk import numbers, poison

FAR = 1 << 40


def test_chained(kernel):
    links, table, y = np.array([2, 0, FAR, 1]), numbers(3), poison(4)
    kernel(np.array([3, -FAR, 0, 1]), links, table, y)
    assert_array_equal(y, [table[1], 0, table[2], table[0]])
    with refusal("no such id (at kernel.mlir:23)"):
        kernel(np.array([3, FAR, 0, 1]), links, table, y)
    with refusal("broken link (at kernel.mlir:32)"):
        kernel(np.array([3, 2, 0, 1]), links, table, y)


def test_unread(kernel):
    x, limits, y = numbers(2, 3), numbers(2, low=1), poison(2, 3)
    kernel(x, limits, 1, y)
    assert_array_equal(y, x)
    with refusal("not allowed"):
        kernel(x, limits, 0, y)
    with refusal("a limit is not positive"):
        kernel(x, -limits, 1, y)
    kernel(numbers(2, 0), -limits, 0, poison(2, 0))


def test_walk(kernel):
    links, steps = np.array([0, 3, FAR, 0]), poison(dtype=np.int64)
    kernel(links, 1, steps)
    assert steps == 2
    with refusal("walked off"):
        kernel(links, 2, steps)


def test_doubling(kernel):
    x, y = np.arange(3, 8, dtype=np.float32), poison(5)
    kernel(x, 2, y)
    assert_array_equal(y, 4 * x)
    with refusal("too large"):
        kernel(x, 3, y)


def test_by_hand(kernel):
    ids, counts = numbers(300, dtype=np.int64, low=0, high=4), np.zeros(4, np.float32)
    kernel(ids, counts)
    assert_array_equal(counts, np.bincount(ids))
    ids[200] = FAR
    with refusal("no such bin"):
        kernel(ids, counts)


def test_growing(kernel):
    y = poison(3)
    kernel(numbers(3), 0, y)
    assert_array_equal(y, numbers(3))
    with refusal("a tensor that a loop carries must keep its shape"):
        kernel(numbers(3), 1, y)


def test_jumps(kernel):
    for first, factor in (1, 16), (12, 1):
        x, y = np.array([first, -2, 5], np.float32), poison(3)
        kernel(x, y)
        assert_array_equal(y, factor * x)


def test_extents(kernel):
    for m, n in (7, 2), (3, 5), (23, 4):
        results = [poison(k) for k in (min(m, n), m // n, int((m - 10) / 4) + 3, (3 * m + 1) // 2)]
        kernel(numbers(m), numbers(n), *results)
        assert (np.concatenate(results) == 1).all()
    for i in range(4):
        with refusal(f"(result{i}): expected extent 0 to be"):
            kernel(numbers(m), numbers(n), *results[:i], poison(50), *results[i + 1 :])


def test_positions(kernel):
    y = poison(4)
    kernel(numbers(4), numbers(6), y)
    assert_array_equal(y, numbers(4) + numbers(6)[:4])
    with refusal("mismatched size for broadcast: the assertion at line"):
        kernel(numbers(7), numbers(6), poison(7))


def test_prefix(kernel):
    x, squares, both = numbers(8), poison(3), poison(6)
    kernel(x, np.array(3), squares, both)
    assert_array_equal([squares, *both.reshape(2, 3)], [x[:3] ** 2] * 3)
    with refusal("do not match"):
        kernel(x, np.array(4), squares, both)


def test_unsigned(kernel):
    y = poison(3, dtype=np.uint8)
    kernel(np.array([250, 210, 6], np.uint8), y)
    assert_array_equal(y, [125, 1, 0])


def test_complex_constants(kernel):
    x, y = np.array([1 + 2j, 3 - 1j], np.complex64), poison(2, dtype=np.complex64)
    kernel(x, y)
    assert_array_equal(y, x * [1j, 2 - 1j] + (1 + 3j))


def test_complex_loop(kernel):
    z = np.array([1 + 2j, 3 - 1j], np.complex64)
    product, y = poison(dtype=z.dtype), poison(2, dtype=z.dtype)
    kernel(z, product, y)
    assert_array_equal([product, *y], z[0] ** 3 * np.array([1, *z]))


def test_indices(kernel):
    for a, b in (3, 2), (4, 2), (5, 200):
        y = poison(dtype=np.int32)
        kernel(a, b, y)
        assert y == max(a * b % 7, b)


def test_long_softmax(kernel):
    for n in 1 << 16, 100_000:  # the sum is more than f16 holds
        y = poison(n, dtype=np.float16)
        kernel(np.zeros_like(y), y)
        assert (y == np.float16(1 / n)).all()


def test_descending(kernel):
    for n in 0, 1, 2, 37, 130:
        x, y, order = numbers(n), poison(n), poison(n, dtype=np.int64)
        x[5::20] = np.nan
        kernel(x, np.arange(n), y, order)
        assert_array_equal(order, np.argsort(np.nan_to_num(-x, nan=-99), kind="stable"))
        assert_array_equal(y, x[order])


def test_exclusive(kernel):
    x, start, y, last = numbers(5, 3), numbers(3), poison(5, 3), poison(3)
    kernel(x, start, y, last)
    assert_array_equal(y, start - x.cumsum(0) + x)
    assert_array_equal(last, y[-1])
    kernel(x[:0], start, y[:0], last)
    assert_array_equal(last, start)


def test_repeated(kernel):
    x, updates, y = numbers(3, 5), numbers(90, 5), poison(3, 5)
    kernel(x, np.arange(90, dtype=np.int32)[:, None] % 2 * 2, updates, y)
    assert_array_equal(y, [updates[88], x[1], updates[89]])


def test_gather(kernel):
    x, rows, y = numbers(5, 3), np.array([[4, 0], [2, 1]], np.int32), poison(2, 2, 3)
    kernel(x, rows, y)
    assert_array_equal(y, x[rows])
    for rows[1, 0] in 5, -1:
        with refusal("an index of a gather is out of range"):
            kernel(x, rows, y)


def test_attention(kernel):
    q, k, v, mask = (
        numbers(2, 3, 4) / 4,
        numbers(2, 5, 4),
        numbers(2, 5, 4, low=0),
        numbers(2, 3, 5) > -4,
    )
    mask[1, 2] = False
    y, z = poison(2, 3, 4), poison(2, 3, 4)
    kernel(q, k, v, v.transpose(0, 2, 1).copy(), mask, y, z)
    scores = q @ k.transpose(0, 2, 1)
    for got, weights in (y, np.exp(scores / 2) * mask), (z, np.exp(scores / 4)):
        assert_allclose(got, weights @ v / weights.sum(2, keepdims=True).clip(1e-30), 1e-4)


for device in sys.argv[2:]:
    tk.run_tests(sys.argv[1], globals(), lambda text, on=device: tk.Module(text, on))
