"""Checks reductions across threads, and prints a hash of their bits."""

import hashlib
import re
import struct
import sys
from pathlib import Path

import numpy as np
import tk
from numpy.testing import assert_allclose, assert_array_equal

ROWS, LENGTH = 19, 700
SHUFFLE_XOR = struct.pack("<HH", 346, 6)
digest = hashlib.sha256()


def along_rows(scalar, kind, threads):
    x, y = f"memref<{ROWS}x{LENGTH}x{scalar}>", f"memref<{ROWS}x{scalar}>"
    stage = f"""
    func.func @f(%X: {x}, %Y: {y}) {{
      tk.compute "Y" %Y[%i] reduce {kind}(%k in {LENGTH}) : {y} {{
        %x = memref.load %X[%i, %k] : {x}
        tk.yield %x : {scalar}
      }}
      return
    }}"""
    schedule = f"""
    tk.schedule @f {{
      %i, %k = tk.loops "Y"
      %rounds, %threads = tk.split %k by {threads}
      tk.bind %i to blockIdx.x
      tk.bind %threads to threadIdx.x
    }}"""
    return stage + schedule if threads else stage


def run(text, x, *outputs):
    assert SHUFFLE_XOR in tk.compile_source(text, "vulkan", "spv"), text
    tk.Module(text, "vulkan")(x, *outputs)
    for output in outputs:
        digest.update(output.tobytes())


def example(name):
    """With static extents, which need only one of its kernels."""
    text = (Path(sys.argv[1]) / f"{name}.mlir").read_text()
    text = re.sub(r" \{tk.shape[^}]*\}|(?<=tk.alloc)\(%R\)", "", text)
    return text.replace("<?x?x", f"<{ROWS}x{LENGTH}x").replace("<?x", f"<{ROWS}x")


x = np.random.default_rng(0).standard_normal((ROWS, LENGTH)).astype(np.float32)
# 48 threads are groups of 16, and 20 are groups of 4 that fill no larger subgroup.
for threads in None, 256, 48, 20:
    y = tk.poison(ROWS)
    run(along_rows("f32", "add", threads), x, y)
    assert_allclose(y, x.sum(1, dtype=np.float64), atol=1e-4)

special = x.astype(np.float16)
special[1, 37], special[2], special[3], special[3, 699] = np.nan, -np.inf, -0.0, 0.0
y = tk.poison(ROWS, dtype=np.float16)
run(along_rows("f16", "max", 64), special, y)
assert_array_equal(y, special.max(1))
assert not np.signbit(y[3])

wide, y = tk.numbers(ROWS, LENGTH, dtype=np.int64, high=2**50), tk.poison(ROWS, dtype=np.int64)
run(along_rows("i64", "add", 32), wide, y)
assert_array_equal(y, wide.sum(1))

y = tk.poison(ROWS, LENGTH)
run(example("softmax"), x, y)
assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)

ties, y, at = x.round(), tk.poison(ROWS), tk.poison(ROWS, dtype=np.int32)
run(example("argmax"), ties, y, at)
assert_array_equal(y, ties.max(1))
assert_array_equal(at, ties.argmax(1))

print(digest.hexdigest())
