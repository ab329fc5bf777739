// RUN: tk-opt %s --tk-replicate-results --split-input-file | FileCheck %s

// CHECK-LABEL: func @for_each_row
// CHECK:      %[[OWN:.+]] = tk.alloc local : memref<1xf32> attributes {uniform}
// CHECK:      threadIdx.y
// CHECK-NOT:  threadIdx.x
// CHECK:        memref.store %{{.+}}, %[[OWN]][%[[ZERO:.+]]]
// CHECK:      threadIdx.x
// CHECK-NEXT:   memref.load %[[OWN]][%[[ZERO]]]
func.func @for_each_row(%X: memref<4xf32>, %Y: memref<4x32xf32>) {
  tk.for %b in 1 blockIdx.x {
    %T = tk.alloc : memref<4xf32>
    tk.for %r in 4 threadIdx.y { tk.for %t in 1 threadIdx.x {
      %x = memref.load %X[%r] : memref<4xf32>
      memref.store %x, %T[%r] : memref<4xf32>
    } }
    tk.for %r in 4 threadIdx.y { tk.for %t in 32 threadIdx.x {
      %x = memref.load %T[%r] : memref<4xf32>
      memref.store %x, %Y[%r, %t] : memref<4x32xf32>
    } }
  }
  return
}

// -----
// Only the first thread's storage holds what the others must see.
// CHECK-LABEL: func @from_own_storage
// CHECK-NOT: uniform
// CHECK:     in 1 threadIdx.x
func.func @from_own_storage(%X: memref<32xf32>, %Y: memref<32xf32>) {
  %c0 = arith.constant 0 : index
  tk.for %b in 1 blockIdx.x {
    %L = tk.alloc local : memref<1xf32>
    %T = tk.alloc : memref<1xf32>
    tk.for %t in 32 threadIdx.x {
      %x = memref.load %X[%t] : memref<32xf32>
      memref.store %x, %L[%c0] : memref<1xf32>
    }
    tk.for %t in 1 threadIdx.x {
      %x = memref.load %L[%c0] : memref<1xf32>
      memref.store %x, %T[%c0] : memref<1xf32>
    }
    tk.for %t in 32 threadIdx.x {
      %x = memref.load %T[%c0] : memref<1xf32>
      memref.store %x, %Y[%t] : memref<32xf32>
    }
  }
  return
}
