// The CPU's schedules for reductions between loaded offsets. Random offsets give rows of any length.
// RUN: tk-opt %s --tk-auto-schedule=target=cpu:x86-64-v3 | FileCheck %s
// RUN: tk-run %s --function bags --size D=45 _:-3..60 _:0..20 _ _ --check
// RUN: tk-run %s --function sparse _:-3..60 _:0..20 _ _ --check
// RUN: tk-run %s --function grouped _:-3..60 _ _ _ --check

// Four whole vectors of sums stay in registers, though the indices are wider than the data.
// CHECK-LABEL: tk.schedule @bags
// CHECK:         %[[STRIPS:.+]], %[[LANES:.+]] = tk.split %j by 32
// CHECK:         tk.vectorize %[[LANES]]
// CHECK:         tk.reorder {{.*}}%k, %[[LANES]]
func.func @bags(%O: memref<2x9xi64>, %J: memref<50xindex>, %X: memref<20x?xf32> {tk.shape = "20,D"},
                %Y: memref<9x?xf32> {tk.shape = "9,D"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  tk.compute "Y" %Y[%r, %d] reduce add(%k in 50) : memref<9x?xf32> {
    %start = memref.load %O[%c0, %r] : memref<2x9xi64>
    %end = memref.load %O[%c1, %r] : memref<2x9xi64>
    %at = arith.index_cast %k : index to i64
    %started = arith.cmpi sge, %at, %start : i64
    %unfinished = arith.cmpi slt, %at, %end : i64
    %inside = arith.andi %started, %unfinished : i1
    tk.where %inside
    %j = memref.load %J[%k] : memref<50xindex>
    %x = memref.load %X[%j, %d] : memref<20x?xf32>
    tk.yield %x : f32
  }
  return
}

// CHECK-LABEL: tk.schedule @sparse
// CHECK-NOT:     tk.vectorize
// CHECK:         tk.parallel
func.func @sparse(%L: memref<9xindex>, %J: memref<50xindex>, %X: memref<20xf32>, %Y: memref<9xf32>) {
  tk.compute "Y" %Y[%r] reduce add(%k in 50) : memref<9xf32> {
    %end = memref.load %L[%r] : memref<9xindex>
    %inside = arith.cmpi slt, %k, %end : index
    tk.where %inside
    %j = memref.load %J[%k] : memref<50xindex>
    %x = memref.load %X[%j] : memref<20xf32>
    tk.yield %x : f32
  }
  return
}

// The groups share all their loads, but a tile of them would run over the rows of all.
// CHECK-LABEL: tk.schedule @grouped
// CHECK-NOT:     tk.split %i{{ }}
// CHECK:         %{{.+}}, %[[ROWS:.+]] = tk.split %j by
// CHECK-NOT:     tk.split %i{{ }}
// CHECK:         tk.unroll %[[ROWS]]
func.func @grouped(%O: memref<12xindex>, %X: memref<50x64xf32>, %G: memref<50x64xf32>, %Y: memref<12x64x64xf32>) {
  tk.compute "Y" %Y[%e, %m, %n] reduce add(%k in 50) : memref<12x64x64xf32> {
    %start = memref.load %O[%e] : memref<12xindex>
    %inside = arith.cmpi sge, %k, %start : index
    tk.where %inside
    %x = memref.load %X[%k, %m] : memref<50x64xf32>
    %g = memref.load %G[%k, %n] : memref<50x64xf32>
    %product = arith.mulf %x, %g : f32
    tk.yield %product : f32
  }
  return
}
