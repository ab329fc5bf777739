// Sorts and scatters print as they were written, also after the generic form and bytecode.
// RUN: tk-opt %s -o %t.mlir && FileCheck %s < %t.mlir
// RUN: tk-opt %t.mlir | diff %t.mlir -
// RUN: tk-opt %s --mlir-print-op-generic | tk-opt | diff %t.mlir -
// RUN: tk-opt %s --emit-bytecode | tk-opt | diff %t.mlir -

// CHECK: func @f(%[[A:.+]]: memref<2x4xi8>, %[[O:.+]]: memref<2x4xi32>, %[[N:.+]]: index, %{{.+}}: i8, %[[C:.+]]: i1)
func.func @f(%A: memref<2x4xi8>, %O: memref<2x4xi32>, %n: index, %v: i8, %c: i1) {
  // CHECK: tk.sort %[[A]][%[[I:.+]], %{{.+}}] descending unsigned(%[[I]] in %[[N]]) : memref<2x4xi8> {
  tk.sort %A[%i, %j] descending unsigned(%i in %n) : memref<2x4xi8> { tk.yield %v : i8 }
  // CHECK:      tk.sort %[[A]][%{{.+}}, %[[J:.+]]] by(%[[J]] in 9) : memref<2x4xi8> {
  // CHECK:      } before {
  // CHECK-NEXT: ^bb0(%{{.+}}: i8, %{{.+}}: i8):
  tk.sort %A[%i, %j] by(%j in 9) : memref<2x4xi8> { tk.yield %v : i8 } before {
  ^bb0(%a: i8, %b: i8):
    tk.yield %c : i1
  }
  // CHECK: tk.argsort %[[A]] into %[[O]] : memref<2x4xi8>, memref<2x4xi32> {
  tk.argsort %A into %O : memref<2x4xi8>, memref<2x4xi32> {
  ^bb0(%a: i8, %b: i8):
    tk.yield %c : i1
  }
  // CHECK:      tk.scatter %[[A]] umin(%{{.+}} in %[[N]], %{{.+}} in 4) unique : memref<2x4xi8> {
  // CHECK-NEXT:   tk.where %[[C]]
  tk.scatter %A umin(%i in %n, %j in 4) unique : memref<2x4xi8> {
    tk.where %c
    tk.yield %v, %i, %j : i8, index, index
  }
  // CHECK: tk.scatter %[[A]] (%{{.+}} in 2) : memref<2x4xi8> {
  // CHECK: } combine {
  tk.scatter %A (%i in 2) : memref<2x4xi8> { tk.yield %v, %i, %i : i8, index, index } combine {
  ^bb0(%old: i8, %new: i8):
    tk.yield %old : i8
  }
  return
}
