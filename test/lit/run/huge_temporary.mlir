// A temporary whose number of elements wraps around is refused.
// RUN: not tk-run %s 4294967296 4294967296 _ 2>&1 | FileCheck %s --check-prefix=WRAPS
// RUN: not tk-run %s 4294967297 4294967296 _ 2>&1 | FileCheck %s --check-prefix=WRAPS
// RUN: tk-run %s 3 2 _ | FileCheck %s
// WRAPS: calling corner: the size of a temporary overflows 64 bits
// CHECK: f32[1] = [1]
func.func @corner(%m: index, %n: index, %Y: memref<1xf32>) {
  %t = tk.alloc(%m, %n) : memref<?x?xf32>
  %one = arith.constant 1.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  memref.store %one, %t[%c1, %c1] : memref<?x?xf32>
  %v = memref.load %t[%c1, %c1] : memref<?x?xf32>
  memref.store %v, %Y[%c0] : memref<1xf32>
  return
}
