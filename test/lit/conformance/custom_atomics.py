"""memref.generic_atomic_rmw, wherever it may stand."""

import numpy as np
from numpy.testing import assert_array_equal
from scalars import decode, encode
from tk import numbers, poison


def test_saturate(run):
    bins = np.random.default_rng(1).permutation(np.repeat([0, 1, 2], [5, 300, 99]))
    counts = np.zeros((2, 3), np.int8)
    run(bins.astype(np.int32), counts, 100)
    assert_array_equal(counts, [[0, 0, 0], [5, 100, 99]])


def test_tickets(run):
    counter, tickets = encode([0], "bf16").reshape(()), encode(np.zeros((5, 6)), "bf16")
    run(counter, tickets)
    assert_array_equal(np.sort(decode(tickets), axis=None), np.arange(30))
    assert decode(counter.reshape(1)) == 30


def test_once_a_block(run):
    scale, y = np.array(1.0), poison(3, 40, dtype=np.float64)
    run(scale, y)
    assert_array_equal(np.sort(y, axis=0), np.broadcast_to([[1], [2], [4]], (3, 40)))
    assert scale == 8


def test_tiny_addends(run):
    x = np.array([[2.0**-101, 0], [2.0**-102, -(2.0**-103)], [0, -0.0], [1, 2.0**-110]], np.float32)
    y, before = np.full(4, 2.0**-120, np.float32), poison(4, 2)
    run(x, y, before)
    assert_array_equal(y, np.float32(2.0**-120) + x[:, 0] + x[:, 1])
    assert_array_equal(before.T, [[2.0**-120] * 4, np.float32(2.0**-120) + x[:, 0]])


def test_magnitude(run):
    x, y = numbers(16, 4), poison()
    x[11, 2] = -50
    run(x, y)
    assert y == 50
