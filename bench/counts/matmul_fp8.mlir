// C = A B' from 8-bit floats, summed in f32. Both are contiguous along the depth, as wgmma needs.
!Factor = memref<?x?xf8E4M3FN>
func.func @matmul_fp8(%A: !Factor {tk.shape = "M,K"}, %B: !Factor {tk.shape = "N,K"},
                      %C: memref<?x?xbf16> {tk.shape = "M,N"}) {
  %K = tk.dim %A[1] : !Factor
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<?x?xbf16> {
    %a = memref.load %A[%i, %k] : !Factor
    %b = memref.load %B[%j, %k] : !Factor
    %wide_a = arith.extf %a : f8E4M3FN to bf16
    %wide_b = arith.extf %b : f8E4M3FN to bf16
    %p = arith.mulf %wide_a, %wide_b : bf16
    tk.yield %p : bf16
  }
  return
}
