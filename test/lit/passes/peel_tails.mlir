// RUN: tk-opt %s --tk-peel-tails | FileCheck %s --implicit-check-not=holds --implicit-check-not=settled

// CHECK-LABEL: func @stops_early
// CHECK:      %[[TRIPS:.+]] = arith.minsi
// CHECK-NEXT: tk.for %{{.+}} in %[[TRIPS]] {
// CHECK-NEXT:   memref.store
func.func @stops_early(%A: memref<?xf32>, %v: f32) {
  %n = tk.dim %A[0] : memref<?xf32>
  tk.for %i in 64 {
    %live = arith.cmpi slt, %i, %n : index
    scf.if %live { memref.store %v, %A[%i] : memref<?xf32> }
  }
  return
}

// CHECK-LABEL: func @whole_tiles_first
// CHECK:     tk.for %{{.+}} in 12 {
// CHECK-NOT:   scf.if
// CHECK:       memref.store
// CHECK:     tk.for %{{.+}} in 1 {
// CHECK:       vectorize
// CHECK:         scf.if
func.func @whole_tiles_first(%A: memref<100xf32>, %v: f32) {
  %c8 = arith.constant 8 : index
  %n = arith.constant 100 : index
  tk.for %o in 13 {
    tk.for %l in 8 vectorize {
      %base = arith.muli %o, %c8 : index
      %i = arith.addi %base, %l : index
      %live = arith.cmpi slt, %i, %n : index
      scf.if %live { memref.store %v, %A[%i] : memref<100xf32> }
    }
  }
  return
}

// A bound loop cannot be cut in two.
// CHECK-LABEL: func @branch_between_copies
// CHECK:      blockIdx.x
// CHECK:        scf.if
// CHECK-NOT:      scf.if
// CHECK:          memref.store
// CHECK:        else
// CHECK:          unroll
// CHECK:            scf.if
func.func @branch_between_copies(%A: memref<100xf32>, %v: f32) {
  %c8 = arith.constant 8 : index
  %n = arith.constant 100 : index
  tk.for %o in 13 blockIdx.x {
    tk.for %l in 8 unroll {
      %base = arith.muli %o, %c8 : index
      %i = arith.addi %base, %l : index
      %live = arith.cmpi slt, %i, %n : index
      scf.if %live { memref.store %v, %A[%i] : memref<100xf32> }
    }
  }
  return
}

// CHECK-LABEL: func @threads_meet
// CHECK: tk.for %{{.+}} in 64 {
// CHECK:   scf.if
func.func @threads_meet(%n: index) {
  tk.for %t in 32 threadIdx.x {
    tk.for %i in 64 {
      %live = arith.cmpi slt, %i, %n : index
      scf.if %live { tk.barrier }
    }
  }
  return
}

// The edge is the same for every %i, but a copy of that loop would hold the hot loop again.
// CHECK-LABEL: func @spares_hot_loop
// CHECK:       tk.for %{{.+}} in 100 {
// CHECK-NOT:   tk.for %{{.+}} in 100 {
// CHECK:       scf.if
// CHECK-NOT:   tk.for %{{.+}} in 100 {
// CHECK:       return
func.func @spares_hot_loop(%A: memref<?xf32>, %T: memref<4xf32>, %v: f32) {
  %c4 = arith.constant 4 : index
  %n = tk.dim %A[0] : memref<?xf32>
  tk.for %o in %n {
    %start = arith.muli %o, %c4 : index
    tk.for %j in 3 { memref.store %v, %T[%j] : memref<4xf32> }
    tk.for %i in 7 {
      tk.for %k in 100 {
        tk.for %u in 4 unroll { memref.store %v, %T[%u] : memref<4xf32> }
      }
      tk.for %l in 4 vectorize {
        %at = arith.addi %start, %l : index
        %live = arith.cmpi slt, %at, %n : index
        scf.if %live { memref.store %v, %A[%at] : memref<?xf32> }
      }
    }
  }
  return
}
