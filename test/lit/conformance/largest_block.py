"""A block of 1024 threads that meet. NVIDIA's OpenCL, for one, allows a kernel only 256."""

import numpy as np
import tk
from numpy.testing import assert_array_equal, assert_raises_regex

SOURCE = """
func.func @reverse(%X: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  %n = tk.dim %X[0] : memref<?xf32>
  %last = arith.subi %n, %c1 : index
  tk.for %t in %n threadIdx.x {
    %u = arith.subi %last, %t : index
    %x = memref.load %X[%u] : memref<?xf32>
    tk.barrier
    memref.store %x, %X[%t] : memref<?xf32>
  }
  return
}"""


def check(device):
    kernel = device.load(SOURCE)
    x = np.arange(1025, dtype=np.float32)
    assert_raises_regex(tk.Refused, "threadIdx.x loop has more than 1024 iterations", kernel, x)
    assert_array_equal(x, np.arange(1025))
    for n in (1024, 77, 1, 0):
        x = np.arange(n, dtype=np.float32)
        try:
            kernel(x)
        except tk.Refused as refusal:
            if not device.is_unknown or "it needs 1024 threads" not in str(refusal):
                raise
            assert_array_equal(x, np.arange(n))
            return
        assert_array_equal(x, np.arange(n)[::-1])
