// RUN: tk-opt %s --tk-fold-constants=target=cpu | FileCheck %s

// CHECK-LABEL: func @batch_norm
// CHECK:         tk.compute "Y.folded" %[[SCALE:.+]][%{{.+}}] : memref<16xf32>
// CHECK:           math.rsqrt
// CHECK:         tk.compute "Y" %arg2[%{{.+}}, %[[C:.+]]] :
// CHECK-NOT:       math.rsqrt
// CHECK:           memref.load %[[SCALE]][%[[C]]]
func.func @batch_norm(%X: memref<?x16xf32> {tk.shape = "N,_"}, %V: memref<16xf32> {tk.bound},
                      %Y: memref<?x16xf32> {tk.shape = "N,_"}) {
  tk.compute "Y" %Y[%n, %c] : memref<?x16xf32> {
    %x = memref.load %X[%n, %c] : memref<?x16xf32>
    %v = memref.load %V[%c] : memref<16xf32>
    %s = math.rsqrt %v : f32
    %y = arith.mulf %x, %s : f32
    tk.yield %y : f32
  }
  return
}

// Lanes run along the channels, so the weights get those last.
// CHECK-LABEL: func @depthwise
// CHECK:         tk.compute "Y.folded" %{{.+}} : memref<3x16xf32>
func.func @depthwise(%X: memref<10x16xf32>, %W: memref<16x3xf32> {tk.bound}, %Y: memref<8x16xf32>) {
  tk.compute "Y" %Y[%x, %c] reduce add(%r in 3) : memref<8x16xf32> {
    %u = arith.addi %x, %r : index
    %a = memref.load %X[%u, %c] : memref<10x16xf32>
    %w = memref.load %W[%c, %r] : memref<16x3xf32>
    %p = arith.mulf %a, %w : f32
    tk.yield %p : f32
  }
  return
}

// CHECK-LABEL: func @not_bound
// CHECK-NOT:     folded
func.func @not_bound(%V: memref<16xf32>, %Y: memref<8x16xf32>) {
  tk.compute "Y" %Y[%n, %c] : memref<8x16xf32> {
    %v = memref.load %V[%c] : memref<16xf32>
    %s = math.rsqrt %v : f32
    tk.yield %s : f32
  }
  return
}
