# RUN: %python %s
"""Faults that a source file can have, where its author has vouched for indices from data."""

import numpy as np
import tk
from numpy.testing import assert_array_equal, assert_raises_regex

SOURCE = """\
func.func @gather(%X: memref<?xf32, strided<[?]>>, %I: memref<3xi64>, %Y: memref<3xf32>) {
  tk.for %i in 3 threadIdx.x {
    %where = memref.load %I[%i] : memref<3xi64>
    %j = arith.index_cast %where : i64 to index
    %x = memref.load %X[%j] {tk.unchecked} : memref<?xf32, strided<[?]>>
    memref.store %x, %Y[%i] : memref<3xf32>
  }
  return
}
func.func @scatter(%X: memref<?xi8> {tk.shape = "n"}, %I: memref<?xi32> {tk.shape = "n"},
                   %Y: memref<?xi8>) {
  %n = tk.dim %X[0] : memref<?xi8>
  tk.for %i in %n parallel {
    %where = memref.load %I[%i] : memref<?xi32>
    %j = arith.index_cast %where : i32 to index
    %x = memref.load %X[%i] : memref<?xi8>
    memref.store %x, %Y[%j] : memref<?xi8>
  } attributes {tk.independent}
  return
}
func.func @table(%I: memref<2xi64>, %Y: memref<2x3xi64>) attributes {tk.unchecked} {
  %T = tk.alloc : memref<5000xi64>
  tk.compute "T" %T[%i] : memref<5000xi64> {
    %v = arith.index_cast %i : index to i64
    tk.yield %v : i64
  }
  tk.for %i in 2 blockIdx.y {
    tk.for %j in 3 threadIdx.z {
      %L = tk.alloc local : memref<4xi64>
      %where = memref.load %I[%i] : memref<2xi64>
      %k = arith.index_cast %where : i64 to index
      %t = memref.load %T[%k] : memref<5000xi64>
      memref.store %t, %L[%k] : memref<4xi64>
      %l = memref.load %L[%k] : memref<4xi64>
      memref.store %l, %Y[%i, %j] : memref<2x3xi64>
    }
  }
  return
}
"""


def fails(module, function, words, *arguments):
    with assert_raises_regex(tk.Refused, words):
        module(*arguments, function=function)


def check_views(module):
    """The allocation goes on past both ends of the view."""
    x, y = tk.numbers(10), tk.poison(3)
    for view, index, element, elements in [
        (x, 10, 10, "its elements are 0 to 9"),
        (x, -1, -1, "its elements are 0 to 9"),
        (x, 2**50, 2**50, "its elements are 0 to 9"),
        (x[::-1], 10, -10, "its elements are -9 to 0"),
        (x[:0], 0, 0, "it has no elements"),
    ]:
        words = rf"reads element {element} of argument 0 \(X\) at kernel.mlir:5:10; {elements}$"
        fails(module, "gather", words, view, np.array([index] * 3), y)
    module(x[::-1], np.array([0, 9, 4]), y, function="gather")
    assert_array_equal(y, x[::-1][[0, 9, 4]])


def check_own_storage(module):
    y, who = tk.poison(2, 3, dtype=np.int64), r"thread \(0, 0, 0\) of block \(0, 1\)"
    words = f"{who} reads element 5000 of the temporary of kernel.mlir:22:8 at kernel.mlir:32:12"
    fails(module, "table", words, np.array([0, 5000]), y)
    words = f"{who} writes element 4 of local storage 0 at kernel.mlir:33:7; .* 0 to 3$"
    fails(module, "table", words, np.array([0, 4]), y)


def check_scatter(module, count, first_half):
    x, where, y = (
        np.ones(count, np.int8),
        np.arange(count, dtype=np.int32),
        np.zeros(count, np.int8),
    )
    where[-1] = 5000
    module(x, where, y, function="scatter")  # two threads write the same value
    assert y[:-1].all() and not y[-1]
    x[-1] = 2
    words = (
        rf"on element 5000 of argument 2 \(Y\): {first_half}, and thread \d+ of block [1-9]\d* wri"
    )
    fails(module, "scatter", f"race between blocks {words}", x, where, y)


for device in "sim-cuda", "sim-gfx942":
    module = tk.Module(SOURCE, device)
    check_views(module)
    check_own_storage(module)
    check_scatter(module, 1_000_003, r"thread \d+ of block \d+ writes it at kernel.mlir:17:5")
# With this much to remember, the simulator keeps only what a verdict needs.
check_scatter(module, 17_000_000, "an earlier block writes it")
