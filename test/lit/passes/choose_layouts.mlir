// RUN: tk-opt %s --tk-choose-layouts | FileCheck %s
// RUN: tk-opt %s --tk-choose-layouts=target=cuda | FileCheck %s --check-prefix=GPU
// GPU-NOT: memref<6x16xf32>

// Channels go last in the first convolution's result, and in what follows it. The second must give
// its parameter in the source's order, so it is copied.
// CHECK: tk.compute "C" %[[C:.+]][%{{.+}}, %{{.+}}] reduce {{.+}} : memref<6x16xf32>
// CHECK: tk.compute "R" %[[R:.+]][%[[X:.+]], %[[F:.+]]] : memref<6x16xf32>
// CHECK:   memref.load %[[C]][%[[X]], %[[F]]]
// CHECK: tk.compute "Y" %[[Y:.+]][%{{.+}}, %{{.+}}] reduce add(%[[K:[a-z0-9]+]] {{.+}} : memref<4x16xf32>
// CHECK:   memref.load %[[R]][%{{.+}}, %[[K]]]
// CHECK: tk.compute "Y.ordered" %arg2[%[[F:.+]], %[[X:.+]]] : memref<16x4xf32>
// CHECK:   memref.load %[[Y]][%[[X]], %[[F]]]
func.func @chain(%X: memref<16x8xf32>, %W: memref<16x16x3xf32> {tk.bound}, %Y: memref<16x4xf32>) {
  %C = tk.alloc : memref<16x6xf32>
  tk.compute "C" %C[%f, %x] reduce add(%c in 16, %r in 3) : memref<16x6xf32> {
    %u = arith.addi %x, %r : index
    %a = memref.load %X[%c, %u] : memref<16x8xf32>
    %w = memref.load %W[%f, %c, %r] : memref<16x16x3xf32>
    %p = arith.mulf %a, %w : f32
    tk.yield %p : f32
  }
  %R = tk.alloc : memref<16x6xf32>
  tk.compute "R" %R[%f, %x] : memref<16x6xf32> {
    %c = memref.load %C[%f, %x] : memref<16x6xf32>
    %r = math.tanh %c : f32
    tk.yield %r : f32
  }
  tk.compute "Y" %Y[%f, %x] reduce add(%c in 16, %r in 3) : memref<16x4xf32> {
    %u = arith.addi %x, %r : index
    %a = memref.load %R[%c, %u] : memref<16x6xf32>
    %w = memref.load %W[%f, %c, %r] : memref<16x16x3xf32>
    %p = arith.mulf %a, %w : f32
    tk.yield %p : f32
  }
  return
}
