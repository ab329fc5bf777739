// RUN: tk-opt %s --tk-forward-stores=target=cpu | FileCheck %s

// CHECK-LABEL: func @gone
// CHECK-NOT:  tk.alloc
// CHECK:      %[[SUM:.+]] = arith.addf %arg1, %arg1
// CHECK-NEXT: vector.store %[[SUM]], %arg0
func.func @gone(%Y: memref<4xf32>, %v: vector<4xf32>) {
  %c0 = arith.constant 0 : index
  %T = tk.alloc local : memref<4xf32>
  vector.store %v, %T[%c0] : memref<4xf32>, vector<4xf32>
  %a = vector.load %T[%c0] : memref<4xf32>, vector<4xf32>
  %b = arith.addf %a, %v : vector<4xf32>
  vector.store %b, %T[%c0] : memref<4xf32>, vector<4xf32>
  %c = vector.load %T[%c0] : memref<4xf32>, vector<4xf32>
  vector.store %c, %Y[%c0] : memref<4xf32>, vector<4xf32>
  return
}

// A part is read, a part is overwritten, and then a place that is not known.
// CHECK-LABEL: func @kept
// CHECK:      vector.store
// CHECK-NEXT: memref.load
// CHECK-NEXT: vector.store
// CHECK-NEXT: memref.store
// CHECK-NEXT: vector.load
// CHECK-NEXT: memref.store
// CHECK-NEXT: memref.load
func.func @kept(%v: vector<4xf32>, %i: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %T = tk.alloc local : memref<4xf32>
  vector.store %v, %T[%c0] : memref<4xf32>, vector<4xf32>
  %a = memref.load %T[%c1] : memref<4xf32>
  vector.store %v, %T[%c0] : memref<4xf32>, vector<4xf32>
  memref.store %a, %T[%c0] : memref<4xf32>
  %b = vector.load %T[%c0] : memref<4xf32>, vector<4xf32>
  memref.store %a, %T[%i] : memref<4xf32>
  %c = memref.load %T[%c0] : memref<4xf32>
  return
}
