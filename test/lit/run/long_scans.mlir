// Few long rows are cut into blocks, and the result has the same bits on any number of threads.
// RUN: for f in floats integers columns; do \
// RUN:   env TK_NUM_THREADS=1 tk-run %s --function $f --check --save 1=%t.one.npy && \
// RUN:   env TK_NUM_THREADS=5 tk-run %s --function $f --save 1=%t.five.npy && \
// RUN:   cmp %t.one.npy %t.five.npy || exit 1; \
// RUN: done
// RUN: tk-opt %s --tk-auto-schedule=target=cpu | FileCheck %s

// CHECK-LABEL: tk.schedule @floats
// CHECK:         %[[BLOCKS:.+]], %{{.+}} = tk.split %{{.+}} by 32768{{$}}
// CHECK:         tk.rfactor %[[BLOCKS]]
func.func @floats(%X: memref<2x140001xf32>, %Y: memref<2x140001xf32>) {
  tk.compute "Y" %Y[%r, %c] scan add(%c) reverse : memref<2x140001xf32> {
    %x = memref.load %X[%r, %c] : memref<2x140001xf32>
    tk.yield %x : f32
  }
  return
}

// Integers are exact, so they get only as many blocks as the cores need.
// CHECK-LABEL: tk.schedule @integers
// CHECK:         %[[BLOCKS:.+]], %{{.+}} = tk.split %{{.+}} by 32768 spread
// CHECK:         tk.rfactor %[[BLOCKS]]
func.func @integers(%X: memref<2x140001xi64>, %Y: memref<2x140001xi64>) {
  tk.compute "Y" %Y[%r, %c] scan add(%c) exclusive : memref<2x140001xi64> {
    %x = memref.load %X[%r, %c] : memref<2x140001xi64>
    tk.yield %x : i64
  }
  return
}

// CHECK-LABEL: tk.schedule @columns
// CHECK:         tk.rfactor
func.func @columns(%X: memref<5000x3x7xf32>, %Y: memref<5000x3x7xf32>) {
  tk.compute "Y" %Y[%t, %i, %j] scan add(%t) : memref<5000x3x7xf32> {
    %x = memref.load %X[%t, %i, %j] : memref<5000x3x7xf32>
    tk.yield %x : f32
  }
  return
}
