"""The whole programs in cases/, against what their comments expect."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from tk import numbers, poison

SIZES = (0, 1, 1027, 1000003)


def add_one(kernel):
    a, b = numbers(1024), poison(1024)
    kernel(a, b)
    assert_array_equal(b, a + 1)


def add_pipeline(kernel):
    for n in SIZES:
        a, b, d = numbers(n), numbers(n, low=0, high=999), poison(n)
        kernel(a, b, d)
        assert_array_equal(d, a + b + 1)


def inf_nan(kernel):
    unused, single, double = poison(1), poison(3), poison(3, dtype=np.float64)
    kernel(unused, single, double)
    assert_array_equal(unused, [99])
    assert_array_equal(single, [-np.inf, np.inf, np.nan])
    assert_array_equal(double, [-np.inf, np.inf, np.nan])


def vector_exp2(kernel):
    a, b = np.array([-3.25, 0, 0.5, 20.1], np.float32), poison(4)
    kernel(a, b)
    assert_allclose(b, np.exp2(a.astype(np.float64)), rtol=2e-7)


def softmax(kernel):
    shapes = [(1, n) for n in SIZES] + [(0, 5), (1027, 1), (13, 79), (70001, 2)]
    for shape in shapes:
        x, y = numbers(*shape, low=-400, high=400) / np.float32(40), poison(*shape)
        x[:, 2::5] = -np.inf  # as a mask leaves them
        kernel(x, y)
        e = np.exp(x.astype(np.float64) - x.max(axis=1, keepdims=True, initial=-np.inf))
        assert_allclose(y, e / e.sum(axis=1, keepdims=True), rtol=3e-5)


def vector_add(kernel):
    for function, dtype in (("add_f32", np.float32), ("add_f16", np.float16)):
        a, b = numbers(64, 2, dtype=dtype), poison(64, 2, dtype=dtype)
        kernel(a, b, function=function)
        assert_array_equal(b, a + 1)


def warp_shuffle(kernel):
    a = np.arange(7, 39, dtype=np.float32)
    kernel(a)
    assert_array_equal(a, np.full(32, 7))


def check(device, without=()):
    folder = Path(__file__).parent.parent / "cases"
    for case in (add_one, add_pipeline, inf_nan, vector_exp2, softmax, vector_add, warp_shuffle):
        text = (folder / f"{case.__name__}.mlir").read_text()
        if not any(scalar in text for scalar in without):
            case(device.load(text))
