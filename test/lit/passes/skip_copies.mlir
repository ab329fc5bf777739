// RUN: tk-opt %s --tk-skip-copies --tk-skip-copies --tk-signature | FileCheck %s

// The earlier reader of X reads Y instead, so the copy moves ahead of it.
// CHECK-LABEL: func @append
// CHECK-SAME: (%[[X:[^:]+]]: memref<8xf32> {tk.access = "read"}
// CHECK-SAME: %[[Y:[^: ]+]]: memref<8xf32> {tk.access = "read write", tk.in_place = array<i64: 0>}
// CHECK:      %[[SAME:.+]] = tk.call "tk.same"(%[[X]], %[[Y]])
// CHECK:      %[[APART:.+]] = arith.cmpi eq, %[[SAME]], %c0
// CHECK-NEXT: scf.if %[[APART]] {
// CHECK-NEXT:   tk.compute "copy" %[[Y]]
// CHECK-NEXT:     memref.load %[[X]]
// CHECK:      tk.compute "sum"
// CHECK-NEXT:   memref.load %[[Y]]
// CHECK-NOT:  tk.same
func.func @append(%X: memref<8xf32>, %Y: memref<8xf32>, %S: memref<f32>, %at: index, %v: f32) {
  tk.compute "sum" %S[] reduce add(%i in 8) : memref<f32> {
    %x = memref.load %X[%i] : memref<8xf32>
    tk.yield %x : f32
  }
  tk.compute "copy" %Y[%i] : memref<8xf32> {
    %x = memref.load %X[%i] : memref<8xf32>
    tk.yield %x : f32
  }
  memref.store %v, %Y[%at] : memref<8xf32>
  return
}

// CHECK-LABEL: func @reads_the_old_value_later
// CHECK-NOT:   tk.in_place
// CHECK-NOT:   tk.same
func.func @reads_the_old_value_later(%X: memref<8xf32>, %Y: memref<8xf32>, %S: memref<f32>,
                                     %at: index, %v: f32) {
  tk.compute "copy" %Y[%i] : memref<8xf32> {
    %x = memref.load %X[%i] : memref<8xf32>
    tk.yield %x : f32
  }
  memref.store %v, %Y[%at] : memref<8xf32>
  tk.compute "sum" %S[] reduce add(%i in 8) : memref<f32> {
    %x = memref.load %X[%i] : memref<8xf32>
    tk.yield %x : f32
  }
  return
}

// CHECK-LABEL: func @transposes
// CHECK-NOT:   tk.in_place
// CHECK-NOT:   tk.same
func.func @transposes(%X: memref<8x8xf32>, %Y: memref<8x8xf32>, %at: index, %v: f32) {
  tk.compute "copy" %Y[%i, %j] : memref<8x8xf32> {
    %x = memref.load %X[%j, %i] : memref<8x8xf32>
    tk.yield %x : f32
  }
  memref.store %v, %Y[%at, %at] : memref<8x8xf32>
  return
}
