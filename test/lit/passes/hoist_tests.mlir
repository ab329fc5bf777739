// RUN: tk-opt %s --tk-prove-bounds --tk-hoist-tests --tk-hoist-tests | FileCheck %s

// CHECK-LABEL: func @row
// CHECK:         scf.if
// CHECK:           memref.load %arg1[]
// CHECK:           tk.expect
// CHECK:           tk.for
// CHECK-NEXT:        memref.load %arg0
func.func @row(%T: memref<9x?xf32> {tk.shape = "_,D"}, %I: memref<i32>, %Y: memref<?xf32> {tk.shape = "D"}) {
  %n = tk.dim %Y[0] : memref<?xf32>
  tk.for %d in %n {
    %token = memref.load %I[] : memref<i32>
    %at = arith.index_cast %token : i32 to index
    %y = memref.load %T[%at, %d] : memref<9x?xf32>
    memref.store %y, %Y[%d] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @chase
// CHECK:         tk.for
// CHECK:           tk.expect
func.func @chase(%T: memref<9xindex>, %I: memref<index>) {
  tk.for %step in 5 {
    %at = memref.load %I[] : memref<index>
    %next = memref.load %T[%at] : memref<9xindex>
    memref.store %next, %I[] : memref<index>
  }
  return
}

// CHECK-LABEL: func @after_a_barrier
// CHECK:         tk.barrier
// CHECK:         tk.expect
func.func @after_a_barrier(%T: memref<9xindex>, %I: memref<index>, %Y: memref<32xindex>) {
  tk.for %t in 32 threadIdx.x {
    tk.for %round in 5 {
      tk.barrier
      %at = memref.load %I[] : memref<index>
      %y = memref.load %T[%at] : memref<9xindex>
      memref.store %y, %Y[%t] : memref<32xindex>
    }
  }
  return
}
