"""Scans, folds and dependent extents."""

import numpy as np
import tk
from numpy.testing import assert_array_equal, assert_raises_regex
from tk import numbers, poison


def test_cumsum(kernel):
    for shape in (0, 5), (3, 0), (1, 1), (70, 3), (21, 131), (1, 32801):
        x, y = numbers(*shape), poison(*shape)
        kernel(x, y)
        assert_array_equal(y, x.cumsum(axis=1))
    kernel(x, x)
    assert_array_equal(x, y)


def test_columns(kernel):
    """In f16, a sum of ones would stop at 2048."""
    x, y = numbers(2100, 5, dtype=np.float16, low=1, high=3), poison(2100, 5, dtype=np.float16)
    kernel(x, y)
    assert_array_equal(y, (x[::-1].cumsum(axis=0, dtype=float)[::-1] - x).astype(np.float16))


def test_fill_forward(kernel):
    x, y, seen = np.zeros(501, np.int64), poison(501, dtype=np.int64), np.ones(501, bool)
    x[[9, 10, 255, 256, 400]] = 5, -6, 2**40, 8, 9
    kernel(x, y, seen)
    assert_array_equal(y, x[np.maximum.accumulate(np.where(x, np.arange(501), 0))])
    assert_array_equal(seen, np.arange(501) >= 9)


def test_automaton(kernel):
    text, table = numbers(11, 50, dtype=np.int8, low=0, high=3), numbers(4, 3, dtype=np.int32) % 4
    lengths, states = np.arange(-5, 61, 6, np.int32), np.arange(11, dtype=np.int32) % 4
    expected = states.copy()
    for row, length in enumerate(lengths.clip(0)):
        text[row, length:] = 99  # which is no symbol
        for symbol in text[row, :length]:
            expected[row] = table[expected[row], symbol]
    kernel(text, lengths, table, states)
    assert_array_equal(states, expected)


def test_csr(kernel):
    offsets = np.cumsum([0, 3, 0, 8, 1, 70, 0, 16, 33, 5, 0])
    columns, values = numbers(136, dtype=np.int32, low=0, high=30), numbers(136)
    x, y = numbers(30), poison(10)
    kernel(offsets, columns, values, x, y)
    assert_array_equal(y, np.diff(np.r_[0, (values * x[columns]).cumsum()][offsets]))
    offsets[-1] += 1
    assert_raises_regex(tk.Refused, "went out of bounds", kernel, offsets, columns, values, x, y)


def test_lower_triangle(kernel):
    a, b, y = numbers(70, 70), numbers(70, 40), poison(70, 40)
    expected = np.tril(a) @ b
    a[np.triu_indices(70, 1)] = np.nan
    kernel(a, b, y)
    assert_array_equal(y, expected)
