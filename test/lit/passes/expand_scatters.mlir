// RUN: tk-opt %s --tk-expand-scatters | FileCheck %s
// RUN: not tk-opt %s --tk-prove-races 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: tk.scatter must be expanded first; run --tk-expand-scatters

// CHECK-LABEL: func @masked(
// CHECK-SAME:    %[[X:[^:]+]]: memref<9xf32>, %[[Y:[^:]+]]: memref<4xf32>, %[[AT:[^:]+]]: index, %[[C:[^:]+]]: i1
// CHECK:         tk.for %[[I:.+]] in 9 {
// CHECK:           %[[LATE:.+]]:2 = scf.if %[[C]]
// CHECK-NEXT:        memref.load %[[X]][%[[I]]]
// CHECK:           scf.if %[[LATE]]#0 {
// CHECK-NEXT:        %[[OLD:.+]] = memref.load %[[Y]][%[[AT]]]
// CHECK-NEXT:        %[[NEW:.+]] = arith.addf %[[OLD]], %[[LATE]]#1
// CHECK-NEXT:        memref.store %[[NEW]], %[[Y]][%[[AT]]]
// CHECK:         } attributes {scatter = "add"}
func.func @masked(%X: memref<9xf32>, %Y: memref<4xf32>, %at: index, %c: i1) {
  tk.scatter %Y add(%i in 9) : memref<4xf32> {
    tk.where %c
    %x = memref.load %X[%i] : memref<9xf32>
    tk.yield %x, %at : f32, index
  }
  return
}

// A combiner has a kind only if its order cannot show.
// CHECK-LABEL: func @combiners(
// CHECK:         } attributes {scatter = "max"}
// CHECK:         } attributes {scatter = ""}
// CHECK:         tk.for %{{.+}} in 4 parallel {
// CHECK-NEXT:      memref.store
// CHECK-NEXT:    } attributes {tk.independent}
func.func @combiners(%Y: memref<4xf32>, %at: index, %x: f32) {
  tk.scatter %Y (%i in 9) : memref<4xf32> { tk.yield %x, %at : f32, index } combine {
  ^bb0(%old: f32, %new: f32):
    %most = arith.maximumf %new, %old : f32
    tk.yield %most : f32
  }
  tk.scatter %Y (%i in 9) : memref<4xf32> { tk.yield %x, %at : f32, index } combine {
  ^bb0(%old: f32, %new: f32):
    %sum = arith.addf %new, %old : f32
    tk.yield %sum : f32
  }
  tk.scatter %Y (%i in 4) unique : memref<4xf32> { tk.yield %x, %i : f32, index }
  return
}
