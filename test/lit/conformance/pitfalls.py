import numpy as np
import tk
from numpy.testing import assert_array_equal, assert_raises_regex
from tk import numbers, poison


def test_tiles_that_do_not_divide(kernel):
    x, y = numbers(48), poison(48)
    kernel(x, y)
    assert_array_equal(y, x)


def test_guard_around_the_init(kernel):
    y = poison(1)
    kernel(np.arange(1, 11, dtype=np.float32), y)
    assert y == 55


def test_transposed_write_cache(kernel):
    y = poison(2, 3)
    for _ in range(2):
        kernel(np.ones((2, 3, 4), np.float32), y)
        assert (y == 4).all()


def test_producer_in_lanes(kernel):
    x, y = numbers(6), poison(6)
    kernel(x, y)
    assert_array_equal(y, x * x)


def test_one_tensor_twice(kernel):
    a, y = poison(4, dtype=np.int32), poison(4, dtype=np.int32)
    assert_raises_regex(tk.Refused, "argument 0.*overlaps argument 1", kernel, a, a, y)
    assert (a == 99).all() and (y == 99).all()


def test_in_place(kernel):
    x = numbers(1027)
    kernel(x, x)
    assert_array_equal(x, -numbers(1027))


def test_collapsed_unit(kernel):
    x, y = numbers(9, 4)[:, :1], poison(9)
    kernel(x, y)
    assert_array_equal(y, x[:, 0])


def test_cast_between_groups(kernel):
    x, y = numbers(3, 5), poison()
    kernel(x, y)
    assert y == x.max(1).sum()


def test_threads_short_of_a_vector(kernel):
    x, y = numbers(9, 1), poison(9)
    kernel(x, y)
    assert_array_equal(y, x[:, 0])


def test_collapsed_gaps(kernel):
    whole = numbers(3, 4)
    for x in (whole, whole[:, ::2], whole[:1, :3], whole[:, 1:2], whole[:0, :3]):
        y = poison(x.size)
        kernel(x, y)
        assert_array_equal(y, x.ravel())
    for x in (whole[:, :3], whole.T):
        y = poison(x.size)
        words = r"the memref.collapse_shape at .*:\d+ joins dimensions whose strides leave gaps"
        assert_raises_regex(tk.Refused, words, kernel, x, y)
        assert (y == 99).all()


def test_rows_beyond_the_block(kernel):
    x, y = numbers(13, 70), poison(2, 13)
    kernel(x, y)
    assert_array_equal(y, [x.sum(1)] * 2)


def test_whole_vectors_of_zeros(kernel):
    y = poison(4096)
    kernel(y)
    assert not y.any()


def test_collapsed_slice(kernel):
    x, y = numbers(19, 4), poison(3)
    kernel(x, y, 3, 1)
    assert_array_equal(y, x[4:7, 1])


def test_gather_comes_second(kernel):
    x, at, top, y = numbers(4, 5), np.array([4, 0, 2, 2]), poison(), poison(4)
    kernel(x, at, top, y)
    assert top == x.max()
    assert_array_equal(y, x[range(4), at])
