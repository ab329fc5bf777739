// An unsigned division of a negative index keeps its meaning in every lane.
// RUN: tk-run %s --size N=29,D=3 --check | FileCheck %s
// RUN: tk-opt %s --tk-bind-threads | tk-run - --size N=29,D=11 --save 1=%t.npy
// RUN: %python -c "import numpy as np; assert list(np.load('%t.npy')) == [(i - 3) %% 2**64 %% 11 for i in range(29)]"
// CHECK: check: Y ok
func.func @wrapped(%X: memref<?xf32> {tk.shape = "D"}, %Y: memref<?xi32> {tk.shape = "N"}) {
  %c3 = arith.constant 3 : index
  %D = tk.dim %X[0] : memref<?xf32>
  tk.compute "Y" %Y[%i] : memref<?xi32> {
    %j = arith.subi %i, %c3 : index
    %r = arith.remui %j, %D : index
    %y = arith.index_cast %r : index to i32
    tk.yield %y : i32
  }
  return
}
tk.schedule @wrapped {
  %i = tk.loops "Y"
  %o, %l = tk.split %i by 8
  tk.vectorize %l
}
