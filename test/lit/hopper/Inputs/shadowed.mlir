!A = memref<?x?xf16>
func.func @product(%A: !A {tk.shape = "M,K"}, %B: memref<?x?xf16> {tk.shape = "K,N"},
                   %C: memref<?x?xf16> {tk.shape = "M,N"}) {
  %K = tk.dim %B[0] : memref<?x?xf16>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<?x?xf16> {
    %a = memref.load %A[%i, %k] : !A
    %b = memref.load %B[%k, %j] : memref<?x?xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}

tk.schedule @product for "cuda:sm_90a" {
  %i, %j, %k = tk.loops "C"
  tk.warpgroups %i, %j, %k tile [64, 64] by 64 depth 2 least 16
  tk.variant %i, %j below 65536 as "few"

  %c_few_i, %c_few_j, %c_few_k = tk.loops "C.few"
  %c_few_rows, %c_few_row = tk.split %c_few_i by 16
  %c_few_columns, %c_few_column = tk.split %c_few_j by 32
  %c_few_slices, %c_few_step = tk.split %c_few_k by 16
  tk.reorder %c_few_rows, %c_few_columns, %c_few_slices, %c_few_row, %c_few_column, %c_few_step
  tk.bind %c_few_rows to blockIdx.y
  tk.bind %c_few_columns to blockIdx.x
  tk.tensorize %c_few_row, %c_few_column, %c_few_step
  tk.cache_read "C.few" arg 0 in shared at %c_few_slices as "C.few.A"
  tk.cache_read "C.few" arg 1 in shared at %c_few_slices as "C.few.B"

  %c_i, %c_j, %c_k = tk.loops "C"
  %c_rows, %c_row = tk.split %c_i by 16
  %c_columns, %c_column = tk.split %c_j by 64
  %c_slices, %c_step = tk.split %c_k by 16
  tk.reorder %c_rows, %c_columns, %c_slices, %c_row, %c_column, %c_step
  tk.bind %c_rows to blockIdx.y
  tk.bind %c_columns to blockIdx.x
  tk.tensorize %c_row, %c_column, %c_step
  tk.cache_read "C" arg 0 in shared at %c_slices as "C.A"
  tk.cache_read "C" arg 1 in shared at %c_slices as "C.B"
}
