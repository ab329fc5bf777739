// RUN: tk-opt %s --tk-apply-schedule=target=cpu --tk-simplify --split-input-file --verify-diagnostics | FileCheck %s
// RUN: tk-opt %s --tk-apply-schedule --split-input-file --verify-diagnostics | FileCheck %s --check-prefix=GPU

// Two rows of 32 floats: two lines each, and the row's end, which may lie in a third.
// CHECK:      tk.for %{{.+}} in 4 {
// CHECK:        tk.for %{{.+}} in 3 unroll {
// CHECK:          tk.for %{{.+}} in 2 unroll {
// CHECK:            memref.prefetch %arg0
// GPU:     func @rows
// GPU-NOT: memref.prefetch
func.func @rows(%A: memref<8x32xf32>, %v: f32) {
  tk.compute "A" %A[%i, %j] : memref<8x32xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @rows {
  %i, %j = tk.loops "A"
  %o, %n = tk.split %i by 2
  tk.prefetch "A" at %o
}

// -----
func.func @f(%A: memref<8xf32>, %B: memref<8xf32>, %v: f32) {
  tk.compute "A" %A[%i] : memref<8xf32> { tk.yield %v : f32 }
  tk.compute "B" %B[%i] : memref<8xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %i = tk.loops "A"
  // expected-error @+1 {{nothing in this loop touches the result of "B"}}
  tk.prefetch "B" at %i
}

// -----
// Each of a row's two steps asks for its own part of the next row.
// CHECK-LABEL: func @next_row
// CHECK:      tk.for %[[ROW:.+]] in 8 {
// CHECK:        %[[NEXT:.+]] = arith.addi %[[ROW]], %c1
// CHECK:        tk.for %{{.+}} in 2 {
// CHECK:          memref.prefetch %arg0[%[[NEXT]],
// CHECK-NOT:      memref.prefetch
// CHECK:          memref.load %arg0[%[[ROW]],
func.func @next_row(%X: memref<8x32xf32>, %Y: memref<8x32xf32>) {
  tk.compute "Y" %Y[%i, %j] : memref<8x32xf32> {
    %x = memref.load %X[%i, %j] : memref<8x32xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @next_row {
  %i, %j = tk.loops "Y"
  %o, %n = tk.split %j by 16
  tk.prefetch_next %i at %o
}

// -----
func.func @f(%A: memref<8x8xf32>, %v: f32) {
  tk.compute "A" %A[%i, %j] : memref<8x8xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "A"
  // expected-error @+1 {{the second loop must be the first, or stand inside it}}
  tk.prefetch_next %j at %i
}

// -----
// The 4 * 8 steps within a row of Y share the 64 elements of the next row of P.
// CHECK-LABEL: func @stream
// CHECK:      %[[P:.+]] = tk.alloc : memref<8x64xf32>
// CHECK:      tk.for %{{.+}} in 4 {
// CHECK:        tk.for %{{.+}} in 8 {
// CHECK:          arith.muli %{{.+}}, %c2
// CHECK:          memref.prefetch %[[P]][{{.+}}], read, locality<2>
// CHECK-NOT:      memref.prefetch
func.func @stream(%X: memref<8x64xf32>, %Y: memref<8x4xf32>) {
  %P = tk.alloc : memref<8x64xf32>
  tk.compute "P" %P[%i, %k] : memref<8x64xf32> {
    %x = memref.load %X[%i, %k] : memref<8x64xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 64) : memref<8x4xf32> {
    %p = memref.load %P[%i, %k] : memref<8x64xf32>
    %x = memref.load %X[%i, %k] : memref<8x64xf32>
    %y = arith.mulf %p, %x : f32
    tk.yield %y : f32
  }
  return
}
tk.schedule @stream {
  %i, %j, %k = tk.loops "Y"
  %o, %n = tk.split %k by 8
  tk.prefetch_next %i at %o of "P"
}

// -----
// A loop that asks for itself stays eight lines ahead, and fills L1.
// CHECK-LABEL: func @ahead
// CHECK:      tk.for %[[I:.+]] in 64 {
// CHECK:        %[[LATER:.+]] = arith.addi %[[I]], %c8
// CHECK:        memref.prefetch %{{.+}}[%[[LATER]], %c0{{.*}}], read, locality<3>
func.func @ahead(%Y: memref<64x16xf32>, %v: f32) {
  %P = tk.alloc : memref<64x16xf32>
  tk.compute "P" %P[%i, %j] : memref<64x16xf32> { tk.yield %v : f32 }
  tk.compute "Y" %Y[%i, %j] : memref<64x16xf32> {
    %p = memref.load %P[%i, %j] : memref<64x16xf32>
    tk.yield %p : f32
  }
  return
}
tk.schedule @ahead {
  %i, %j = tk.loops "Y"
  tk.prefetch_next %i at %i of "P"
}
