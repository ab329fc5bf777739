// RUN: tk-opt %s --tk-flatten --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @row_major
// CHECK-DAG: %[[COLUMNS:.+]] = tk.dim %arg0[1]
// CHECK-DAG: %[[FLAT:.+]] = memref.reinterpret_cast %arg0 {{.*}} to memref<?xf32>
// CHECK:     tk.for %[[I:.+]] in
// CHECK:     tk.for %[[J:.+]] in
// CHECK:       %[[ROW:.+]] = arith.muli %[[I]], %[[COLUMNS]]
// CHECK:       %[[AT:.+]] = arith.addi %[[ROW]], %[[J]]
// CHECK:       memref.store %arg1, %[[FLAT]][%[[AT]]]
func.func @row_major(%A: memref<4x?xf32>, %v: f32) {
  %n = tk.dim %A[1] : memref<4x?xf32>
  tk.for %i in 4 { tk.for %j in %n { memref.store %v, %A[%i, %j] : memref<4x?xf32> } }
  return
}

// Element [1, 2] of the transposed window is [1 + 2, 2 + 2 * 1] of 8 x 8.
// CHECK-LABEL: func @views
// CHECK-NOT: memref.{{subview|transpose|expand_shape}}
// CHECK:     memref.store %arg1, %arg0[%c28{{.*}}]
func.func @views(%A: memref<64xf32>, %v: f32) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %square = memref.expand_shape %A [[0, 1]] output_shape [8, 8] : memref<64xf32> into memref<8x8xf32>
  %window = memref.subview %square[1, 2] [4, 3] [1, 2]
      : memref<8x8xf32> to memref<4x3xf32, strided<[8, 2], offset: 10>>
  %turned = memref.transpose %window (i, j) -> (j, i)
      : memref<4x3xf32, strided<[8, 2], offset: 10>> to memref<3x4xf32, strided<[2, 8], offset: 10>>
  memref.store %v, %turned[%c1, %c2] : memref<3x4xf32, strided<[2, 8], offset: 10>>
  return
}

// CHECK-LABEL: func @strided_parameter
// CHECK: %[[STRIDE:[^ ]+]] = memref.extract_strided_metadata
// CHECK: tk.for %[[I:.+]] in
// CHECK:   arith.muli %[[I]], %[[STRIDE]]
func.func @strided_parameter(%A: memref<4xf32, strided<[?]>>, %v: f32) {
  tk.for %i in 4 { memref.store %v, %A[%i] : memref<4xf32, strided<[?]>> }
  return
}

// CHECK-LABEL: func @static_strides
// CHECK: memref.reinterpret_cast {{.*}} to memref<19xf32>
func.func @static_strides(%A: memref<3x3xf32, strided<[8, 1]>>, %v: f32) {
  tk.for %i in 3 { memref.store %v, %A[%i, %i] : memref<3x3xf32, strided<[8, 1]>> }
  return
}

// CHECK-LABEL: func @stored_types
// CHECK: %[[T:.+]] = tk.alloc local : memref<12xf32>
// CHECK: %[[BYTE:.+]] = memref.load %{{.+}} : memref<?xi8>
// CHECK: arith.cmpi ne, %[[BYTE]]
// CHECK: vector.store %arg1, %[[T]][%c6{{.*}}] : memref<12xf32>, vector<3xf32>
func.func @stored_types(%M: memref<4xi1>, %v: vector<3xf32>) {
  %c2 = arith.constant 2 : index
  %T = tk.alloc local : memref<4xvector<3xf32>>
  %m = memref.load %M[%c2] : memref<4xi1>
  scf.if %m { memref.store %v, %T[%c2] : memref<4xvector<3xf32>> }
  return
}

// -----
func.func @f(%A: memref<f32>, %v: f32) {
  // expected-error @+1 {{stages must become loops first; run --tk-apply-schedule}}
  tk.compute "A" %A[] : memref<f32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<i1>, %v: i1) {
  // expected-error @+1 {{memref.atomic_rmw cannot work on elements of type i1}}
  %old = memref.atomic_rmw ori %v, %A[] : (i1, memref<i1>) -> i1
  return
}

// -----
func.func @f(%v: f32) {
  %T = memref.alloc() : memref<f32>
  // expected-error @+1 {{this memref comes from no parameter or allocation; run --tk-check}}
  memref.store %v, %T[] : memref<f32>
  return
}
