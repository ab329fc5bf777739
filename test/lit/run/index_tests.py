"""Usage: index_tests.py FILE DEVICE"""

import re
import sys

import numpy as np
import tk
from numpy.testing import assert_array_equal

PATH, DEVICE = sys.argv[1:]
with open(PATH) as file:
    LINES = {line.split("// ")[-1].strip(): at for at, line in enumerate(file, 1)}
FAR = [-1, 2**31, -(2**32), 2**32 + 1, 2**63 - 1, -(2**63)]


def fails(call, *arguments):
    """The kernel's name marks the line. Module checks the bytes around each array."""
    line = LINES[call.keywords["function"]]
    try:
        call(*arguments)
    except tk.Refused as refusal:
        assert "out of bounds" in str(refusal), refusal
        assert re.search(rf"at kernel.mlir:{line}\b", str(refusal)), refusal
    else:
        raise AssertionError(f"no failure for {arguments}")


def test_gather(call):
    x, y, where = tk.numbers(50), tk.poison(37), tk.numbers(37, dtype=np.int32, low=0, high=50)
    for at, bad in (0, 50), (17, -1), (36, 2**31 - 1), (35, -(2**31)):
        fails(call, x, np.where(np.arange(37) == at, np.int32(bad), where), y)
    call(x, where, y)
    assert_array_equal(y, x[where])


def test_scatter(call):
    where = tk.numbers(37, dtype=np.int64, low=1, high=9)
    for bad in [9, *FAR]:
        x = np.zeros(9, np.float32)
        fails(call, x, np.append(where[1:], bad), 1.0)
        assert x[0] == 0
    fails(call, tk.Null(np.zeros(0, np.float32)), where, 1.0)
    x = np.zeros(9, np.float32)
    call(x, where, 1.0)
    assert_array_equal(x, np.bincount(where, minlength=9))


def test_shifted(call):
    x, y = tk.numbers(50), tk.poison(43)
    for bad in [8, *FAR]:
        fails(call, x, np.array(bad), y)
    call(x, np.array(7), y)
    assert_array_equal(y, x[7:])


def test_append(call):
    x, y = tk.poison(20), tk.numbers(8)
    for bad in [13, *FAR]:
        fails(call, x, np.array(bad), y)
        assert_array_equal(x, tk.poison(20))
    call(x, np.array(12), y)
    assert_array_equal(x, np.append(tk.poison(12), y))


def test_ragged(call):
    x, y = tk.numbers(20), tk.poison()
    for bad in (
        (0, 21, 1),
        (1, 11, 2),
        (5, 7, -1),
        (1, 5, 2**62),
        (0, 2**63 - 1, 2),
        (1, 3, -(2**63)),
    ):
        fails(call, x, np.array(bad), y)
    for start, size, step in (1, 10, 2), (5, 6, -1), (19, 9, 0), (99, 0, 1):
        call(x, np.array([start, size, step]), y)
        assert y == x[start + step * np.arange(size)].sum()


def test_ragged_product(call):
    a, b, c = tk.numbers(9, 40), tk.numbers(50, 33), tk.poison(9, 33)
    fails(call, a, b, np.array(41), c)
    call(a, b, np.array(37), c)
    assert_array_equal(c, a[:, :37] @ b[:37])


def test_reshaped(call):
    x, y = tk.numbers(20), tk.poison()
    for bad in 6, 2**62:
        fails(call, x, np.array(bad), y)
    call(x, np.array(5), y)
    assert y == x[1::4].sum()


def test_reinterpreted(call):
    x = np.zeros(20, np.float32)
    for bad in [13, *FAR]:
        fails(call, x, np.array(bad), 1.0)
    call(x, np.array(12), 1.0)
    assert_array_equal(np.flatnonzero(x), [13])


def test_lanes(call):
    x, y = tk.numbers(9), tk.poison(4)
    fails(call, x, np.array([0, 9, 1, 2], np.int32), y)
    call(x, np.array([8, 0, 3, 99], np.int32), y)
    assert_array_equal(y, [x[8], x[0], x[3], 0])


def test_in_a_block(call):
    x, y = tk.numbers(9), tk.poison(2, 64)
    fails(call, x, np.array([3, 10]), y)
    call(x, np.array([3, 9]), y)
    assert_array_equal(y, np.broadcast_to([[x[:3].sum()], [x.sum()]], y.shape))


def test_rows(call):
    for n in 0, 1, 63, 64:
        at = (np.arange(300)[:, None] * n + np.arange(64)).ravel()
        a = np.zeros(at.max() + 1, np.float32)
        call(a, n)
        assert_array_equal(a, np.bincount(at))


def test_last_wins(call):
    x, where = np.zeros(4, np.int64), tk.numbers(4, 64, dtype=np.int64, low=0, high=4)
    call(x, where)
    assert_array_equal(x, [np.flatnonzero(where == k).max() for k in range(4)])


tk.run_tests(PATH, globals(), lambda text: tk.Module(text, DEVICE))
