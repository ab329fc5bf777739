// RUN: tk-opt %s --tk-lower-sorts=target=cpu | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tk-opt %s --tk-lower-sorts=target=cuda | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: not tk-opt %s --tk-bind-loops 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: tk.argsort must become loops first; run --tk-lower-sorts

// One launch, with no radix sort on a CPU, and with 64 rows to a block on a GPU.
// CHECK-LABEL: func @short_rows(
// CPU:           tk.for %{{.+}} in 640 parallel {
// CPU-NOT:         memref<1024xi32>
// GPU:           tk.for %{{.+}} in 10 blockIdx.x {
// GPU-COUNT-2:     tk.alloc shared : memref<2048xi32>
// CHECK-NOT:     scf.while
func.func @short_rows(%X: memref<640x20xf32>, %Order: memref<640x20xi32>) {
  tk.argsort %X into %Order : memref<640x20xf32>, memref<640x20xi32> {
  ^bb0(%a: f32, %b: f32):
    %less = arith.cmpf olt, %a, %b : f32
    tk.yield %less : i1
  }
  return
}

// The row is cut into parts, of which only the first 50 are merged.
// CHECK-LABEL: func @long_row(
// CPU:           tk.workers
// CPU:           vector.reduction <or>
// CPU:           tk.alloc local : memref<1024xi32>
// GPU:           tk.alloc : memref<6400xi32>
// GPU:           tk.for %{{.+}} in 64 blockIdx.x {
// GPU:           tk.for %{{.+}} in 6 {
// CHECK:           scf.while
func.func @long_row(%X: memref<131072xf32>, %Order: memref<50xi32>) {
  tk.argsort %X into %Order : memref<131072xf32>, memref<50xi32> {
  ^bb0(%a: f32, %b: f32):
    %more = arith.cmpf ogt, %a, %b : f32
    tk.yield %more : i1
  }
  return
}
