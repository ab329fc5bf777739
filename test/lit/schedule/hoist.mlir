// RUN: tk-opt %s --tk-apply-schedule --tk-simplify --split-input-file --verify-diagnostics | FileCheck %s

// The scaled operand is computed once for all columns.
// CHECK-LABEL: func @scaled
// CHECK:     tk.for %{{.+}} in 4 {
// CHECK:       %[[H:.+]] = tk.alloc : memref<1x6xf32>
// CHECK:       arith.negf
// CHECK:       tk.for %{{.+}} in 8 {
// CHECK-NOT:     arith.negf
// CHECK:         memref.load %[[H]]
// CHECK-NOT:     arith.negf
// CHECK:     return
func.func @scaled(%A: memref<4x6xf32>, %B: memref<6x8xf32>, %C: memref<4x8xf32>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 6) : memref<4x8xf32> {
    %a = memref.load %A[%i, %k] : memref<4x6xf32>
    %n = arith.negf %a : f32
    %b = memref.load %B[%k, %j] : memref<6x8xf32>
    %p = arith.mulf %n, %b : f32
    tk.yield %p : f32
  }
  return
}
tk.schedule @scaled {
  %i, %j, %k = tk.loops "C"
  tk.hoist %j in local at %i as "H"
}

// -----
// A window is one dimension, not one for each of its axes.
// CHECK-LABEL: func @window
// CHECK: tk.alloc : memref<10xf32>
func.func @window(%X: memref<10xf32>, %Y: memref<4x8xf32>) {
  tk.compute "Y" %Y[%f, %i] reduce add(%r in 3) : memref<4x8xf32> {
    %at = arith.addi %i, %r : index
    %x = memref.load %X[%at] : memref<10xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @window {
  %f, %i, %r = tk.loops "Y"
  tk.hoist %f in global as "H"
}

// -----
// The copy holds the padding too, so the reduction has no guard.
// CHECK-LABEL: func @padded_window
// CHECK:     %[[H:.+]] = tk.alloc : memref<10xf32>
// CHECK:     scf.if
// CHECK:     memref.store %{{.+}}, %[[H]]
// CHECK-NOT: scf.if
// CHECK:     memref.load %[[H]]
func.func @padded_window(%X: memref<9xf32>, %Y: memref<8xf32>) {
  %zero = arith.constant 0.0 : f32
  %end = arith.constant 9 : index
  tk.compute "Y" %Y[%i] reduce add(%r in 3) : memref<8xf32> {
    %at = arith.addi %i, %r : index
    %inside = arith.cmpi slt, %at, %end : index
    %x = scf.if %inside -> f32 {
      %pixel = memref.load %X[%at] : memref<9xf32>
      scf.yield %pixel : f32
    } else {
      scf.yield %zero : f32
    }
    tk.yield %x : f32
  }
  return
}
tk.schedule @padded_window {
  %i, %r = tk.loops "Y"
  tk.hoist %r in global window as "H"
}

// -----
func.func @no_window(%X: memref<8x3xf32>, %Y: memref<8xf32>) {
  tk.compute "Y" %Y[%i] reduce add(%r in 3) : memref<8xf32> {
    %x = memref.load %X[%i, %r] : memref<8x3xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @no_window {
  %i, %r = tk.loops "Y"
  // expected-error @+1 {{"Y" loads nothing through a window of this loop's axes}}
  tk.hoist %r in global window as "H"
}

// -----
// The guard of partial results goes along with what it guards.
// CHECK-LABEL: func @with_its_tail
// CHECK: %[[H:.+]] = tk.alloc : memref<12xf32>
// CHECK: scf.if
// CHECK: memref.load %[[H]]
func.func @with_its_tail(%X: memref<10xf32>, %Y: memref<8xf32>) {
  tk.compute "Y" %Y[%i] reduce add(%k in 10) : memref<8xf32> {
    %x = memref.load %X[%k] : memref<10xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @with_its_tail {
  %i, %k = tk.loops "Y"
  %o, %n = tk.split %k by 4
  tk.rfactor %o as "P"
  %pi, %po, %pn = tk.loops "P"
  tk.hoist %pi in global as "H"
}

// -----
// What a temporary of the body holds does not show in the indices that read it.
func.func @f(%X: memref<4x2xf32>, %Y: memref<4x2xf32>) {
  tk.compute "Y" %Y[%i, %j] : memref<4x2xf32> {
    %row = tk.alloc : memref<2xf32>
    tk.for %k in 2 {
      %x = memref.load %X[%i, %k] : memref<4x2xf32>
      memref.store %x, %row[%k] : memref<2xf32>
    }
    %y = memref.load %row[%j] : memref<2xf32>
    tk.yield %y : f32
  }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  // expected-error @+1 {{nothing that "Y" loads stays the same along this loop's axes}}
  tk.hoist %i in local as "H"
}

// -----
// CHECK-LABEL: func @spread
// CHECK: tk.workers
// CHECK: tk.for %{{.+}} in %{{.+}} parallel
func.func @spread(%Y: memref<?xf32>, %v: f32) {
  tk.compute "Y" %Y[%i] : memref<?xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @spread {
  %i = tk.loops "Y"
  %o, %n = tk.split %i by 64 spread
  tk.parallel %o
}

// -----
func.func @f(%Y: memref<f32>, %v: f32) {
  tk.compute "Y" %Y[] reduce add(%k in 100) : memref<f32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %k = tk.loops "Y"
  // expected-error @+1 {{'spread' takes a spatial loop: a sum must not depend on the cores}}
  %o, %n = tk.split %k by 8 spread
}

// -----
func.func @f(%Y: memref<8xf32>, %v: f32) {
  tk.compute "Y" %Y[%i] : memref<8xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %i = tk.loops "Y"
  // expected-error @+1 {{'spread' goes with 'by N' alone}}
  %o, %n = tk.split %i into 8 spread
}
