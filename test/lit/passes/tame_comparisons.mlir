// RUN: tk-opt %s --tk-tame-comparisons --tk-tame-comparisons | FileCheck %s
// RUN: %python %S/../run/huge_limits.py

// CHECK-LABEL: func @guards
// CHECK:         %[[LOW:.+]] = arith.maxsi %arg2, %c-1152921504606846976
// CHECK:         %[[LIMIT:.+]] = arith.minsi %[[LOW]], %c1152921504606846976
// CHECK-NOT:     arith.m
// CHECK:         arith.cmpi slt, %arg3, %{{.+}} : index
// CHECK:         arith.cmpi slt, %{{.+}} : i64
// CHECK-NEXT:    arith.minsi {{.*}} {settled}
// CHECK-NEXT:    arith.muli
// CHECK-NEXT:    arith.cmpi slt, %{{.+}} : index
func.func @guards(%A: memref<?xf32>, %P: memref<index>, %limit: index) {
  %n = tk.dim %A[0] : memref<?xf32>
  %start = memref.load %P[] : memref<index>
  tk.for %i in %n {
    %early = arith.cmpi slt, %i, %limit : index
    %at = arith.addi %start, %i : index
    %inside = arith.cmpi slt, %at, %n : index
    %edge = arith.minsi %i, %limit : index
    %area = arith.muli %n, %n : index
    %tame = arith.cmpi slt, %i, %area : index
  }
  return
}
