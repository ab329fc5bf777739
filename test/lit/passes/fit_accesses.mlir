// RUN: tk-opt %s --tk-fit-accesses=target=cpu:x86-64-v3 --cse | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: tk-opt %s --tk-fit-accesses=target=cpu:x86-64-v4 --cse | FileCheck %s --check-prefixes=CHECK,AVX512

// CHECK-LABEL: func @tail
// AVX512:   vector.maskedstore
// AVX2:     arith.cmpi eq, %[[N:.+]], %c8
// AVX2:       vector.store {{.+}}vector<8xf32>
// AVX2:     else
// AVX2:       arith.andi %[[N]], %c4
// AVX2:         vector.store {{.+}}vector<4xf32>
// AVX2:       arith.andi %[[N]], %c2
// AVX2:         vector.store {{.+}}vector<2xf32>
// AVX2:       arith.andi %[[N]], %c1
// AVX2:         vector.store {{.+}}vector<1xf32>
// AVX2-NOT: maskedstore
func.func @tail(%Y: memref<?xf32>, %v: vector<8xf32>, %i: index, %n: index) {
  %live = vector.create_mask %n : vector<8xi1>
  vector.maskedstore %Y[%i], %live, %v : memref<?xf32>, vector<8xi1>, vector<8xf32>
  return
}

// CHECK-LABEL: func @constant_mask
// AVX512: vector.maskedstore
// AVX2:   %[[LIVE:.+]] = vector.shuffle %arg1, %arg1 [1, 2, 3]
// AVX2:   vector.store %[[LIVE]], %arg0[%c1
func.func @constant_mask(%Y: memref<?xf32>, %v: vector<4xf32>) {
  %c0 = arith.constant 0 : index
  %live = arith.constant dense<[false, true, true, true]> : vector<4xi1>
  vector.maskedstore %Y[%c0], %live, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  return
}

// CHECK-LABEL: func @seven_lanes
// CHECK:  vector.create_mask %c7 : vector<8xi1>
// CHECK:  vector.maskedload %arg0
// CHECK:  vector.store {{.+}}vector<7xf32>
// CHECK:  vector.load {{.+}}vector<7xf32>
// AVX2:   vector.store %{{.+}}, %arg0{{.+}}vector<7xf32>
// AVX512: vector.maskedstore %arg0
func.func @seven_lanes(%X: memref<?xf32>, %i: index) {
  %own = tk.alloc local : memref<7xf32>
  %x = vector.load %X[%i] : memref<?xf32>, vector<7xf32>
  vector.store %x, %own[%i] : memref<7xf32>, vector<7xf32>
  %y = vector.load %own[%i] : memref<7xf32>, vector<7xf32>
  vector.store %y, %X[%i] : memref<?xf32>, vector<7xf32>
  return
}
