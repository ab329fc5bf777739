// RUN: tk-opt %s --tk-peel-tails=target=cpu:haswell --canonicalize | FileCheck %s

// Both tiles of the row touch an end, so there is no copy for a tile that touches none.
// CHECK-LABEL: func @short_row
// CHECK:     tk.for %{{.+}} in 2 unroll
// CHECK:       vectorize
// CHECK-NOT:   vectorize
func.func @short_row(%X: memref<14xf32>, %Y: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c14 = arith.constant 14 : index
  %zero = arith.constant 0.0 : f32
  tk.for %o in 2 {
    tk.for %l in 8 vectorize {
      %start = arith.muli %o, %c8 : index
      %j = arith.addi %start, %l : index
      %i = arith.subi %j, %c1 : index
      %from = arith.cmpi sge, %i, %c0 : index
      %below = arith.cmpi slt, %i, %c14 : index
      %inside = arith.andi %from, %below : i1
      %v = scf.if %inside -> f32 {
        %x = memref.load %X[%i] : memref<14xf32>
        scf.yield %x : f32
      } else {
        scf.yield %zero : f32
      }
      memref.store %v, %Y[%j] : memref<16xf32>
    }
  }
  return
}

// No tile straddles 64, but one straddles 60.
// CHECK-LABEL: func @between_tiles
// CHECK:     %[[START:.+]] = arith.muli
// CHECK:     vectorize
// CHECK:       %[[J:.+]] = arith.addi %[[START]]
// CHECK:       arith.subi %c63, %{{.+}}
// CHECK:       arith.cmpi slt, %[[J]], %c60
func.func @between_tiles(%Y: memref<128xi1>, %Z: memref<128xi1>, %o: index) {
  %c8 = arith.constant 8 : index
  %c60 = arith.constant 60 : index
  %c64 = arith.constant 64 : index
  %start = arith.muli %o, %c8 : index
  tk.for %l in 8 vectorize {
    %j = arith.addi %start, %l : index
    %first_half = arith.cmpi slt, %j, %c64 : index
    %early = arith.cmpi slt, %j, %c60 : index
    memref.store %first_half, %Y[%j] : memref<128xi1>
    memref.store %early, %Z[%j] : memref<128xi1>
  }
  return
}

// One tile at most is left over, so it needs no loop.
// CHECK-LABEL: func @one_tail
// CHECK:      tk.for %{{.+}} in %{{.+}} {
// CHECK:        vectorize
// CHECK-NOT:  tk.for
// CHECK:      scf.if
// CHECK-NEXT:   arith.muli
// CHECK-NEXT:   vectorize
func.func @one_tail(%Y: memref<?xf32>, %v: f32) {
  %n = tk.dim %Y[0] : memref<?xf32>
  tk.for %i in %n vectorize { memref.store %v, %Y[%i] : memref<?xf32> }
  return
}

// Here the guard's limit is not the loop's, and any number of tiles may be partial.
// CHECK-LABEL: func @many_tails
// CHECK:      tk.for %{{.+}} in %{{.+}} {
// CHECK:        vectorize
// CHECK:      tk.for %{{.+}} in %{{.+}} {
// CHECK:        vectorize
func.func @many_tails(%X: memref<?xf32>, %Y: memref<?xf32>, %v: f32) {
  %m = tk.dim %X[0] : memref<?xf32>
  %n = tk.dim %Y[0] : memref<?xf32>
  tk.for %i in %n vectorize {
    %inside = arith.cmpi slt, %i, %m : index
    %y = scf.if %inside -> f32 {
      %x = memref.load %X[%i] : memref<?xf32>
      scf.yield %x : f32
    } else {
      scf.yield %v : f32
    }
    memref.store %y, %Y[%i] : memref<?xf32>
  }
  return
}
