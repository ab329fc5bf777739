# RUN: %python %s %t
"""tk.shape's minima, maxima and divisors, and the results that tk-run allocates from them."""

import numpy as np
from harness import refused, result, run, save, write


def function(shape):
    parameters = [("A", "M"), ("B", "min"), ("C", shape)]
    listed = ", ".join(f'%{name}: memref<?xf32> {{tk.shape = "{s}"}}' for name, s in parameters)
    write("f.mlir", f"func.func @f({listed}) {{ return }}")


save(a=np.ones(7, np.float32), b=np.ones(3, np.float32))
for shape, extent in [("min(M, min) + max (M - 9, 1)", 4), ("M/(min) + M%(min+1) + M/(min-3)", 5)]:
    function(shape)
    assert result("tk-run f.mlir a.npy b.npy _", 2).shape == (extent,)
for shape, words in [("min(M)", "expected ',' at ')'"), ("max(M, 1", "expected ')' at the end")]:
    function(shape)
    refused("tk-opt f.mlir", words)

# Equal extents become one, however they are computed, and a broadcast between them is no test.
write(
    "broadcast.mlir",
    """func.func @f(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %all = arith.muli %m, %n : index
  %inferred = arith.divsi %all, %n : index
  %negative = arith.cmpi slt, %inferred, %c0 : index
  %rows = arith.select %negative, %c1, %inferred : index
  %y = tensor.generate %rows {
  ^bb0(%i: index):
    %one = arith.cmpi eq, %m, %c1 : index
    %row = arith.select %one, %c0, %i : index
    %first = tensor.extract %x[%row, %c0] : tensor<?x?xf32>
    tensor.yield %first : f32
  } : tensor<?xf32>
  return %y : tensor<?xf32>
}""",
)
imported = run("tk-opt broadcast.mlir --tk-from-linalg")
assert imported.count('tk.shape = "arg0.0"') == 1, imported
assert "select" not in imported and "div" not in imported, imported

# Parts that cover an empty tensor need no zeros under them.
write(
    "covered.mlir",
    """func.func @f(%x: tensor<?x3xf32>, %y: tensor<2x3xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : tensor<?x3xf32>
  %rows = arith.addi %n, %c2 : index
  %e = tensor.empty(%rows) : tensor<?x3xf32>
  %a = tensor.insert_slice %x into %e[0, 0] [%n, 3] [1, 1] : tensor<?x3xf32> into tensor<?x3xf32>
  %b = tensor.insert_slice %y into %a[%n, 0] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<?x3xf32>
  return %b : tensor<?x3xf32>
}""",
)
imported = run("tk-opt covered.mlir --tk-from-linalg")
assert imported.count("tk.compute") == 2 and "tk.alloc" not in imported, imported

# Arithmetic is followed only where it is exact. A value that is no extent is left to be rounded.
write(
    "rounded.mlir",
    """func.func @value(%n: i64) -> (i64, i1) {
  %float = arith.sitofp %n : i64 to f32
  %back = arith.fptosi %float : f32 to i64
  %two = arith.constant 2 : i64
  %unsigned = arith.divui %n, %two : i64
  %signed = arith.floordivsi %n, %two : i64
  %same = arith.cmpi eq, %unsigned, %signed : i64
  %imported = tensor.empty() : tensor<1xf32>
  return %back, %same : i64, i1
}
func.func @extent(%n: i64) -> tensor<?xi1> {
  %float = arith.sitofp %n : i64 to f32
  %back = arith.fptosi %float : f32 to i64
  %three = arith.constant 3 : i64
  %rest = arith.remui %back, %three : i64
  %length = arith.index_cast %rest : i64 to index
  %y = tensor.empty(%length) : tensor<?xi1>
  return %y : tensor<?xi1>
}
func.func @wraps(%n: i64) -> i1 {
  %bits = arith.constant 32 : i64
  %high = arith.shli %n, %bits : i64
  %low = arith.shrsi %high, %bits : i64
  %fits = arith.cmpi eq, %low, %n : i64
  cf.assert %fits, "too wide"
  %largest = arith.constant 0x7fffffffffffffff : i64
  %sum = arith.addi %n, %largest : i64
  %overflows = arith.cmpi slt, %sum, %n : i64
  %imported = tensor.empty() : tensor<1xf32>
  return %overflows : i1
}""",
)
assert result("tk-run rounded.mlir --function value 16777217 _ _", 1) == 16777216
assert not result("tk-run rounded.mlir --function value -4 _ _", 2)
assert result("tk-run rounded.mlir --function extent 16777214 _", 1).shape == (2,)
for n, words in [
    (16777217, "rounded in f32: the arith.sitofp at line 12 needs n to be at most 16777216"),
    (-1, "a negative number that is read as unsigned: the arith.remui at line 15 needs 0 to be"),
]:
    refused(f"tk-run rounded.mlir --function extent {n} _", words)
assert result("tk-run rounded.mlir --function wraps 1 _", 1)
refused("tk-run rounded.mlir --function wraps 0x100000000 _", "too wide")
