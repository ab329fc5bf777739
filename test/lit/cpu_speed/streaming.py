# RUN: %python %s %root/examples
"""Stores that pass the caches by, which a call uses for large, aligned outputs alone."""

import pathlib
import sys

import numpy as np
import tk

examples = pathlib.Path(sys.argv[1])
add, softmax = ((examples / f"{name}.mlir").read_text() for name in ("add", "softmax"))

assembly = tk.compile_source(add, "cpu:x86-64-v3", "s").decode()
assert "vmovntps" in assembly and "sfence" in assembly

module, count = tk.Module(add, "cpu"), (1 << 23) + 1027
a, b = tk.numbers(count), tk.numbers(count, low=-3)
for skipped in range(4):  # one of these starts on a 16-byte boundary
    storage = tk.poison(count + 5)
    module.call_in_place(a, b, storage[skipped : skipped + count])
    np.testing.assert_array_equal(storage[skipped : skipped + count], a + b)
    assert (storage[:skipped] == 99).all() and (storage[skipped + count :] == 99).all()

# Rows of an odd length are aligned now and then. Fused stages may also work in place.
module, x = tk.Module(softmax, "cpu"), tk.numbers(2050, 4099)
wanted = np.exp(x - x.max(1, keepdims=True))
wanted /= wanted.sum(1, keepdims=True)
for y in (tk.poison(*x.shape), x):
    module.call_in_place(x, y)
    assert np.abs(y / wanted - 1).max() < 1e-5

# A tile of several rows is stored as usual.
blur = (examples.parent / "bench/kernels/blur.mlir").read_text()
rows = """tk.schedule @blur for "cpu" {
  %i, %j, %k, %l = tk.loops "Y"
  %tile, %row = tk.split %i by HEIGHT
  %vector, %lane = tk.split %j by 16
  tk.reorder %tile, %vector, %k, %l, %row, %lane
  tk.unroll %k
  tk.unroll %l
  tk.unroll %row
  tk.vectorize %lane
}"""
for height in (1, 2):
    source = blur + rows.replace("HEIGHT", str(height))
    assembly = tk.compile_source(source, "cpu:x86-64-v3", "s").decode()
    assert ("vmovntps" in assembly) == (height == 1)
