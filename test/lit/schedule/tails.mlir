// RUN: tk-opt %s --tk-apply-schedule=target=cpu:haswell --tk-simplify | FileCheck %s

// A tail masks the loads of a tile, and not its accumulators. The write cache only marks the K
// blocks, so each adds to the output by itself.
// CHECK-LABEL: func @in_place
// CHECK:      %[[CELLS:.+]] = tk.alloc : memref<8xf32>
// CHECK-NOT:  tk.alloc
// CHECK:      tk.for %{{.+}} in 16 {
// CHECK-NEXT:   arith.addi
// CHECK-NEXT:   tk.for %[[LANE:.+]] in 8 vectorize {
// CHECK:          %[[X:.+]] = scf.if
// CHECK-NEXT:       memref.load %arg0
// CHECK:          %[[SUM:.+]] = memref.load %[[CELLS]][%[[LANE]]]
// CHECK-NEXT:     arith.addf %[[SUM]], %[[X]]
// CHECK:      memref.load %arg1
// CHECK-NOT:  tk.for
// CHECK:      memref.store %{{.+}}, %arg1
func.func @in_place(%X: memref<64x21xf32>, %Y: memref<21xf32>) {
  tk.compute "Y" %Y[%j] reduce add(%k in 64) : memref<21xf32> {
    %x = memref.load %X[%k, %j] : memref<64x21xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @in_place {
  %j, %k = tk.loops "Y"
  %tile, %lane = tk.split %j by 8
  %block, %step = tk.split %k by 16
  tk.reorder %block, %tile, %step, %lane
  tk.vectorize %lane
  tk.cache_write "Y" in local at %tile as "Yl"
}

// The packing repeats the last row into its padding, so the tile needs no clamp of its own.
// CHECK-LABEL: func @packed_rows
// CHECK:      %[[STRIPS:.+]] = tk.alloc : memref<1x2x64x4xf32>
// CHECK:      tk.for %[[ROW:.+]] in 4 unroll {
// CHECK-NEXT:   arith.minsi %[[ROW]]
// CHECK:        memref.store %{{.+}}, %[[STRIPS]][%c0, %{{.+}}, %{{.+}}, %[[ROW]]]
// CHECK-NOT:  arith.minsi
// CHECK:      tk.for %[[K:.+]] in 64 {
// CHECK-NEXT:   tk.for %[[ROW:.+]] in 4 unroll {
// CHECK-NEXT:     memref.load %[[STRIPS]][%c0, %{{.+}}, %[[K]], %[[ROW]]]
func.func @packed_rows(%X: memref<7x64xf32>, %Y: memref<7xf32>) {
  tk.compute "Y" %Y[%i] reduce add(%k in 64) : memref<7xf32> {
    %x = memref.load %X[%i, %k] : memref<7x64xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @packed_rows {
  %i, %k = tk.loops "Y"
  %strip, %row = tk.split %i by 4
  tk.reorder %strip, %k, %row
  tk.unroll %row
  tk.cache_read "Y" arg 0 in global as "P"
  tk.layout "P" tile [4, 1] order [3, 0, 2, 1]
  %pi, %pk = tk.loops "P"
  %pstrip, %prow = tk.split %pi by 4
  tk.reorder %pstrip, %pk, %prow
  tk.unroll %prow
}

// The last strip has 2 of 6 rows, and runs a copy of the hot loop for just those.
// CHECK-LABEL: func @narrower
// CHECK:      %[[FEW:.+]] = arith.cmpi slt, %{{.+}}, %c2
// CHECK-NEXT: scf.if %[[FEW]] {
// CHECK-NEXT:   tk.for %{{.+}} in 64 {
// CHECK-NEXT:     tk.for %{{.+}} in 2 unroll {
// CHECK:      } else {
// CHECK-NEXT:   tk.for %{{.+}} in 64 {
// CHECK-NEXT:     tk.for %{{.+}} in 6 unroll {
func.func @narrower(%A: memref<20x64xf32>, %B: memref<64x16xf32>, %C: memref<20x16xf32>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 64) : memref<20x16xf32> {
    %a = memref.load %A[%i, %k] : memref<20x64xf32>
    %b = memref.load %B[%k, %j] : memref<64x16xf32>
    %p = arith.mulf %a, %b : f32
    tk.yield %p : f32
  }
  return
}
tk.schedule @narrower {
  %i, %j, %k = tk.loops "C"
  %strip, %row = tk.split %i by 6
  tk.reorder %strip, %k, %row, %j
  tk.unroll %row
  tk.vectorize %j
}
