// RUN: tk-opt %s --tk-prove-bounds --tk-apply-schedule --tk-skip-writes --tk-skip-writes | FileCheck %s

!row = memref<8xf32, strided<[1], offset: ?>>
// CHECK-LABEL: func @append
// CHECK:         %[[OK:.+]] = tk.expect
// CHECK:         %[[AT:.+]] = arith.select %[[OK]]
// CHECK:         memref.subview %{{.+}}[%[[AT]], 0]
// CHECK:         tk.for
// CHECK-NEXT:      memref.load
// CHECK-NEXT:      scf.if %[[OK]]
// CHECK-NEXT:        memref.store
func.func @append(%cache: memref<99x8xf32>, %position: memref<index>) {
  %at = memref.load %position[] : memref<index>
  %row = memref.subview %cache[%at, 0] [1, 8] [1, 1] : memref<99x8xf32> to !row
  tk.compute "row" %row[%i] : !row {
    %old = memref.load %row[%i] : !row
    tk.yield %old : f32
  }
  return
}
