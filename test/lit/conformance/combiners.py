"""In f16, a sum of ones would stop at 2048, and in bf16 at 256."""

import numpy as np
from numpy.testing import assert_array_equal
from scalars import decode, encode
from tk import numbers, poison


def test_long_sums(kernel):
    bits = numbers(100_000, dtype=np.uint16, low=0, high=2**16)
    a, b, c = poison(dtype=np.float16), encode([0], "bf16").reshape(()), poison(dtype=np.float16)
    kernel(np.full(100_000, 0.25, np.float16), bits.view(np.float16), a, b, c)
    assert a == np.float16(25_003)
    assert decode(b.reshape(1)) == 99_840
    assert c.view(np.uint16) == np.bitwise_xor.reduce(bits)


def test_passes_onto(kernel):
    y = np.array([4, 4096], np.float16)
    kernel(np.ones(5000, np.float16), y)
    assert_array_equal(y, [5004, 9096])


def test_running_softmax(kernel):
    x, top, total = np.zeros(5000, np.float16), poison(dtype=np.float16), poison(dtype=np.float16)
    x[4500:4508] = 1
    kernel(x, top, total)
    assert (top, total) == (1, 2504)


def test_imported_steps(kernel):
    y = np.array(-7, np.float16)
    kernel(np.full(5000, 1 + 2.0**-11, np.float32), y)
    assert y == 5000
