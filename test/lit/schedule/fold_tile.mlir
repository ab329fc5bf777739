// RUN: tk-opt %s --tk-to-gpu=target=cpu:haswell | FileCheck %s
// RUN: tk-run %s --size M=7,N=5,K=21 --check | FileCheck %s --check-prefix=VALUES
// VALUES: check: Y ok

// Six dot products fold as eight would, in 4 + 2 + 1 additions, and are stored three at a time.
// CHECK:         vector.maskedload
// CHECK:         arith.addf {{.+}} : vector<32xf32>
// CHECK:         arith.addf {{.+}} : vector<16xf32>
// CHECK:         arith.addf {{.+}} : vector<8xf32>
// CHECK-NOT:     arith.addf
// CHECK-COUNT-2: vector.store %{{.+}}, %arg2{{.+}} vector<3xf32>
func.func @dots(%A: memref<?x?xf32> {tk.shape = "M,K"}, %B: memref<?x?xf32> {tk.shape = "N,K"}, %Y: memref<?x?xf32> {tk.shape = "M,N"}) {
  %K = tk.dim %A[1] : memref<?x?xf32>
  tk.compute "Y" %Y[%i, %j] reduce add(%k in %K) : memref<?x?xf32> {
    %a = memref.load %A[%i, %k] : memref<?x?xf32>
    %b = memref.load %B[%j, %k] : memref<?x?xf32>
    %p = arith.mulf %a, %b : f32
    tk.yield %p : f32
  }
  return
}
tk.schedule @dots {
  %i, %j, %k = tk.loops "Y"
  %io, %ii = tk.split %i by 2
  %jo, %ji = tk.split %j by 3
  %ko, %ki = tk.split %k by 8
  tk.reorder %io, %jo, %ko, %ii, %ji, %ki
  tk.unroll %ii
  tk.unroll %ji
  tk.vectorize %ki
}
