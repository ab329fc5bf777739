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

// An exporter's mask: its range of i64 is inlined, and then so is the mask, which is now cheap.
// CHECK-LABEL: func @exported_mask
// CHECK-NOT:     tk.alloc
// CHECK:         tk.compute "Y" %arg1[%{{.+}}, %[[T:.+]], %[[S:.+]]]
// CHECK-NOT:       i64
// CHECK:           arith.cmpi sle, %[[S]], %[[T]] : index
func.func @exported_mask(%X: memref<8x16x16xf32>, %Y: memref<8x16x16xf32>) {
  %zero = arith.constant 0.0 : f32
  %masked = arith.constant 0xFF800000 : f32
  %R = tk.alloc : memref<16xi64>
  %B = tk.alloc : !M
  tk.compute "R" %R[%i] : memref<16xi64> {
    %r = arith.index_cast %i : index to i64
    tk.yield %r : i64
  }
  tk.compute "B" %B[%t, %s] : !M {
    %own = memref.load %R[%t] : memref<16xi64>
    %key = memref.load %R[%s] : memref<16xi64>
    %sees = arith.cmpi sle, %key, %own : i64
    %b = arith.select %sees, %zero, %masked : f32
    tk.yield %b : f32
  }
  tk.compute "Y" %Y[%h, %t, %s] : memref<8x16x16xf32> {
    %x = memref.load %X[%h, %t, %s] : memref<8x16x16xf32>
    %b = memref.load %B[%t, %s] : !M
    %y = arith.addf %x, %b : f32
    tk.yield %y : f32
  }
  return
}

// An extent that is counted in i64 is the same as one that is counted in indices.
// CHECK-LABEL: func @exported_extent
// CHECK:         %[[N:.+]] = arith.muli %{{.+}} : index
// CHECK:         tk.compute "Y" %arg1[%{{.+}}] reduce add(%{{.+}} in %[[N]], %{{.+}} in %[[N]])
func.func @exported_extent(%X: memref<?xf32>, %Y: memref<16xf32>) {
  %one = arith.constant 1.0 : f32
  %c4 = arith.constant 4 : index
  %four = arith.constant 4 : i64
  %batch = tk.dim %X[0] : memref<?xf32>
  %heads = arith.muli %batch, %c4 : index
  %wide = arith.index_cast %batch : index to i64
  %product = arith.muli %wide, %four : i64
  %again = arith.index_cast %product : i64 to index
  tk.compute "Y" %Y[%i] reduce add(%j in %heads, %k in %again) : memref<16xf32> {
    tk.yield %one : f32
  }
  return
}
