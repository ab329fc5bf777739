// RUN: tk-opt %s --tk-simplify=target=cpu:x86-64-v3 --tk-vectorize=target=cpu:x86-64-v3 --tk-unroll=target=cpu:x86-64-v3 \
// RUN:   --tk-load-words=target=cpu:x86-64-v3 | FileCheck %s

// CHECK-LABEL: func @in_one_run
// CHECK:         %[[B:.+]] = vector.load {{.*}} vector<16xi8>
// CHECK-NEXT:    %[[H:.+]] = arith.extsi %[[B]] : vector<16xi8> to vector<16xi16>
// CHECK-NEXT:    %[[W:.+]] = vector.bitcast %[[H]] : vector<16xi16> to vector<8xi32>
// CHECK-NEXT:    vector.store %[[W]]
func.func @in_one_run(%X: memref<16xi8>, %Y: memref<8xi32>) {
  %c1 = arith.constant 1 : index
  tk.for %k in 8 vectorize {
    %even = arith.addi %k, %k : index
    %odd = arith.addi %even, %c1 : index
    %x = memref.load %X[%even] : memref<16xi8>
    %y = memref.load %X[%odd] : memref<16xi8>
    %a = arith.extsi %x : i8 to i16
    %b = arith.extsi %y : i8 to i16
    %word = tk.pack %a, %b : i16
    memref.store %word, %Y[%k] : memref<8xi32>
  }
  return
}

// Four rows of four words are loaded whole, and transposed as words.
// CHECK-LABEL: func @far_apart
// CHECK-NOT:     vector.gather
// CHECK-COUNT-4: vector.load {{.*}} vector<8xi16>
// CHECK-NOT:     vector.gather
// CHECK:         vector.shuffle {{.*}} : vector<4xi32>, vector<4xi32>
// CHECK-NOT:     vector.gather
func.func @far_apart(%X: memref<400xi16>, %Y: memref<16xi32>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c100 = arith.constant 100 : index
  tk.for %k in 4 unroll {
    tk.for %j in 4 vectorize {
      %row = arith.muli %j, %c100 : index
      %twice = arith.addi %k, %k : index
      %even = arith.addi %row, %twice : index
      %odd = arith.addi %even, %c1 : index
      %a = memref.load %X[%even] : memref<400xi16>
      %b = memref.load %X[%odd] : memref<400xi16>
      %word = tk.pack %a, %b : i16
      %step = arith.muli %k, %c4 : index
      %place = arith.addi %step, %j : index
      memref.store %word, %Y[%place] : memref<16xi32>
    }
  }
  return
}
