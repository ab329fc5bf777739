// RUN: tk-opt %s --tk-to-gpu --tk-report-faults | FileCheck %s

// Two equal groups share a kernel, and each launch has its own number.
// CHECK-LABEL: func @twice
// CHECK:         %[[WORD:.+]] = gpu.alloc () {tk.faults = [
// CHECK-SAME:      "the load at report_faults.mlir:[[@LINE+12]] went out of bounds of argument 0 in dimension 0",
// CHECK-SAME:      "the load at report_faults.mlir:[[@LINE+16]] went out of bounds of argument 1 in dimension 0"]}
// CHECK:         gpu.launch_func @tk_kernels::@tk_twice_0 {{.*}} %[[WORD]] : memref<1xi32>, %c1_i32 : i32)
// CHECK:         gpu.launch_func @tk_kernels::@tk_twice_0 {{.*}} %[[WORD]] : memref<1xi32>, %c2_i32 : i32)
// CHECK:       gpu.func @tk_twice_0({{.*}}, %[[OWN:[a-z0-9]+]]: memref<1xi32>, %[[NUMBER:[a-z0-9]+]]: i32)
// CHECK:         scf.if
// CHECK:           memref.store %[[NUMBER]], %[[OWN]]
// CHECK-NOT:   gpu.func
func.func @twice(%A: memref<8xf32>, %B: memref<8xf32>, %I: memref<4xi64>, %J: memref<4xi64>, %X: memref<4xf32>, %Y: memref<4xf32>) {
  tk.compute "X" %X[%i] : memref<4xf32> {
    %at = memref.load %I[%i] : memref<4xi64>
    %k = arith.index_cast %at : i64 to index
    %a = memref.load %A[%k] : memref<8xf32>
    tk.yield %a : f32 }
  tk.compute "Y" %Y[%i] : memref<4xf32> {
    %at = memref.load %J[%i] : memref<4xi64>
    %k = arith.index_cast %at : i64 to index
    %b = memref.load %B[%k] : memref<8xf32>
    tk.yield %b : f32 }
  return
}
