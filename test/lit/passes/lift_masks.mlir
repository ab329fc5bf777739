// RUN: tk-opt %s --tk-lift-masks --split-input-file | FileCheck %s

// CHECK-LABEL: func @product
// CHECK-NOT:     scf.if
// CHECK:         %[[TERM:.+]] = arith.mulf
// CHECK:         %[[MASKED:.+]] = arith.select %{{.+}}, %[[TERM]], %{{.+}} : f32
// CHECK:         tk.yield %[[MASKED]]
func.func @product(%A: memref<64x64xf32>, %B: memref<64x40xf32>, %Y: memref<64x40xf32>) {
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 64) : memref<64x40xf32> {
    %inside = arith.cmpi sle, %k, %i : index
    tk.where %inside
    %a = memref.load %A[%i, %k] : memref<64x64xf32>
    %b = memref.load %B[%k, %j] : memref<64x40xf32>
    %term = arith.mulf %a, %b : f32
    tk.yield %term : f32
  }
  return
}

// -----

// Only the mask keeps these loads in bounds.
// CHECK-LABEL: func @past_the_end
// CHECK:         scf.if
// CHECK-NEXT:      memref.load
func.func @past_the_end(%A: memref<64x64xf32>, %B: memref<64x40xf32>, %Y: memref<64x40xf32>) {
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 99) : memref<64x40xf32> {
    %inside = arith.cmpi sle, %k, %i : index
    tk.where %inside
    %a = memref.load %A[%i, %k] : memref<64x64xf32>
    %b = memref.load %B[%k, %j] : memref<64x40xf32>
    %term = arith.mulf %a, %b : f32
    tk.yield %term : f32
  }
  return
}
