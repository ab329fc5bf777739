// RUN: sed 's/SECOND/4/' %s | tk-opt --tk-update-slices | FileCheck %s
// RUN: sed 's/SECOND/3/' %s | tk-opt --tk-update-slices | FileCheck %s --check-prefix=SHIFTED

// CHECK:      (%[[X:[^:]+]]: memref<8xf32>, %[[Y:[^:]+]]: memref<8xf32>
// CHECK-NOT:  tk.alloc
// CHECK:      %[[B:.+]] = memref.reinterpret_cast %[[Y]] to offset: [4], sizes: [4], strides: [1]
// CHECK-NEXT: tk.compute "A" %[[Y]][%[[I:.+]]] :
// CHECK-NEXT:   memref.load %[[X]][%[[I]]]
// CHECK-NOT:  tk.compute
// CHECK:      memref.store %{{.+}}, %[[B]]
// CHECK-NEXT: return

// A slice that goes back to another place than it came from is no update.
// SHIFTED-COUNT-2: tk.alloc
// SHIFTED-COUNT-4: tk.compute
func.func @halves(%X: memref<8xf32>, %Y: memref<8xf32>, %at: index, %v: f32) {
  %second = arith.constant SECOND : index
  %A = tk.alloc : memref<4xf32>
  %B = tk.alloc : memref<4xf32>
  tk.compute "A" %A[%i] : memref<4xf32> {
    %x = memref.load %X[%i] : memref<8xf32>
    tk.yield %x : f32
  }
  tk.compute "B" %B[%i] : memref<4xf32> {
    %j = arith.addi %i, %second : index
    %x = memref.load %X[%j] : memref<8xf32>
    tk.yield %x : f32
  }
  memref.store %v, %B[%at] : memref<4xf32>
  %low = memref.subview %Y[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
  %high = memref.subview %Y[4] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 4>>
  tk.compute "low" %low[%i] : memref<4xf32, strided<[1]>> {
    %x = memref.load %A[%i] : memref<4xf32>
    tk.yield %x : f32
  }
  tk.compute "high" %high[%i] : memref<4xf32, strided<[1], offset: 4>> {
    %x = memref.load %B[%i] : memref<4xf32>
    tk.yield %x : f32
  }
  return
}
