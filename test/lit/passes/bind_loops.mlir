// RUN: tk-opt %s --tk-bind-loops --split-input-file --verify-diagnostics | FileCheck %s
// RUN: tk-opt %s --tk-bind-loops=target=cpu --split-input-file --verify-diagnostics | FileCheck %s --check-prefix=CPU

// CHECK-LABEL: func @parallel_nest
// CHECK: tk.for %{{.+}} in 8 blockIdx.x
// CHECK:   tk.for %{{.+}} in 128 threadIdx.x
// CHECK:     arith.cmpi slt, %{{.+}}, %c1000
// CHECK-DAG:   %[[I:.+]] = arith.divui %{{.+}}, %c100
// CHECK-DAG:   %[[J:.+]] = arith.remui %{{.+}}, %c100
// CHECK:       memref.store %arg1, %arg0[%[[I]], %[[J]]]
// On a CPU the innermost loop keeps its own axis of the grid, so nothing divides.
// CPU-LABEL: func @parallel_nest
// CPU:      tk.for %[[I:.+]] in 10 blockIdx.y
// CPU-NEXT:   tk.for %[[J:.+]] in 100 blockIdx.x
// CPU-NEXT:     memref.store %arg1, %arg0[%[[I]], %[[J]]]
func.func @parallel_nest(%A: memref<10x100xf32>, %v: f32) {
  tk.for %i in 10 parallel {
    tk.for %j in 100 parallel { memref.store %v, %A[%i, %j] : memref<10x100xf32> }
  }
  return
}

// CHECK-LABEL: func @blocks_go_outermost
// CHECK:      tk.for %[[B:.+]] in 2 blockIdx.x
// CHECK-NEXT:   tk.for %[[T:.+]] in 4 threadIdx.x
// CHECK-NEXT:     memref.store %arg1, %arg0[%[[T]], %[[B]]]
func.func @blocks_go_outermost(%A: memref<4x2xf32>, %v: f32) {
  tk.for %t in 4 threadIdx.x {
    tk.for %b in 2 blockIdx.x { memref.store %v, %A[%t, %b] : memref<4x2xf32> }
  }
  return
}

// A value that one kernel reads before it is overwritten reaches the next through memory.
// CHECK-LABEL: func @loose_code
// CHECK:      %[[SLOT:.+]] = tk.alloc : memref<f32>
// CHECK:      tk.for %{{.+}} in 1 blockIdx.x
// CHECK-NEXT:   %[[OLD:.+]] = memref.load %arg0[]
// CHECK-NEXT:   memref.store %[[OLD]], %[[SLOT]][]
// CHECK-NEXT:   memref.store %arg2, %arg0[]
// CHECK:      %[[KEPT:.+]] = memref.load %[[SLOT]][]
// CHECK:      blockIdx.x
// CHECK-NEXT:   memref.store %[[KEPT]]
func.func @loose_code(%A: memref<f32>, %B: memref<4xf32>, %v: f32) {
  %old = memref.load %A[] : memref<f32>
  memref.store %v, %A[] : memref<f32>
  tk.for %b in 4 blockIdx.x { memref.store %old, %B[%b] : memref<4xf32> }
  return
}

// CHECK-LABEL: func @host_loop
// CHECK-NEXT: tk.for %{{.+}} in %arg1 {
// CHECK-NEXT:   tk.for %{{.+}} in 4 blockIdx.x
// CHECK-NEXT:     tk.alloc shared
func.func @host_loop(%A: memref<4xf32>, %steps: index) {
  %S = tk.alloc shared : memref<f32>
  tk.for %step in %steps {
    tk.for %b in 4 blockIdx.x {
      %a = memref.load %A[%b] : memref<4xf32>
      memref.store %a, %S[] : memref<f32>
    }
  }
  return
}

// -----
func.func @f(%A: memref<f32>, %v: f32) {
  // expected-error @+1 {{stages must become loops first; run --tk-apply-schedule}}
  tk.compute "A" %A[] : memref<f32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%N: memref<index>) {
  %n = memref.load %N[] : memref<index>
  // expected-error @+1 {{the size of this temporary must follow from extents and scalars}}
  %T = tk.alloc(%n) : memref<?xf32>
  return
}

// -----
func.func @f(%v: f32) {
  // expected-error @+1 {{shared storage lasts for one block, but this is used by several nests}}
  %S = tk.alloc shared : memref<4xf32>
  tk.for %b in 4 blockIdx.x { memref.store %v, %S[%b] : memref<4xf32> }
  tk.for %b in 4 blockIdx.x { memref.store %v, %S[%b] : memref<4xf32> }
  return
}
