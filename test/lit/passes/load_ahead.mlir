// RUN: tk-opt %s --tk-load-ahead | FileCheck %s

// %X moves ahead, under a copy of its guard. All blocks share %G, and the steps write %Y.
// CHECK:      %[[K:.+]] = tk.alloc local : memref<4xf32>
// CHECK:      in 4 unroll
// CHECK:        scf.if
// CHECK-NEXT:     %[[X:.+]] = memref.load %arg0
// CHECK:          memref.store %[[X]], %[[K]]
// CHECK:      in 4 unroll
// CHECK:        scf.if
// CHECK:          memref.load %[[K]]
// CHECK-NEXT:     memref.load %arg1
// CHECK-NEXT:     memref.load %arg2
func.func @f(%X: memref<?xf32>, %G: memref<4xf32>, %Y: memref<?xf32>, %n: index) {
  %c4 = arith.constant 4 : index
  tk.for %b in %n blockIdx.x { tk.for %t in 1 threadIdx.x { tk.for %s in 4 unroll {
    %first = arith.muli %b, %c4 : index
    %i = arith.addi %first, %s : index
    %inside = arith.cmpi slt, %i, %n : index
    scf.if %inside {
      %x = memref.load %X[%i] : memref<?xf32>
      %g = memref.load %G[%s] : memref<4xf32>
      %y = memref.load %Y[%i] : memref<?xf32>
      %sum = math.fma %x, %g, %y : f32
      memref.store %sum, %Y[%i] : memref<?xf32>
    }
  } } }
  return
}
