// RUN: tk-opt %s --tk-roll-edges=target=cpu:haswell | FileCheck %s
// RUN: tk-opt %s --tk-roll-edges=target=cuda | FileCheck %s --check-prefix=GPU

// GPU-NOT: arith.minsi

// The tile is copied, and one loop stores as many of its rows as there are. That takes a reduction
// which is known to be long, and lanes that lie side by side.
// CHECK-LABEL: func @edges
func.func @edges(%X: memref<?xf32>, %Y: memref<?xf32>, %m: index, %n: index, %k: index) {
  %c8 = arith.constant 8 : index
  %c65 = arith.constant 65 : index
  %is_short = arith.cmpi slt, %k, %c65 : index
  scf.if %is_short {
    // CHECK:     tk.alloc local
    // CHECK-NOT: tk.alloc
    // CHECK:     tk.for %{{.+}} in 4 unroll
    // CHECK:       scf.if
    // CHECK:     } else {
    %tile = tk.alloc local : memref<32xf32>
    tk.for %s in %k {
      %x = memref.load %X[%s] : memref<?xf32>
      memref.store %x, %tile[%c8] : memref<32xf32>
    }
    tk.for %r in 4 unroll {
      %inside = arith.cmpi slt, %r, %m : index
      scf.if %inside {
        tk.for %l in 8 vectorize {
          %row = arith.muli %r, %c8 : index
          %at = arith.addi %row, %l : index
          %v = memref.load %tile[%at] : memref<32xf32>
          memref.store %v, %Y[%at] : memref<?xf32>
        }
      }
    }
  } else {
    // CHECK:      %[[TILE:.+]] = tk.alloc local
    // CHECK:      %[[COPY:.+]] = tk.alloc local : memref<32xf32>
    // CHECK:      tk.for %{{.+}} in {{.*}}4 unroll
    // CHECK:        tk.for %{{.+}} in {{.*}}8 vectorize
    // CHECK:          %[[V:.+]] = memref.load %[[TILE]][%[[AT:.+]]]
    // CHECK-NEXT:     memref.store %[[V]], %[[COPY]][%[[AT]]]
    // CHECK:      %[[ROWS:.+]] = arith.minsi
    // CHECK-NEXT: tk.for %{{.+}} in %[[ROWS]] {
    // CHECK-NOT:    scf.if
    // CHECK:        memref.load %[[COPY]]
    %tile = tk.alloc local : memref<32xf32>
    tk.for %s in %k {
      %x = memref.load %X[%s] : memref<?xf32>
      memref.store %x, %tile[%c8] : memref<32xf32>
    }
    tk.for %r in 4 unroll {
      %inside = arith.cmpi slt, %r, %m : index
      scf.if %inside {
        tk.for %l in 8 vectorize {
          %row = arith.muli %r, %c8 : index
          %at = arith.addi %row, %l : index
          %v = memref.load %tile[%at] : memref<32xf32>
          memref.store %v, %Y[%at] : memref<?xf32>
        }
      }
    }
    // CHECK-NOT: tk.alloc
    // CHECK:     tk.for %{{.+}} in 4 unroll
    // CHECK:       scf.if
    // CHECK:         memref.load %[[TILE]]
    tk.for %r in 4 unroll {
      %inside = arith.cmpi slt, %r, %m : index
      scf.if %inside {
        tk.for %l in 8 vectorize {
          %row = arith.muli %r, %c8 : index
          %at = arith.addi %row, %l : index
          %column = arith.muli %l, %n : index
          %across = arith.addi %column, %r : index
          %v = memref.load %tile[%at] : memref<32xf32>
          memref.store %v, %Y[%across] : memref<?xf32>
        }
      }
    }
  }
  return
}
