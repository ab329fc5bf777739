// RUN: tk-opt %s --tk-vectorize=target=cpu:x86-64-v2 --tk-unroll --tk-simplify --tk-lower-scatters=target=cpu:x86-64-v2 --cse | FileCheck %s
// RUN: tk-opt %s --tk-vectorize --tk-unroll --tk-simplify --tk-lower-scatters | FileCheck %s --check-prefix=GPU
// GPU-NOT: vector.shuffle

// CHECK-LABEL: func @pairs
// CHECK:      %[[A:.+]] = vector.load %arg0
// CHECK:      %[[B:.+]] = vector.load %arg1
// CHECK:      %[[LOW:.+]] = vector.shuffle %[[A]], %[[B]] [0, 4, 1, 5]
// CHECK-NEXT: %[[HIGH:.+]] = vector.shuffle %[[A]], %[[B]] [2, 6, 3, 7]
// CHECK:      vector.store %[[LOW]], %arg2[%c0]
// CHECK:      vector.store %[[HIGH]], %arg2[%c4]
func.func @pairs(%A: memref<4xf32>, %B: memref<4xf32>, %Y: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  tk.for %l in 4 vectorize {
    %even = arith.addi %l, %l : index
    %odd = arith.addi %even, %c1 : index
    %a = memref.load %A[%l] : memref<4xf32>
    memref.store %a, %Y[%even] : memref<8xf32>
    %b = memref.load %B[%l] : memref<4xf32>
    memref.store %b, %Y[%odd] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: func @pairs_of_a_tail
// CHECK: %[[COUNT:.+]] = arith.muli %{{.+}}, %c2
// CHECK: %[[MASK:.+]] = vector.create_mask %[[COUNT]] : vector<8xi1>
// CHECK: vector.maskedstore %arg1[%c0], %[[MASK]]
func.func @pairs_of_a_tail(%A: memref<4xf32>, %Y: memref<?xf32>, %n: index) {
  tk.for %u in 2 unroll {
    tk.for %l in 4 vectorize {
      %live = arith.cmpi slt, %l, %n : index
      scf.if %live {
        %even = arith.addi %l, %l : index
        %i = arith.addi %even, %u : index
        %a = memref.load %A[%l] : memref<4xf32>
        memref.store %a, %Y[%i] : memref<?xf32>
      }
    }
  }
  return
}

// What lies between the lanes is never written.
// CHECK-LABEL:   func @every_other
// CHECK-COUNT-4: memref.store
// CHECK-NEXT:    return
func.func @every_other(%A: memref<4xf32>, %Y: memref<7xf32>) {
  tk.for %l in 4 vectorize {
    %i = arith.addi %l, %l : index
    %a = memref.load %A[%l] : memref<4xf32>
    memref.store %a, %Y[%i] : memref<7xf32>
  }
  return
}

// The even elements must be there when they are read.
// CHECK-LABEL:   func @read_between
// CHECK-COUNT-4: memref.store
// CHECK:         vector.load %arg1
// CHECK-COUNT-4: memref.store
func.func @read_between(%A: memref<4xf32>, %Y: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  tk.for %l in 4 vectorize {
    %even = arith.addi %l, %l : index
    %a = memref.load %A[%l] : memref<4xf32>
    memref.store %a, %Y[%even] : memref<8xf32>
  }
  %y = vector.load %Y[%c1] : memref<8xf32>, vector<4xf32>
  tk.for %l in 4 vectorize {
    %even = arith.addi %l, %l : index
    %odd = arith.addi %even, %c1 : index
    %first = vector.extract %y[1] : f32 from vector<4xf32>
    memref.store %first, %Y[%odd] : memref<8xf32>
  }
  return
}
