// RUN: tk-opt %s --tk-expand-scatters --tk-share-scatters=target=cpu | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tk-opt %s --tk-expand-scatters --tk-share-scatters | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: func @rows(
// CPU:           tk.workers
// CPU:           tk.for %{{.+}} in %{{.+}} parallel {
// CPU:             tk.for %{{.+}} in 1000 {
// CPU:               scf.if
// CPU-NEXT:            memref.load
// CPU-NEXT:            tk.for %{{.+}} in 64 vectorize {
// GPU:           tk.argsort %{{.+}} : memref<1000xi32>, memref<1000xi32>
// GPU:           tk.for %{{.+}} in 1000 parallel {
// GPU-NEXT:        tk.for %{{.+}} in 64 parallel {
// GPU:               scf.while
// GPU:                 arith.addf
func.func @rows(%At: memref<1000xindex>, %Y: memref<50x64xf32>, %x: f32) {
  tk.scatter %Y add(%i in 1000, %j in 64) : memref<50x64xf32> {
    %row = memref.load %At[%i] : memref<1000xindex>
    tk.yield %x, %row, %j : f32, index, index
  }
  return
}

// CHECK-LABEL: func @counts(
// CPU:           tk.compute "scatter.clear"
// CPU:           tk.for %{{.+}} in 6 parallel {
// CPU:           tk.compute "scatter.sum" %{{.+}} reduce add({{.+}}) onto
// GPU:           tk.for %{{.+}} in 100000 parallel {
// GPU:             memref.atomic_rmw addi
func.func @counts(%At: memref<100000xindex>, %Y: memref<50xi32>, %x: i32) {
  tk.scatter %Y add(%i in 100000) : memref<50xi32> {
    %bin = memref.load %At[%i] : memref<100000xindex>
    tk.yield %x, %bin : i32, index
  }
  return
}

// CHECK-LABEL: func @few_in_each_row(
// CHECK:         tk.for %{{.+}} in 70 parallel {
// CHECK-NEXT:      tk.for %{{.+}} in 8 {
// CHECK-NOT:     scatter
func.func @few_in_each_row(%At: memref<70x8xindex>, %Y: memref<70x50xf32>, %x: f32) {
  tk.scatter %Y (%b in 70, %i in 8) : memref<70x50xf32> {
    %to = memref.load %At[%b, %i] : memref<70x8xindex>
    tk.yield %x, %b, %to : f32, index, index
  }
  return
}

// These rows share elements.
// CHECK-LABEL: func @windows(
// CHECK-NOT:     {{parallel|vectorize}}
func.func @windows(%Y: memref<99xf32>, %x: f32) {
  %W = memref.reinterpret_cast %Y to offset: [0], sizes: [90, 8], strides: [1, 1]
      : memref<99xf32> to memref<90x8xf32, strided<[1, 1]>>
  tk.scatter %W add(%i in 90, %j in 8) : memref<90x8xf32, strided<[1, 1]>> {
    tk.yield %x, %i, %j : f32, index, index
  }
  return
}
