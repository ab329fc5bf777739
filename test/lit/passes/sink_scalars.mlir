// RUN: tk-opt %s --tk-sink-scalars=target=cpu | FileCheck %s

// What both sides use stays, and nothing enters a loop.
// CHECK-LABEL: func @edges
// CHECK:      blockIdx.x
// CHECK-NEXT:   arith.muli
// CHECK-NEXT:   scf.if
// CHECK-NEXT:     memref.store
// CHECK-NEXT:   } else {
// CHECK-NEXT:     arith.subi
// CHECK-NEXT:     arith.minsi
// CHECK-NEXT:     tk.for
func.func @edges(%Y: memref<?xindex>, %n: index, %whole: i1) {
  tk.for %i in %n blockIdx.x {
    %place = arith.muli %i, %i : index
    %room = arith.subi %n, %i : index
    %count = arith.minsi %room, %i : index
    scf.if %whole {
      memref.store %i, %Y[%place] : memref<?xindex>
    } else {
      tk.for %j in 4 { memref.store %count, %Y[%place] : memref<?xindex> }
    }
  }
  return
}
