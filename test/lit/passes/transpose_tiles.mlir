// RUN: tk-opt %s --tk-vectorize=target=cpu:haswell --tk-unroll --tk-simplify --tk-transpose-tiles=target=cpu:haswell | FileCheck %s
// RUN: tk-opt %s --tk-vectorize --tk-unroll --tk-simplify --tk-transpose-tiles | FileCheck %s --check-prefix=GPU
// GPU-NOT: vector.shuffle

// CHECK-LABEL:   func @loads
// CHECK-COUNT-4: vector.load %arg0{{.+}}vector<4xf32>
// CHECK-COUNT-8: vector.shuffle
// CHECK-NOT:     vector.{{shuffle|gather}}
// CHECK-COUNT-4: vector.store %{{.+}}, %arg1
func.func @loads(%X: memref<?xf32>, %Y: memref<16xf32>, %n: index) {
  %four = arith.constant 4 : index
  tk.for %u in 4 unroll {
    tk.for %l in 4 vectorize {
      %column = arith.muli %l, %n : index
      %from = arith.addi %column, %u : index
      %row = arith.muli %u, %four : index
      %to = arith.addi %row, %l : index
      %x = memref.load %X[%from] : memref<?xf32>
      memref.store %x, %Y[%to] : memref<16xf32>
    }
  }
  return
}

// Six rows are squares of four and of two. The tail's dead lanes store where lane 0 does,
// and that stores last.
// CHECK-LABEL:   func @stores_of_a_tail
// CHECK:         arith.select
// CHECK-COUNT-3: vector.store %{{.+}}, %arg1[%{{[0-9]+}}]{{.+}}vector<4xf64>
// CHECK-NEXT:    vector.store %{{.+}}, %arg1[%c0{{.*}}]
// CHECK-COUNT-3: vector.store %{{.+}}, %arg1[%{{[0-9]+}}]{{.+}}vector<2xf64>
// CHECK-NEXT:    vector.store %{{.+}}, %arg1[%c4{{.*}}]
// CHECK-NOT:     vector.scatter
func.func @stores_of_a_tail(%X: memref<24xf64>, %Y: memref<?xf64>, %n: index, %m: index) {
  %four = arith.constant 4 : index
  tk.for %u in 6 unroll {
    tk.for %l in 4 vectorize {
      %live = arith.cmpi slt, %l, %m : index
      scf.if %live {
        %column = arith.muli %l, %n : index
        %to = arith.addi %column, %u : index
        %row = arith.muli %u, %four : index
        %from = arith.addi %row, %l : index
        %x = memref.load %X[%from] : memref<24xf64>
        memref.store %x, %Y[%to] {distinct = "Y"} : memref<?xf64>
      }
    }
  }
  return
}

// If %n is 1, these stores overwrite each other, and their order matters.
// CHECK-LABEL:   func @stores_that_may_collide
// CHECK-COUNT-4: vector.scatter
func.func @stores_that_may_collide(%X: memref<4xf32>, %Y: memref<?xf32>, %n: index) {
  tk.for %u in 4 unroll {
    tk.for %l in 4 vectorize {
      %column = arith.muli %l, %n : index
      %to = arith.addi %column, %u : index
      %x = memref.load %X[%u] : memref<4xf32>
      memref.store %x, %Y[%to] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL:   func @written_between
// CHECK-COUNT-4: vector.gather
func.func @written_between(%X: memref<?xf32>, %n: index) {
  tk.for %u in 4 unroll {
    tk.for %l in 4 vectorize {
      %column = arith.muli %l, %n : index
      %from = arith.addi %column, %u : index
      %x = memref.load %X[%from] : memref<?xf32>
      memref.store %x, %X[%l] : memref<?xf32>
    }
  }
  return
}

// Each lane loads the rows that are there under one mask.
// CHECK-LABEL:   func @short_rows
// CHECK:         %[[ROWS:.+]] = vector.create_mask %arg3 : vector<4xi1>
// CHECK-COUNT-4: vector.maskedload %arg0[%{{.+}}], %[[ROWS]]
// CHECK-NOT:     vector.gather
func.func @short_rows(%X: memref<?xf32>, %Y: memref<16xf32>, %n: index, %m: index) {
  %four = arith.constant 4 : index
  tk.for %u in 4 unroll {
    %is_there = arith.cmpi slt, %u, %m : index
    scf.if %is_there {
      tk.for %l in 4 vectorize {
        %column = arith.muli %l, %n : index
        %from = arith.addi %column, %u : index
        %row = arith.muli %u, %four : index
        %to = arith.addi %row, %l : index
        %x = memref.load %X[%from] : memref<?xf32>
        memref.store %x, %Y[%to] : memref<16xf32>
      }
    }
  }
  return
}
