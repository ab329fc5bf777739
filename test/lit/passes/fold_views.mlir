// RUN: tk-opt %s --tk-fold-views --cse | FileCheck %s

// A stage takes the shape of the one that it reads, and writes its parameter through a view.
// CHECK-LABEL: func @follows_producer
// CHECK:         tk.compute "P" %[[P:.+]][%{{.+}}, %{{.+}}] : memref<8x12xf32>
// CHECK:         %[[VIEW:.+]] = memref.reinterpret_cast %arg1 {{.+}} to memref<8x12xf32>
// CHECK:         tk.compute "Y" %[[VIEW]][%[[I:.+]], %[[J:.+]]] :
// CHECK-NEXT:      memref.load %[[P]][%[[I]], %[[J]]]
func.func @follows_producer(%X: memref<8x12xf32>, %Y: memref<1x8x3x4xf32>) {
  %P = tk.alloc : memref<8x12xf32>
  tk.compute "P" %P[%i, %j] : memref<8x12xf32> {
    %x = memref.load %X[%i, %j] : memref<8x12xf32>
    tk.yield %x : f32
  }
  %V = memref.expand_shape %P [[0, 1], [2, 3]] output_shape [1, 8, 3, 4] : memref<8x12xf32> into memref<1x8x3x4xf32>
  tk.compute "Y" %Y[%b, %i, %h, %d] : memref<1x8x3x4xf32> {
    %p = memref.load %V[%b, %i, %h, %d] : memref<1x8x3x4xf32>
    tk.yield %p : f32
  }
  return
}

// Dynamic extents merge too, where their product is the producer's.
// CHECK-LABEL: func @dynamic_rows
// CHECK:         tk.compute "P" %[[P:.+]][%{{.+}}] : memref<?xf32>
// CHECK:         tk.compute "Y" %{{.+}}[%[[I:.+]]] : memref<?xf32>
// CHECK-NEXT:      memref.load %[[P]][%[[I]]]
func.func @dynamic_rows(%v: f32, %Y: memref<?x?xf32> {tk.shape = "B,T"}) {
  %B = tk.dim %Y[0] : memref<?x?xf32>
  %T = tk.dim %Y[1] : memref<?x?xf32>
  %n = arith.muli %T, %B : index
  %P = tk.alloc(%n) : memref<?xf32>
  tk.compute "P" %P[%i] : memref<?xf32> { tk.yield %v : f32 }
  %V = memref.expand_shape %P [[0, 1]] output_shape [%B, %T] : memref<?xf32> into memref<?x?xf32>
  tk.compute "Y" %Y[%b, %t] : memref<?x?xf32> {
    %p = memref.load %V[%b, %t] : memref<?x?xf32>
    tk.yield %p : f32
  }
  return
}

// Axes of extent 1 go, and those that tile a dimension get an index each.
// CHECK-LABEL: func @heads
// CHECK:         %[[HEADS:.+]] = memref.reinterpret_cast %arg0 {{.+}} to memref<3x4xf32>
// CHECK:         tk.compute "Y" %{{.+}}[%[[H:.+]]] reduce add(%[[D:[a-z0-9]+]] in 4) : memref<3xf32>
// CHECK-NEXT:      memref.load %[[HEADS]][%[[H]], %[[D]]]
func.func @heads(%X: memref<12xf32>, %Y: memref<3x1xf32>) {
  %c4 = arith.constant 4 : index
  tk.compute "Y" %Y[%h, %u] reduce add(%v in 1, %d in 4) : memref<3x1xf32> {
    %start = arith.muli %h, %c4 : index
    %i = arith.addi %start, %d : index
    %x = memref.load %X[%i] : memref<12xf32>
    tk.yield %x : f32
  }
  return
}

// A schedule binds the stage that it names, and no other.
// CHECK-LABEL: func @scheduled
// CHECK:         tk.compute "A" %arg1[%{{.+}}, %{{.+}}] : memref<1x8xf32>
// CHECK:         tk.compute "B" %{{.+}}[%{{.+}}] : memref<8xf32>
func.func @scheduled(%v: f32, %A: memref<1x8xf32>, %B: memref<1x8xf32>) {
  tk.compute "A" %A[%i, %j] : memref<1x8xf32> { tk.yield %v : f32 }
  tk.compute "B" %B[%i, %j] : memref<1x8xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @scheduled { %i, %j = tk.loops "A" }

// A view of a buffer's first elements is no reshape of it.
// CHECK-LABEL: func @prefix
// CHECK:         %[[START:.+]] = memref.reinterpret_cast %arg1 {{.+}} to memref<1x4xf32>
// CHECK:         tk.compute "Y" %[[START]][
func.func @prefix(%v: f32, %Y: memref<?xf32>) {
  %start = memref.reinterpret_cast %Y to offset: [0], sizes: [1, 4], strides: [4, 1] : memref<?xf32> to memref<1x4xf32>
  tk.compute "Y" %start[%i, %j] : memref<1x4xf32> { tk.yield %v : f32 }
  return
}
