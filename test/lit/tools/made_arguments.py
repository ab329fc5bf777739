# RUN: %python %s %t
"""The contents of `_` and `_:LO..HI`."""

import numpy as np
from harness import compile_module, copy_function, refused, result, same

TYPES = ["i1", "i8", "i32", "i64", "f16", "bf16", "f32"]
FIRST_ONLY = """
func.func @first_only(%F: memref<3xf32>, %I: memref<3xi8>) {
  %at = arith.constant 0 : index
  %f = arith.constant 1.0 : f32
  %i = arith.constant 1 : i8
  memref.store %f, %F[%at] : memref<3xf32>
  memref.store %i, %I[%at] : memref<3xi8>
  return
}"""
GATHER = """
func.func @gather(%X: memref<?xf32> {tk.shape = "V"}, %I: memref<9xi64>, %Y: memref<9xf32>) {
  tk.compute "Y" %Y[%n] : memref<9xf32> {
    %i = memref.load %I[%n] : memref<9xi64>
    %at = arith.index_cast %i : i64 to index
    %x = memref.load %X[%at] {tk.unchecked} : memref<?xf32>
    tk.yield %x : f32
  }
  return
}"""
compile_module("m", FIRST_ONLY + GATHER + "".join(copy_function(t, t, 1) for t in TYPES))


def command(element, text):
    return f"tk-run m.tkm --function {element} --size A=20000 {text} _"


def made(element, text):
    return result(command(element, text), "X")


def assert_uniform(x, low, high):
    assert low <= x.min() and x.max() < high
    counts, _ = np.histogram(x.astype(float), 4, (low, high))
    assert abs(counts / x.size - 0.25).max() < 0.02, counts


assert_uniform(made("f32", "_"), -1, 1)
assert_uniform(made("f16", "_"), -1, 1)
assert_uniform(made("f16", "_:0..4e-5"), 0, 4e-5)
assert_uniform((made("bf16", "_").astype(np.uint32) << 16).view(np.float32), -1, 1)
assert_uniform(made("f32", "_:-2.5..1e1"), -2.5, 10)
assert_uniform(made("i32", "_"), 0, 100)
assert_uniform(made("i32", "_:0..A"), 0, 20000)
assert_uniform(made("i64", f"_:{-(2**63)}..{2**63 - 1}"), -(2.0**63), 2.0**63)
assert set(made("i8", "_:-2..2")) == {-2, -1, 0, 1}
assert set(made("i8", "_:0..256").view(np.uint8)) == set(range(256))
assert set(made("i1", "_").view(np.uint8)) == {0, 1}
assert set(made("f32", "_:3..3")) == {3}

# Runs repeat, but arguments differ from each other.
same(made("f32", "_"), made("f32", "_"))
a, b = (result("tk-run add.mlir --size N=20000", name) for name in "AB")
assert abs(np.corrcoef(a, b)[0, 1]) < 0.05

# What is only written starts poisoned, unless it is given a range.
same(result("tk-run m.tkm --function first_only", 0), np.float32([1, np.nan, np.nan]))
same(result("tk-run m.tkm --function first_only", 1).view(np.uint8), np.uint8([1, 0xA5, 0xA5]))
same(result("tk-run m.tkm --function first_only _:0..0 _", 0), np.float32([1, 0, 0]))

x, i, y = (result("tk-run m.tkm --function gather --size V=5 _ _:0..V _", n) for n in range(3))
same(y, x[i])
refused(
    f"tk-run m.tkm --function gather --size V=5 _ _:{2**55}..{2**55} _ --save 2=out.npy",
    "the kernel touched memory outside its arguments",
)

for element, text, message in [
    ("f32", "_:5", "expected a range, as in _:0..10"),
    ("f32", "_:0..", "the bound '' is neither a number nor a size"),
    ("f32", "_:Q..1", "the bound 'Q' is neither a number nor a size"),
    ("i32", "_:0..1.5", "the bound '1.5' is neither an integer nor a size"),
    ("i32", "_:2..1", "the range ends before it starts"),
    ("f32", "_:2..1", "the range ends before it starts"),
    ("f32", "_:0..inf", "the range does not fit f32"),
    ("f16", "_:0..1e5", "the range does not fit f16"),
    ("i8", "_:0..257", "the range does not fit i8"),
    ("i8", "_:-129..0", "the range does not fit i8"),
    ("i1", "_:0..3", "the range does not fit i1"),
]:
    refused(command(element, text), f"argument 0 (X = {text}): {message}")
