// C = A * B: one stage that sums over k.
//   tk-run examples/matmul.mlir --size M=512,N=512,K=512 --check --bench
func.func @matmul(%A: memref<?x?xf32> {tk.shape = "M,K"},
                  %B: memref<?x?xf32> {tk.shape = "K,N"},
                  %C: memref<?x?xf32> {tk.shape = "M,N"}) {
  %K = tk.dim %A[1] : memref<?x?xf32>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<?x?xf32> {
    %a = memref.load %A[%i, %k] : memref<?x?xf32>
    %b = memref.load %B[%k, %j] : memref<?x?xf32>
    %p = arith.mulf %a, %b : f32
    tk.yield %p : f32
  }
  return
}
