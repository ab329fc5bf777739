// RUN: tk-opt %s --tk-vectorize=target=cpu:haswell --tk-simplify --tk-narrow-lanes=target=cpu:haswell | FileCheck %s

// One load, with no branch around it and no select after it.
// CHECK-LABEL: func @padded
// CHECK-NOT:  xindex>
// CHECK:      %[[PAD:.+]] = arith.constant dense<-1.000000e+00>
// CHECK-NOT:  xindex>
// CHECK:      arith.constant dense<[0, -1, -2, -3]> : vector<4xi32>
// CHECK:      arith.constant dense<[0, 1, 2, 3]> : vector<4xi32>
// CHECK:      %[[SIGNS:.+]] = arith.andi {{.+}} : vector<4xi32>
// CHECK:      %[[LIVE:.+]] = arith.cmpi slt, %[[SIGNS]]
// CHECK-NOT:  scf.if
// CHECK:      %[[X:.+]] = vector.maskedload %arg0[%{{.+}}], %[[LIVE]], %[[PAD]]
// CHECK-NEXT: vector.store %[[X]]
func.func @padded(%X: memref<?xf32>, %Y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant -1.0 : f32
  %n = tk.dim %X[0] : memref<?xf32>
  tk.for %o in 100 {
    tk.for %l in 4 vectorize {
      %j = arith.addi %o, %l : index
      %i = arith.subi %j, %c1 : index
      %from = arith.cmpi sge, %i, %c0 : index
      %below = arith.cmpi slt, %i, %n : index
      %inside = arith.andi %from, %below : i1
      %v = scf.if %inside -> f32 {
        %x = memref.load %X[%i] : memref<?xf32>
        scf.yield %x : f32
      } else {
        scf.yield %pad : f32
      }
      memref.store %v, %Y[%j] : memref<?xf32>
    }
  }
  return
}

// The last lane is live if any is.
// CHECK-LABEL: func @any_lane
// CHECK-NOT: vector.reduction
// CHECK:     arith.constant dense<[0, -1, -2, -3]> : vector<4xi64>
// CHECK:     arith.cmpi sgt, %{{.+}}, %c-3
// CHECK-NOT: vector.reduction
func.func @any_lane(%Y: memref<4xf64>, %v: f64) {
  tk.for %o in 100 {
    tk.for %l in 4 vectorize {
      %live = arith.cmpi sge, %l, %o : index
      scf.if %live { memref.store %v, %Y[%l] : memref<4xf64> }
    }
  }
  return
}

// CHECK-LABEL: func @quotient
// CHECK-NOT: arith.divui {{.+}} : vector
// CHECK:     arith.shrui {{.+}} : vector<4xi32>
// CHECK-NOT: arith.divui {{.+}} : vector
func.func @quotient(%Y: memref<?xi32>, %n: index) {
  tk.for %o in 100 {
    tk.for %l in 4 vectorize {
      %i = arith.addi %o, %l : index
      %q = arith.divui %i, %n : index
      %y = arith.index_cast %q : index to i32
      memref.store %y, %Y[%i] : memref<?xi32>
    }
  }
  return
}

// A scalar may be so large that moving it to the other side would wrap.
// CHECK-LABEL: func @wild
// CHECK: arith.cmpi sge, {{.+}} : vector<4xindex>
func.func @wild(%Y: memref<4xf32>, %v: f32, %n: index) {
  tk.for %l in 4 vectorize {
    %live = arith.cmpi sge, %l, %n : index
    scf.if %live { memref.store %v, %Y[%l] : memref<4xf32> }
  }
  return
}
