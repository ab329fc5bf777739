"""Sorts, top-k and scatters, at lengths on both sides of each change of method."""

import numpy as np
from numpy.testing import assert_array_equal, assert_raises_regex
from tk import Refused, numbers, poison


def test_top_k(run):
    shapes = [(0, 5, 2), (3, 0, 0), (3, 7, 0), (2, 1, 1), (70, 5, 5), (3, 128, 128), (2, 129, 129)]
    for rows, n, k in [*shapes, (3, 333, 7), (2, 1100, 100), (1, 4500, 4500), (1, 4500, 3)]:
        x = numbers(rows, n, low=-n, high=n + 1) / np.float32(3)
        x[:, 3::50], x[:, 4::700], x[:, 5::9], x[:, 6::9] = np.inf, -np.nan, -0.0, -np.inf
        values, places = poison(rows, k), poison(rows, k, dtype=np.int32)
        run(x, values, places)
        order = np.lexsort([-np.nan_to_num(x), ~np.isnan(x)])[:, :k]
        assert_array_equal(places, order)
        assert_array_equal(values.view("u4"), np.take_along_axis(x, order, 1).view("u4"))
    with assert_raises_regex(Refused, ":7 needs outputs that are no longer than its rows"):
        run(numbers(2, 3), poison(2, 4), poison(2, 4, dtype=np.int32))


def test_columns_in_place(run):
    keys = numbers(150, 3, dtype=np.int64).view(np.uint64) * np.uint64(2**61 + 2**20 + 1)
    load = numbers(150, 3, dtype=np.float16, high=999)
    order = np.argsort(keys, 0, kind="stable")
    wanted = [np.take_along_axis(each, order, 0) for each in (keys, load)]
    run(keys, load)
    assert_array_equal(keys, wanted[0])
    assert_array_equal(load, wanted[1])


def test_two_keys(run):
    for n in (0, 16, 1100):
        a, b, order = numbers(n, dtype=np.int8), numbers(n, high=99), poison(n, dtype=np.int64)
        run(a, b[::-1].copy(), order)
        assert_array_equal(order, np.lexsort([-b[::-1], a]))


def test_rows_in_order(run):
    for n in (0, 9, 100):
        at, x = numbers(n, dtype=np.int64, low=0, high=11), numbers(n, 35, dtype=np.int32)
        y = numbers(11, 35, dtype=np.int32)
        wanted = y.copy()
        for row, update in zip(at, x, strict=True):
            wanted[row] = wanted[row] * 3 + update
        run(at, x, y)
        assert_array_equal(y, wanted)
    for at[50] in (11, -1, 2**32 + 1, -(2**63)):
        with assert_raises_regex(Refused, ":47 went out of bounds of .*argument 2"):
            run(at, x, y)


def test_weights_and_counts(run):
    for n in (20, 700):
        at, x = numbers(n, dtype=np.int64, low=-30, high=300), numbers(n)
        sums, counts = numbers(300), np.ones(300, np.int32)
        wanted = sums + np.bincount(at[at >= 0], x[at >= 0], 300)
        run(at, x, sums, counts)
        assert_array_equal(sums, wanted)
        assert_array_equal(counts, 1 + np.bincount(at.clip(0), minlength=300))


def test_last_stays(run):
    at = numbers(2, 40, 33, dtype=np.int64, low=0, high=7)
    x, y = numbers(2, 40, 33, dtype=np.int16, high=9999), poison(2, 7, 33, dtype=np.int16)
    wanted = y.copy()
    for i in range(40):
        np.put_along_axis(wanted, at[:, i : i + 1], x[:, i : i + 1], 1)
    run(at, x, y)
    assert_array_equal(y, wanted)
