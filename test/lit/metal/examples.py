# RUN: %python %s %t %root/examples
"""Each example against NumPy, from Metal source that is compiled as C++ and run by its guide."""

import math
import sys
from pathlib import Path

import as_cpp
import host
import model_kernels
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from tk import numbers, poison


def add(kernel):
    for n in 0, 1, 1024, 1027:
        a, b, y = numbers(n), numbers(n, low=0), poison(n)
        kernel(a, b, y)
        assert_array_equal(y, a + b)


def bias_gelu(kernel):
    x, bias, y = numbers(7, 333) / np.float32(4), numbers(333) / np.float32(4), poison(7, 333)
    kernel(x, bias, y)
    v = x.astype(float) + bias
    assert_allclose(y, v / 2 * (1 + np.vectorize(math.erf)(v / math.sqrt(2))), atol=1e-6)


def softmax(kernel):
    for shape in (9, 5), (3, 301), (2, 4096), (2, 9001):
        x, y = numbers(*shape), poison(*shape)
        x[1, 3] = -np.inf
        kernel(x, y)
        assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True, dtype=float), rtol=1e-5)


def matmul(kernel, dtype=np.float32):
    for m, n, k in (0, 3, 4), (3, 4, 0), (2, 70, 33), (67, 129, 37), (64, 64, 32):
        a, b = numbers(m, k, dtype=dtype, low=-3, high=4), numbers(k, n, dtype=dtype)
        y = poison(m, n, dtype=dtype)
        kernel(a, b, y)
        assert_array_equal(y, a.astype(float) @ b)


CHECKS = {f.__name__: f for f in (add, bias_gelu, softmax, matmul, *model_kernels.EXAMPLES)}
CHECKS |= {"matmul_scheduled": matmul, "matmul_f16": lambda kernel: matmul(kernel, np.float16)}

device = host.Device(as_cpp.Compiler(sys.argv[1]))
for name in sys.argv[3:] or CHECKS:
    print(name, flush=True)
    CHECKS[name](device.load(Path(sys.argv[2], f"{name}.mlir").read_text()))
