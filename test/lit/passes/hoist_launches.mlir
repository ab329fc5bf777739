// RUN: tk-opt %s --tk-to-gpu=target=cpu | FileCheck %s
// RUN: tk-run %s 3 _ _ --size N=9 --check

// The weights are packed in the setup, for any number of rows, and each step launches only its product and its copy.
// CHECK-LABEL: func.func @steps
// CHECK:         scf.execute_region
// CHECK:           gpu.launch_func
// CHECK:         } {tk.setup
// CHECK:         scf.for
// CHECK-COUNT-2:   gpu.launch_func
// CHECK-NOT:       gpu.launch_func
!M = memref<?x32xf32>
func.func @steps(%n: index, %H: !M {tk.shape = "N,_"}, %W: memref<32x32xf32> {tk.bound}) {
  %rows = tk.dim %H[0] : !M
  tk.for %t in %n {
    %next = tk.alloc(%rows) : !M
    tk.compute "next" %next[%i, %j] reduce add(%k in 32) : !M {
      %h = memref.load %H[%i, %k] : !M
      %w = memref.load %W[%j, %k] : memref<32x32xf32>
      %p = arith.mulf %h, %w : f32
      tk.yield %p : f32
    }
    tk.compute "H" %H[%i, %j] : !M {
      %x = memref.load %next[%i, %j] : !M
      %y = math.tanh %x : f32
      tk.yield %y : f32
    }
  }
  return
}
