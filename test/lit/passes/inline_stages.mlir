// RUN: tk-opt %s --tk-inline-stages=target=cpu | FileCheck %s
!M = memref<16x16xf32>

// CHECK-LABEL: func @read_once
// CHECK-NOT:     tk.alloc
// CHECK:         tk.compute "Y" %arg1[%[[I:.+]]] reduce add(%[[J:.+]] in 16)
// CHECK-NEXT:      memref.load %arg0[%[[J]], %[[I]]]
// CHECK-NEXT:      math.exp
func.func @read_once(%X: !M, %Y: memref<16xf32>) {
  %T = tk.alloc : !M
  tk.compute "T" %T[%i, %j] : !M {
    %x = memref.load %X[%j, %i] : !M
    %e = math.exp %x : f32
    tk.yield %e : f32
  }
  tk.compute "Y" %Y[%i] reduce add(%j in 16) : memref<16xf32> {
    %t = memref.load %T[%i, %j] : !M
    tk.yield %t : f32
  }
  return
}

// A product would compute its rows again for each block of columns.
// CHECK-LABEL: func @rows_of_a_product
// CHECK:         tk.compute "T"
// CHECK:         tk.compute "Y"
// CHECK-NOT:       math.exp
func.func @rows_of_a_product(%X: !M, %W: !M, %Y: !M) {
  %T = tk.alloc : !M
  tk.compute "T" %T[%i, %j] : !M {
    %x = memref.load %X[%i, %j] : !M
    %e = math.exp %x : f32
    tk.yield %e : f32
  }
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 16) : !M {
    %t = memref.load %T[%i, %k] : !M
    %w = memref.load %W[%k, %j] : !M
    %p = arith.mulf %t, %w : f32
    tk.yield %p : f32
  }
  return
}

// X may be the very tensor that "Z" overwrites.
// CHECK-LABEL: func @twin_in_between
// CHECK:         tk.compute "T"
// CHECK:         tk.compute "Z"
func.func @twin_in_between(%X: !M, %Z: !M {tk.in_place = array<i64: 0>}, %Y: !M, %v: f32) {
  %T = tk.alloc : !M
  tk.compute "T" %T[%i, %j] : !M {
    %x = memref.load %X[%i, %j] : !M
    tk.yield %x : f32
  }
  tk.compute "Z" %Z[%i, %j] : !M { tk.yield %v : f32 }
  tk.compute "Y" %Y[%i, %j] : !M {
    %t = memref.load %T[%i, %j] : !M
    tk.yield %t : f32
  }
  return
}

// CHECK-LABEL: func @made_of_weights
// CHECK:         tk.compute "T"
func.func @made_of_weights(%X: !M, %W: !M {tk.bound}, %Y: !M) {
  %T = tk.alloc : !M
  tk.compute "T" %T[%i, %j] : !M {
    %w = memref.load %W[%i, %j] : !M
    %e = math.exp %w : f32
    tk.yield %e : f32
  }
  tk.compute "Y" %Y[%i, %j] : !M {
    %t = memref.load %T[%i, %j] : !M
    %x = memref.load %X[%i, %j] : !M
    %p = arith.mulf %t, %x : f32
    tk.yield %p : f32
  }
  return
}
