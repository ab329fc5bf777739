// A reduction's loops run only where its mask lets something through.
// RUN: tk-opt %s --tk-apply-schedule --tk-simplify --split-input-file | FileCheck %s

// The loop of vectors ends after the last that some row of the tile needs.
// CHECK-LABEL: func @causal
// CHECK:         tk.for %[[TILE:.+]] in 16 {
// CHECK:           %[[FIRST:.+]] = arith.muli %[[TILE]], %c4
// CHECK:           %[[ROOM:.+]] = arith.addi %[[FIRST]], %c11
// CHECK:           %[[END:.+]] = arith.divui %[[ROOM]], %c8
// CHECK:           tk.for %{{.+}} in %[[END]] {
// CHECK:             tk.for %{{.+}} in 8 vectorize {
// CHECK:               scf.if %{{.+}} {
// CHECK:                 arith.addf
func.func @causal(%A: memref<64x128xf32>, %Y: memref<64xf32>) {
  %zero = arith.constant 0.0 : f32
  tk.compute "Y" %Y[%i] reduce add(%k in 128) : memref<64xf32> {
    %a = memref.load %A[%i, %k] : memref<64x128xf32>
    %later = arith.cmpi sgt, %k, %i : index
    %term = arith.select %later, %zero, %a : f32
    tk.yield %term : f32
  }
  return
}
tk.schedule @causal {
  %i, %k = tk.loops "Y"
  %tile, %row = tk.split %i by 4
  %step, %lane = tk.split %k by 8
  tk.reorder %step, %row
  tk.unroll %row
  tk.vectorize %lane
}

// -----

// The start is loaded once, ahead of the loop.
// CHECK-LABEL: func @loaded_start
// CHECK-SAME:    %[[STARTS:.+]]: memref<4xi32>, %[[A:.+]]: memref<99xf32>,
// CHECK:         memref.load %[[STARTS]]
// CHECK:         %[[FIRST:.+]] = arith.maxsi
// CHECK:         arith.subi %c99, %[[FIRST]]
// CHECK:         tk.for %[[STEP:.+]] in %{{.+}} {
// CHECK-NEXT:      %[[K:.+]] = arith.addi %[[FIRST]], %[[STEP]]
// CHECK-NOT:       memref.load %[[STARTS]]
// CHECK:           memref.load %[[A]][%[[K]]]
func.func @loaded_start(%Starts: memref<4xi32>, %A: memref<99xf32>, %Y: memref<4xf32>) {
  tk.compute "Y" %Y[%i] reduce max(%k in 99) : memref<4xf32> {
    %loaded = memref.load %Starts[%i] : memref<4xi32>
    %start = arith.index_cast %loaded : i32 to index
    %inside = arith.cmpi sge, %k, %start : index
    tk.where %inside
    %a = memref.load %A[%k] : memref<99xf32>
    tk.yield %a : f32
  }
  return
}

// -----

// 0 is not the identity of a maximum.
// CHECK-LABEL: func @no_mask
// CHECK:         tk.for %{{.+}} in 99 {
func.func @no_mask(%A: memref<99xf32>, %Y: memref<4xf32>) {
  %zero = arith.constant 0.0 : f32
  tk.compute "Y" %Y[%i] reduce max(%k in 99) : memref<4xf32> {
    %a = memref.load %A[%k] : memref<99xf32>
    %inside = arith.cmpi sle, %k, %i : index
    %term = arith.select %inside, %a, %zero : f32
    tk.yield %term : f32
  }
  return
}
