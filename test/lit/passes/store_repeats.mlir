// RUN: tk-opt %s --tk-store-repeats | FileCheck %s
// RUN: tk-opt %s --tk-store-repeats=target=cuda | not grep terms
// RUN: tk-run %s --function down_columns --size R=37,C=21 --check

// The temporary has the order of the stage that reads it last.
// CHECK-LABEL: func @down_columns
// CHECK:      tk.compute "sum.terms" %[[E:.+]][%[[R:.+]], %[[C:.+]]] :
// CHECK-NEXT:   memref.load %arg0[%[[R]], %[[C]]]
// CHECK-NEXT:   math.exp
// CHECK-NOT:  math.exp
// CHECK:      tk.compute "sum" %{{.+}}[%[[C:.+]]] reduce add(%[[R:.+]] in
// CHECK-NEXT:   memref.load %[[E]][%[[R]], %[[C]]]
// CHECK-NOT:  math.exp
// CHECK:      return
func.func @down_columns(%X: memref<?x?xf32> {tk.shape = "R,C"}, %Y: memref<?x?xf32> {tk.shape = "R,C"}) {
  %R = tk.dim %X[0] : memref<?x?xf32>
  %C = tk.dim %X[1] : memref<?x?xf32>
  %sum = tk.alloc(%C) : memref<?xf32>
  tk.compute "sum" %sum[%c] reduce add(%r in %R) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %e = math.exp %x : f32
    tk.yield %e : f32
  }
  tk.compute "Y" %Y[%r, %c] : memref<?x?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %e = math.exp %x : f32
    %s = memref.load %sum[%c] : memref<?xf32>
    %y = arith.divf %e, %s : f32
    tk.yield %y : f32
  }
  return
}

// The sum takes only some of the columns, and then other values altogether.
// CHECK-LABEL: func @different
// CHECK-NOT: terms
func.func @different(%X: memref<8x8xf32>, %Y: memref<8x8xf32>, %Z: memref<8x8xf32>) {
  %some = tk.alloc : memref<8xf32>
  tk.compute "some" %some[%r] reduce add(%c in 4) : memref<8xf32> {
    %x = memref.load %X[%r, %c] : memref<8x8xf32>
    %e = math.exp %x : f32
    tk.yield %e : f32
  }
  tk.compute "Y" %Y[%r, %c] : memref<8x8xf32> {
    %x = memref.load %X[%r, %c] : memref<8x8xf32>
    %e = math.exp %x : f32
    %s = memref.load %some[%r] : memref<8xf32>
    %y = arith.divf %e, %s : f32
    tk.yield %y : f32
  }
  %other = tk.alloc : memref<8xf32>
  tk.compute "other" %other[%r] reduce add(%c in 8) : memref<8xf32> {
    %x = memref.load %X[%r, %c] : memref<8x8xf32>
    %two = arith.constant 2.0 : f32
    %p = arith.mulf %x, %two : f32
    %e = math.exp %p : f32
    tk.yield %e : f32
  }
  tk.compute "Z" %Z[%r, %c] : memref<8x8xf32> {
    %x = memref.load %X[%r, %c] : memref<8x8xf32>
    %three = arith.constant 3.0 : f32
    %p = arith.mulf %x, %three : f32
    %e = math.exp %p : f32
    %s = memref.load %other[%r] : memref<8xf32>
    %y = arith.divf %e, %s : f32
    tk.yield %y : f32
  }
  return
}

// CHECK-LABEL: func @overwritten
// CHECK-NOT: terms
func.func @overwritten(%X: memref<8x8xf32>, %Y: memref<8x8xf32>, %v: f32) {
  %sum = tk.alloc : memref<8xf32>
  tk.compute "sum" %sum[%r] reduce add(%c in 8) : memref<8xf32> {
    %x = memref.load %X[%r, %c] : memref<8x8xf32>
    %e = math.exp %x : f32
    tk.yield %e : f32
  }
  tk.compute "X" %X[%r, %c] : memref<8x8xf32> { tk.yield %v : f32 }
  tk.compute "Y" %Y[%r, %c] : memref<8x8xf32> {
    %x = memref.load %X[%r, %c] : memref<8x8xf32>
    %e = math.exp %x : f32
    %s = memref.load %sum[%r] : memref<8xf32>
    %y = arith.divf %e, %s : f32
    tk.yield %y : f32
  }
  return
}
