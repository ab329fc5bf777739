# RUN: %python %s %S/Inputs/stablehlo.mlir cpu vulkan
"""Programs that JAX exported, against NumPy."""

import sys

import numpy as np
import tk
from numpy.testing import assert_allclose, assert_array_equal
from tk import numbers, poison


def test_scan(kernel):
    x, w, last, states = numbers(6, 4) / 8, numbers(4, 4) / 8, poison(4), poison(6, 4)
    kernel(x, w, last, states)
    expected = [np.zeros(4)]
    for row in x:
        expected.append(np.tanh(expected[-1] @ w + row))
    assert_allclose([*states, last], expected, atol=1e-5)


def test_while(kernel):
    for start in numbers(5), 100 * numbers(5):
        results = poison(5), poison(5), poison(dtype=np.int32)
        kernel(start, *results)
        x, previous, steps = start, start, 0
        while np.abs(x).sum() < 100:
            x, previous, steps = 1.5 * x + previous, x, steps + 1
        assert_array_equal(results[:2], [x, previous])
        assert results[2] == steps


def test_sort(kernel):
    x, columns, order = numbers(5, 11, low=0), poison(5, 11), poison(5, 11, dtype=np.int32)
    x[2, 3] = np.nan
    kernel(x, columns, order)
    assert_array_equal(columns, np.sort(x, 0))
    assert_array_equal(order, np.argsort(x, 1, kind="stable"))


def test_topk(kernel):
    x, values, places = numbers(4, 20), poison(4, 3), poison(4, 3, dtype=np.int32)
    x[3] = -np.inf
    kernel(x, values, places)
    assert_array_equal(places, np.argsort(-x, kind="stable")[:, :3])
    assert_array_equal(values, np.take_along_axis(x, places, 1))


def test_scatter(kernel):
    x, rows, updates = numbers(5, 4), numbers(9, dtype=np.int32, low=0, high=5), numbers(9, 4)
    added, replaced = poison(5, 4), poison(5, 4)
    kernel(x, rows, updates, added, replaced)
    assert_array_equal(replaced, [x[0], updates[0], *x[2:]])  # the other index is out of range
    np.add.at(x, rows, updates)
    assert_array_equal(added, x)


def test_fft(kernel):
    x, real, size = numbers(3, 16), poison(3, 9), poison(3, 9)
    kernel(x, real, size)
    assert_allclose([real, size], [np.fft.rfft(x).real, np.abs(np.fft.rfft(x))], atol=1e-4)


def test_complex(kernel):
    x, y = (numbers(3, 4, 2, low=low).view(np.complex64)[..., 0] / 4 for low in (-8, 1))
    expected = x * y + np.exp(x), np.abs(x), (x / y).sum(1), x @ y.T
    results = [poison(*e.shape, dtype=e.dtype) for e in expected]
    kernel(x, y, *results)
    for got, wanted in zip(results, expected, strict=True):
        assert_allclose(got, wanted, atol=1e-4)


for device in sys.argv[2:]:
    tk.run_tests(sys.argv[1], globals(), lambda text, on=device: tk.Module(text, on))
