// RUN: tk-opt %s --tk-inline-calls --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-NOT:   func private
// CHECK-LABEL: func @nested_calls
// CHECK-NEXT:    %[[A:.+]] = arith.mulf %arg0, %arg0
// CHECK-NEXT:    %[[B:.+]] = arith.mulf %[[A]], %[[A]]
// CHECK-NEXT:    memref.store %[[B]]
func.func private @square(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32
  return %y : f32
}
func.func private @fourth(%x: f32) -> f32 {
  %y = call @square(%x) : (f32) -> f32
  %z = call @square(%y) : (f32) -> f32
  return %z : f32
}
func.func @nested_calls(%x: f32, %A: memref<f32>) {
  %y = call @fourth(%x) : (f32) -> f32
  memref.store %y, %A[] : memref<f32>
  return
}

// -----
// The caller's own stage keeps its name, for its schedule's sake. An exported callee stays.
// CHECK-LABEL: func @fill
// CHECK-LABEL: func @stage_names
// CHECK: tk.compute "A.2" %arg1
// CHECK: tk.compute "A" %arg2
// CHECK: tk.compute "A.3" %arg3
func.func @fill(%v: f32, %A: memref<f32>) {
  tk.compute "A" %A[] : memref<f32> { tk.yield %v : f32 }
  return
}
func.func @stage_names(%v: f32, %A: memref<f32>, %B: memref<f32>, %C: memref<f32>) {
  call @fill(%v, %A) : (f32, memref<f32>) -> ()
  tk.compute "A" %B[] : memref<f32> { tk.yield %v : f32 }
  call @fill(%v, %C) : (f32, memref<f32>) -> ()
  return
}

// -----
func.func private @outside()
func.func @f() {
  // expected-error @+1 {{cannot call @outside, which has no body}}
  call @outside() : () -> ()
  return
}

// -----
func.func private @g() {
  // expected-error @+1 {{@f calls itself; tk has no recursion}}
  call @f() : () -> ()
  return
}
func.func @f() {
  call @g() : () -> ()
  return
}

// -----
// expected-error @+1 {{@f has several blocks; write its control flow with scf}}
func.func @f() {
  cf.br ^next
^next:
  return
}

// -----
// A helper's shuffle is judged where it lands.
func.func private @first(%v: i32) {
  // expected-error @+1 {{tk.shuffle must stand inside a threadIdx loop}}
  %w = tk.shuffle idx %v, %v width 4 : i32
  return
}
func.func @f(%v: i32) {
  call @first(%v) : (i32) -> ()
  return
}

// -----
// CHECK-LABEL: func @vouched_for
// CHECK:         memref.load {{.*}} {tk.unchecked}
func.func private @look_up(%A: memref<?xf32>, %i: index) -> f32 attributes {tk.unchecked} {
  %a = memref.load %A[%i] : memref<?xf32>
  return %a : f32
}
func.func @vouched_for(%A: memref<?xf32>, %i: index) {
  %a = func.call @look_up(%A, %i) : (memref<?xf32>, index) -> f32
  return
}
