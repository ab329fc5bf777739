// RUN: tk-opt %s --tk-flatten --tk-unit-strides=target=cpu --tk-unit-strides=target=cpu --tk-simplify --tk-vectorize=target=cpu | FileCheck %s
// RUN: tk-opt %s --tk-flatten --tk-unit-strides | FileCheck %s --check-prefix=GPU
// GPU-NOT: scf.if

// One copy serves both parameters, however often the pass runs.
// CHECK-LABEL: func @sum
// CHECK:     %[[BOTH:.+]] = arith.andi
// CHECK:     scf.if %[[BOTH]] {
// CHECK-NOT:   scf.if
// CHECK-COUNT-2: vector.load
// CHECK:     } else {
// CHECK-NOT:   scf.if
// CHECK-COUNT-2: vector.gather
func.func @sum(%A: memref<4x8xf32, strided<[?, ?], offset: ?>>, %B: memref<4x8xf32, strided<[?, ?]>>, %Y: memref<4x8xf32>) {
  tk.for %i in 4 blockIdx.x {
    tk.for %j in 8 vectorize {
      %a = memref.load %A[%i, %j] : memref<4x8xf32, strided<[?, ?], offset: ?>>
      %b = memref.load %B[%i, %j] : memref<4x8xf32, strided<[?, ?]>>
      %y = arith.addf %a, %b : f32
      memref.store %y, %Y[%i, %j] : memref<4x8xf32>
    }
  }
  return
}

// The type tells A's stride, and all lanes read one element of B.
// CHECK-LABEL: func @no_gain
// CHECK-NOT: scf.if
func.func @no_gain(%A: memref<4x8xf32, strided<[?, 1]>>, %B: memref<4xf32, strided<[?]>>, %Y: memref<4x8xf32>) {
  tk.for %i in 4 blockIdx.x {
    tk.for %j in 8 vectorize {
      %a = memref.load %A[%i, %j] : memref<4x8xf32, strided<[?, 1]>>
      %b = memref.load %B[%i] : memref<4xf32, strided<[?]>>
      %y = arith.addf %a, %b : f32
      memref.store %y, %Y[%i, %j] : memref<4x8xf32>
    }
  }
  return
}
