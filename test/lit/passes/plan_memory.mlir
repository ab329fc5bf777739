// RUN: tk-opt %s --tk-bind-threads=target=cpu --tk-flatten --tk-split-host-device --tk-plan-memory \
// RUN:   | FileCheck %s

// A is released before C is allocated, so the pool gives C its memory.
// CHECK-LABEL: func.func @chain
// CHECK:         %[[A:.+]] = gpu.alloc
// CHECK-NOT:     gpu.alloc
// CHECK:         gpu.launch_func
// CHECK:         %[[B:.+]] = gpu.alloc
// CHECK-NEXT:    gpu.launch_func
// CHECK-NEXT:    gpu.dealloc %[[A]]
// CHECK:         %[[C:.+]] = gpu.alloc
// CHECK-NEXT:    gpu.launch_func
// CHECK-NEXT:    gpu.dealloc %[[B]]
// CHECK:         gpu.launch_func
// CHECK-NEXT:    gpu.dealloc %[[C]]
!V = memref<64xf32>
func.func private @copy(%from: !V, %to: !V) {
  tk.for %i in 64 parallel {
    %x = memref.load %from[%i] : !V
    memref.store %x, %to[%i] : !V
  }
  return
}
func.func @chain(%X: !V, %Y: !V) {
  %A = tk.alloc : !V
  %B = tk.alloc : !V
  %C = tk.alloc : !V
  func.call @copy(%X, %A) : (!V, !V) -> ()
  func.call @copy(%A, %B) : (!V, !V) -> ()
  func.call @copy(%B, %C) : (!V, !V) -> ()
  func.call @copy(%C, %Y) : (!V, !V) -> ()
  return
}
