# RUN: %python %s %t %S/Inputs/torch_ordering.mlir
"""torch-mlir's top-k sorts no whole row, and its scatters store no table of indices."""

import re
import sys
from pathlib import Path

import numpy as np
import tk
from harness import run
from numpy.testing import assert_array_equal, assert_raises_regex
from tk import numbers, poison


def test_scatter_reduce(kernel):
    y, source, result = numbers(3, 1, 9, high=99), numbers(4, 1, 6), poison(3, 1, 9)
    index = numbers(3, 1, 5, dtype=np.int64, low=0, high=9)
    kernel(y, index, source, result)
    place = (np.arange(3)[:, None, None], 0, index)
    y[place] = -np.inf
    np.maximum.at(y, place, source[:3, :, :5])
    assert_array_equal(result, y)


def test_scatter_add(kernel):
    y, source, result = numbers(9, 40), numbers(50, 40), poison(9, 40)
    index = numbers(45, 37, dtype=np.int64, low=-9, high=9)
    kernel(y, index, source, result)
    np.add.at(y, (index, np.arange(37)), source[:45, :37])
    assert_array_equal(result, y)
    with assert_raises_regex(tk.Refused, "an index of a scatter is out of range"):
        kernel(y, index + 1, source, result)


def test_top_k(kernel):
    x, values, places = numbers(3, 99), poison(3, 5), poison(3, 5, dtype=np.int64)
    kernel(x, values, places)
    assert_array_equal(places, np.argsort(-x, kind="stable")[:, :5])
    assert_array_equal(values, np.take_along_axis(x, places, 1))


def imported(text):
    return run("tk-opt --tk-from-linalg", input=text.encode())


text = Path(sys.argv[2]).read_text()
assert not re.search(r"x[123]xi64>", imported(text))
assert re.search(r"arith.minsi %\w+, %c5 : index", imported(text))
tk.run_tests(sys.argv[2], globals(), lambda text: tk.Module(text, "cpu"))

# A table that only looks like one of torch-mlir's is stored.
for old, new in (
    ("arith.divsi %9, %dim_0", "arith.divsi %9, %dim"),
    ("arith.muli %dim, %dim_0", "arith.muli %dim, %dim"),
    ("%arg2[%12, %10]", "%arg2[%10, %12]"),
    (
        "arith.index_cast %10 : index to i64\n    linalg.yield %e",
        "arith.index_cast %12 : index to i64\n    linalg.yield %e",
    ),
):
    assert old in text and "x2xi64>" in imported(text.replace(old, new)), old
