// RUN: tk-opt %s --tk-split-host-device=target=cpu --tk-sink-host-scalars=target=cpu | FileCheck %s

// The test stays. Each side gets its own copy of what both use.
// CHECK-LABEL: func.func @variants
// CHECK-NOT:   arith.muli
// CHECK:       arith.cmpi
// CHECK-NEXT:  scf.if
// CHECK:         arith.muli
// CHECK-NOT:     arith.divui
// CHECK:         gpu.launch_func
// CHECK:       } else {
// CHECK:         arith.muli
// CHECK:         arith.divui
// CHECK:         gpu.launch_func
func.func @variants(%Y: memref<?xf32>, %n: index, %m: index, %v: f32) {
  %all = arith.muli %n, %m : index
  %some = arith.divui %all, %m : index
  %few = arith.cmpi slt, %n, %m : index
  scf.if %few {
    tk.for %i in %all blockIdx.x { memref.store %v, %Y[%i] : memref<?xf32> }
  } else {
    tk.for %i in %some blockIdx.x { memref.store %v, %Y[%i] : memref<?xf32> }
  }
  return
}
