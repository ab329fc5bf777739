// RUN: tk-opt %s --tk-bind-threads=target=cuda --tk-flatten --tk-simplify \
// RUN:   --tk-align-accesses=target=cuda | FileCheck %s
// RUN: tk-run %s --device=cpu --size N=509 --check
// RUN: tk-run %s --device=vulkan --size N=509 --check
// RUN: tk-run %s --device=vulkan --size N=508 --check

// The host's one test has the length and the alignment. The copy has one round, and one nest.
// CHECK:     %[[SHORT:.+]] = arith.cmpi slt, %{{.+}}, %c513
// CHECK:     tk.call
// CHECK:     %[[BOTH:.+]] = arith.andi %[[SHORT]]
// CHECK:     scf.if %[[BOTH]]
// CHECK-NOT:   tk.for %{{.+}} in %
// CHECK:       vector_alignment = 16
// CHECK-NOT:   vectorize
// CHECK:     } {shortcut}
func.func @copy(%X: memref<?xf32> {tk.shape = "N"}, %Y: memref<?xf32> {tk.shape = "N"}) {
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %x = memref.load %X[%i] : memref<?xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @copy {
  %i = tk.loops "Y"
  tk.variant %i below 513 aligned as "held"
  tk.parallel %i
  %j = tk.loops "Y.held"
  %round, %all = tk.split %j by 512
  %thread, %lane = tk.split %all by 4
  tk.bind %round to blockIdx.x
  tk.bind %thread to threadIdx.x
  tk.vectorize %lane
}
