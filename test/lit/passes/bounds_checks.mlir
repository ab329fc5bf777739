// RUN: tk-opt %s --tk-bounds-checks --tk-bounds-checks --tk-prove-bounds | FileCheck %s

// CHECK-LABEL: func @lookup
// CHECK-SAME:    attributes {tk.waits}
// CHECK:         tk.expect
// CHECK-NOT:     tk.unchecked
func.func @lookup(%A: memref<8xf32>, %I: memref<index>, %v: f32) attributes {tk.unchecked} {
  %at = memref.load %I[] : memref<index>
  memref.store %v, %A[%at] {tk.unchecked} : memref<8xf32>
  return
}
