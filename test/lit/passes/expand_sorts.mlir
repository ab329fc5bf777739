// RUN: tk-opt %s --tk-expand-sorts --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not tk-opt %s --tk-prove-bounds --split-input-file 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: tk.sort must be expanded first; run --tk-expand-sorts

// The keys are read where they are.
// CHECK-LABEL: func @top_k(
// CHECK-SAME:    %[[X:[^:]+]]: memref<?xf32>, %[[I:[^:]+]]: memref<5xindex>
// CHECK:         cf.assert %{{.+}}, "the sort at {{.+}} needs outputs that are no longer than its rows"
// CHECK:         cf.assert %{{.+}}, "the sort at {{.+}} needs rows of at most 2147483647 elements"
// CHECK:         tk.argsort %[[X]] into %[[ORDER:.+]] : memref<?xf32>, memref<5xi32> {
// CHECK-NEXT:    ^bb0(%[[A:.+]]: f32, %[[B:.+]]: f32):
// CHECK-NEXT:      arith.cmpf olt, %[[B]], %[[A]]
// CHECK:         tk.compute "sort" %[[I]][%[[J:.+]]]
// CHECK-NEXT:      memref.load %[[ORDER]][%[[J]]]
func.func @top_k(%X: memref<?xf32>, %I: memref<5xindex>) {
  %n = tk.dim %X[0] : memref<?xf32>
  tk.sort %I[%i] descending(%i in %n) : memref<5xindex> {
    %x = memref.load %X[%i] : memref<?xf32>
    tk.yield %x, %i : f32, index
  }
  return
}

// -----
// A comparator of one function of each element becomes a key, and the sorted axis comes last.
// CHECK-LABEL: func @by_magnitude(
// CHECK:         tk.compute "sort.in.2" %[[KEYS:[0-9a-z_]+]][%{{.+}}] : memref<3x9xf32>
// CHECK:           math.absf
// CHECK:         tk.argsort %[[KEYS]] into
// CHECK-NEXT:    ^bb0(%[[A:.+]]: f32, %[[B:.+]]: f32):
// CHECK-NEXT:      arith.cmpf olt, %[[A]], %[[B]]
func.func @by_magnitude(%X: memref<9x3xf32>) {
  tk.sort %X[%i, %j] by(%i) : memref<9x3xf32> {
    %x = memref.load %X[%i, %j] : memref<9x3xf32>
    tk.yield %x : f32
  } before {
  ^bb0(%a: f32, %b: f32):
    %p = math.absf %a : f32
    %q = math.absf %b : f32
    %first = arith.cmpf oge, %q, %p : f32
    tk.yield %first : i1
  }
  return
}

// -----
// Any other stays, with the values that it looks at.
// CHECK-LABEL: func @lopsided(
// CHECK:         tk.argsort %{{[^ ]+}} into %{{.+}} : memref<9xf32>, memref<9xi32> {
// CHECK-NEXT:    ^bb0(%{{[^ ]+}}: f32, %{{[^ ]+}}: f32):
// CHECK-NEXT:      math.absf
func.func @lopsided(%X: memref<9xf32>, %I: memref<9xindex>) {
  tk.sort %I[%i] by(%i) : memref<9xindex> {
    %x = memref.load %X[%i] : memref<9xf32>
    tk.yield %x, %i : f32, index
  } before {
  ^bb0(%a: f32, %i: index, %b: f32, %j: index):
    %p = math.absf %a : f32
    %first = arith.cmpf olt, %p, %b : f32
    tk.yield %first : i1
  }
  return
}

// -----
func.func @too_few(%I: memref<9xindex>) {
  // expected-error @+1 {{this sort's outputs take 9 elements of each row, but a row has 8}}
  tk.sort %I[%i] ascending(%i in 8) : memref<9xindex> { tk.yield %i : index }
  return
}
