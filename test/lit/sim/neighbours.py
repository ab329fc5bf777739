# RUN: %python %s
"""Accesses that stay in an allocation, but leave the view or the shared buffer that they are for.

The compiler makes none, so each is planted in its IR.
"""

import re

import numpy as np
import tk
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_raises_regex

VIEW = """\
func.func @f(%X: memref<?x?xi16, strided<[?, ?]>>, %Y: memref<i16>, %k: i64) {
  %zero = arith.constant 0 : index
  %x = memref.load %X[%zero, %zero] : memref<?x?xi16, strided<[?, ?]>>
  %short = arith.trunci %k : i64 to i16
  %y = arith.addi %x, %short : i16
  memref.store %y, %Y[] : memref<i16>
  return
}
"""

# Over 48 KiB, so CUDA has the three in one piece.
SHARED = """\
func.func @f(%X: memref<8192xi64>, %Y: memref<8192xi64>, %k: i64) {
  %last = arith.constant 4 : index
  tk.for %b in 1 blockIdx.x {
    %first = tk.alloc shared : memref<5xi64>
    %second = tk.alloc shared : memref<8192xi64>
    %third = tk.alloc shared : memref<5xi64>
    tk.for %t in 8192 threadIdx.x {
      %x = memref.load %X[%t] : memref<8192xi64>
      memref.store %x, %second[%t] : memref<8192xi64>
    }
    tk.for %t in 5 threadIdx.x {
      memref.store %k, %first[%t] : memref<5xi64>
      memref.store %k, %third[%t] : memref<5xi64>
    }
    tk.for %t in 8192 threadIdx.x {
      %p = memref.load %first[%last] : memref<5xi64>
      %q = memref.load %second[%last] : memref<8192xi64>
      %r = memref.load %third[%last] : memref<5xi64>
      %pq = arith.addi %p, %q : i64
      %y = arith.addi %pq, %r : i64
      memref.store %y, %Y[%t] : memref<8192xi64>
    }
  }
  return
}
"""


def planted(source, buffer):
    """The kernel loads element k of this argument of its own."""
    load = rf"(%\w+ = memref\.load %arg{buffer})\[%c\d\]"
    at = r"%at = arith.index_cast %arg2 : i64 to index \1[%at]"
    text, count = re.subn(load, at, source)
    assert count == 1
    return tk.Module(text, "sim-cuda")


def check_gaps():
    module, y = planted(tk.lower_to_gpu(VIEW), 0), np.zeros((), np.int16)
    grid = np.zeros((4, 7), np.int16)
    for view in (
        grid[:, 1:4],
        grid[::-2, ::3],
        grid[:, ::2].T,  # one row's last element touches the next one's first
        as_strided(grid, (3, 4), (0, 4)),
        as_strided(grid, (3, 3), (2, 2)),  # sliding windows
    ):
        steps = [stride // 2 for stride in view.strides]
        elements = {i * steps[0] + j * steps[1] for i, j in np.ndindex(view.shape)}
        for k in range(min(elements), max(elements) + 1):
            if k in elements:
                module(view, y, k)
                continue
            words = rf"out of bounds: .* reads element {k} of argument 0 at <stdin>:3:8, "
            with assert_raises_regex(
                tk.Refused, words + "in a gap between the elements of the view$"
            ):
                module(view, y, k)


def check_shared():
    x, y = np.arange(8192), np.zeros(8192, np.int64)
    lowered = tk.lower_to_gpu(SHARED, "cuda:sm_80")
    for buffer, size, strays in (3, 5, (5, 6)), (4, 8192, (-2, 8192)), (5, 5, (-1, 5)):
        module = planted(lowered, buffer)
        module(x, y, 4)
        assert (y == 12).all()
        for k in strays:
            words = rf"out of bounds: .* reads element {k} of shared storage {buffer - 3} at "
            with assert_raises_regex(tk.Refused, rf"{words}\S+; its elements are 0 to {size - 1}$"):
                module(x, y, k)


check_gaps()
check_shared()
