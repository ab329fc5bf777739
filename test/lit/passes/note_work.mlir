// RUN: tk-opt %s --tk-note-work --tk-note-work --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s

// CHECK-LABEL: func @square
func.func @square(%X: memref<?xf32> {tk.shape = "N"}, %Y: memref<?xf32> {tk.shape = "N"}) {
  // CHECK: memref.load {{.*}} loc(fused<{bytes = "8 * N", flops = "N", line = [[@LINE+2]] : i64, tk.work = 0 : i64}>["
  // CHECK: arith.mulf {{.*}} loc(fused<{{.*}} tk.work = 0 : i64}>["
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %x = memref.load %X[%i] : memref<?xf32>
    %y = arith.mulf %x, %x : f32
    tk.yield %y : f32
  }
  return
}
