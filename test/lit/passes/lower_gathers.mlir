// RUN: tk-opt %s --tk-vectorize=target=cpu:x86-64-v2 --tk-unroll --tk-simplify --tk-lower-gathers=target=cpu:x86-64-v2 --cse | FileCheck %s
// RUN: tk-opt %s --tk-vectorize --tk-unroll --tk-simplify --tk-lower-gathers | FileCheck %s --check-prefix=GPU
// GPU-NOT: vector.shuffle

// The second window ends at the last element that is read.
// CHECK-LABEL: func @every_other
// CHECK: %[[A:.+]] = vector.load %arg0[%c0]{{.+}}vector<4xf32>
// CHECK: %[[B:.+]] = vector.load %arg0[%c3]
// CHECK: vector.shuffle %[[A]], %[[B]] [0, 2, 5, 7]
func.func @every_other(%X: memref<7xf32>, %Y: memref<4xf32>) {
  tk.for %l in 4 vectorize {
    %i = arith.addi %l, %l : index
    %x = memref.load %X[%i] : memref<7xf32>
    memref.store %x, %Y[%l] : memref<4xf32>
  }
  return
}

// A window holds two lanes.
// CHECK-LABEL:   func @rows_of_three
// CHECK-COUNT-6: vector.load %arg0{{.+}}vector<4xf32>
// CHECK-NOT:     vector.{{load|gather}}
// CHECK:         return
func.func @rows_of_three(%X: memref<12xf32>, %Y: memref<4xf32>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  tk.for %l in 4 vectorize {
    %i = arith.muli %l, %c3 : index
    %j = arith.addi %i, %c1 : index
    %k = arith.addi %j, %c1 : index
    %x = memref.load %X[%i] : memref<12xf32>
    %y = memref.load %X[%j] : memref<12xf32>
    %z = memref.load %X[%k] : memref<12xf32>
    %xy = arith.addf %x, %y : f32
    %xyz = arith.addf %xy, %z : f32
    memref.store %xyz, %Y[%l] : memref<4xf32>
  }
  return
}

// CHECK-LABEL: func @halved
// CHECK-NOT: div
// CHECK: %[[A:.+]] = vector.load %arg0{{.+}}vector<2xf32>
// CHECK: %[[B:.+]] = vector.shuffle %[[A]], %[[A]] [0, 1, -1, -1]
// CHECK: vector.shuffle %[[B]], %[[B]] [0, 0, 1, 1]
func.func @halved(%X: memref<20xf32>, %Y: memref<40xf32>) {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  tk.for %o in 10 {
    tk.for %l in 4 vectorize {
      %start = arith.muli %o, %c4 : index
      %d = arith.addi %start, %l : index
      %half = arith.divui %d, %c2 : index
      %x = memref.load %X[%half] : memref<20xf32>
      memref.store %x, %Y[%d] : memref<40xf32>
    }
  }
  return
}

// Each element has its own lane's test, and those between never pass.
// CHECK-LABEL: func @tail
// CHECK: arith.constant dense<[0, 4, 1, 4]> : vector<4xi32>
// CHECK: %[[A:.+]] = vector.maskedload %arg0[%c0]
// CHECK: arith.constant dense<[2, 4, 3, 4]> : vector<4xi32>
// CHECK: %[[B:.+]] = vector.maskedload %arg0[%c4]
// CHECK: %[[X:.+]] = vector.shuffle %[[A]], %[[B]] [0, 2, 4, 6]
// CHECK: vector.maskedstore {{.+}}, %[[X]]
func.func @tail(%X: memref<?xf32>, %Y: memref<?xf32>, %n: index) {
  tk.for %l in 4 vectorize {
    %live = arith.cmpi slt, %l, %n : index
    scf.if %live {
      %i = arith.addi %l, %l : index
      %x = memref.load %X[%i] : memref<?xf32>
      memref.store %x, %Y[%l] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL:   func @far_apart
// CHECK-NOT:     xindex>
// CHECK-COUNT-4: memref.load %arg0
// CHECK:         vector.from_elements
func.func @far_apart(%X: memref<?xf32>, %Y: memref<4xf32>, %n: index) {
  tk.for %l in 4 vectorize {
    %i = arith.muli %l, %n : index
    %x = memref.load %X[%i] : memref<?xf32>
    memref.store %x, %Y[%l] : memref<4xf32>
  }
  return
}

// CHECK-LABEL: func @from_data
// CHECK: vector.gather
func.func @from_data(%X: memref<?xf32>, %I: memref<4xi32>, %Y: memref<4xf32>) {
  tk.for %l in 4 vectorize {
    %n = memref.load %I[%l] : memref<4xi32>
    %i = arith.index_cast %n : i32 to index
    %x = memref.load %X[%i] : memref<?xf32>
    memref.store %x, %Y[%l] : memref<4xf32>
  }
  return
}

// Four lanes from a multiple of 4 never wrap around 64. With %n they may, but mostly do not.
// CHECK-LABEL: func @wrapped
// CHECK-NOT:     scf.if
// CHECK:         vector.load %arg0
// CHECK:         scf.if
// CHECK:           vector.load %arg0
// CHECK:         } else {
// CHECK-COUNT-4:   memref.load %arg0
func.func @wrapped(%X: memref<?xf32>, %Y: memref<400xf32>, %n: index) {
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  tk.for %o in 100 {
    tk.for %l in 4 vectorize {
      %start = arith.muli %o, %c4 : index
      %d = arith.addi %start, %l : index
      %i = arith.remui %d, %c64 : index
      %j = arith.remui %d, %n : index
      %x = memref.load %X[%i] : memref<?xf32>
      %y = memref.load %X[%j] : memref<?xf32>
      %sum = arith.addf %x, %y : f32
      memref.store %sum, %Y[%d] : memref<400xf32>
    }
  }
  return
}
