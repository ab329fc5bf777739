// RUN: tk-opt %s --tk-apply-schedule=target=cpu --tk-simplify --split-input-file --verify-diagnostics | FileCheck %s

// Each branch has both stages, the temporary between them, and a schedule of its own.
// CHECK-LABEL: func @twice
// CHECK:      %[[FEW:.+]] = arith.cmpi slt, %{{.+}}, %c4
// CHECK:      scf.if %[[FEW]] {
// CHECK:        tk.alloc
// CHECK-NOT:    parallel
// CHECK:        memref.store %{{.+}}, %arg1
// CHECK:      } else {
// CHECK:        tk.alloc
// CHECK:        tk.for %{{.+}} parallel
// CHECK:        memref.store %{{.+}}, %arg1
func.func @twice(%X: memref<?xf32> {tk.shape = "N"}, %Y: memref<?xf32> {tk.shape = "N"}) {
  %N = tk.dim %X[0] : memref<?xf32>
  %T = tk.alloc(%N) : memref<?xf32>
  tk.compute "T" %T[%i] : memref<?xf32> {
    %x = memref.load %X[%i] : memref<?xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %t = memref.load %T[%i] : memref<?xf32>
    tk.yield %t : f32
  }
  return
}
tk.schedule @twice {
  %i = tk.loops "T"
  tk.variant %i below 4 through "Y" as "few"
  %few = tk.loops "T.few"
  tk.parallel %i
}

// -----
func.func @f(%A: memref<8xf32>, %B: memref<8xf32>, %v: f32) {
  tk.compute "A" %A[%i] : memref<8xf32> { tk.yield %v : f32 }
  tk.compute "B" %B[%i] : memref<8xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %i = tk.loops "B"
  // expected-error @+1 {{"A" must follow "B", with only stages between them}}
  tk.variant %i below 4 through "A" as "few"
}

// -----
func.func @f(%A: memref<8xf32>, %v: f32) {
  tk.compute "A" %A[%i] : memref<8xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %i = tk.loops "A"
  %o, %n = tk.split %i by 2
  // expected-error @+1 {{tk.variant must come before the directives that change "A"}}
  tk.variant %o below 4 as "few"
}

// -----
func.func @f(%A: memref<8xf32>, %B: memref<8xf32>, %v: f32) {
  tk.compute "A" %A[%i] : memref<8xf32> { tk.yield %v : f32 }
  tk.compute "A.few" %B[%i] : memref<8xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %i = tk.loops "A"
  // expected-error @+1 {{there is already a stage named "A.few"}}
  tk.variant %i below 4 as "few"
}

// -----
// The copy for one column has no loop over columns.
// CHECK-LABEL: func @column
// CHECK:      %[[ONE:.+]] = arith.cmpi eq, %{{.+}}, %c1
// CHECK:      scf.if %[[ONE]] {
// CHECK-NEXT:   tk.for %[[I:.+]] in
// CHECK-NEXT:     memref.store %arg1, %arg0[%[[I]], %c0]
// CHECK:      } else {
func.func @column(%A: memref<?x?xf32>, %v: f32) {
  tk.compute "A" %A[%i, %j] : memref<?x?xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @column {
  %i, %j = tk.loops "A"
  tk.variant %j below 2 as "one"
}
