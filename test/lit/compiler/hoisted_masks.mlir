// A tail's mask is computed once, and not again at each step of the loop that it serves.
// RUN: tk-translate %s --target=cpu:haswell --emit=s | FileCheck %s --check-prefix=AVX2
// RUN: tk-translate %s --target=cpu:skylake-avx512 --emit=s | FileCheck %s --check-prefix=AVX512

// AVX2:        {{^.LBB[0-9_]+:[[:space:]]+}}vmaskmovps
// AVX2-NOT:    vpcmp
// AVX2:        {{[[:space:]]j[a-z]+[[:space:]]}}
// AVX512:      {{^.LBB[0-9_]+:[[:space:]]+}}vmovups {{.+}} {%k1} {z}
// AVX512-NOT:  vpcmp
// AVX512:      {{[[:space:]]j[a-z]+[[:space:]]}}
func.func @f(%A: memref<?x?xf32> {tk.shape = "M,K"}, %B: memref<?x?xf32> {tk.shape = "K,N"}, %Y: memref<?x?xf32> {tk.shape = "M,N"}) {
  %K = tk.dim %A[1] : memref<?x?xf32>
  tk.compute "Y" %Y[%i, %j] reduce add(%k in %K) : memref<?x?xf32> {
    %a = memref.load %A[%i, %k] : memref<?x?xf32>
    %b = memref.load %B[%k, %j] : memref<?x?xf32>
    %p = arith.mulf %a, %b : f32
    tk.yield %p : f32
  }
  return
}
tk.schedule @f {
  %i, %j, %k = tk.loops "Y"
  %io, %ii = tk.split %i by 2
  %jo, %ji = tk.split %j by 16
  tk.reorder %io, %jo, %k, %ii, %ji
  tk.unroll %ii
  tk.vectorize %ji
}
