// C = A B in f16, summed in f32. The schedule is like the one that the compiler writes by itself.
func.func @matmul_f16(%A: memref<?x?xf16> {tk.shape = "M,K"},
                      %B: memref<?x?xf16> {tk.shape = "K,N"},
                      %C: memref<?x?xf16> {tk.shape = "M,N"}) {
  %K = tk.dim %A[1] : memref<?x?xf16>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<?x?xf16> {
    %a = memref.load %A[%i, %k] : memref<?x?xf16>
    %b = memref.load %B[%k, %j] : memref<?x?xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}

// Four warps compute 64 by 64 results, while the next two slices of A and B are on their way.
tk.schedule @matmul_f16 for "gpu" {
  %i, %j, %k = tk.loops "C"
  %i_block, %i_rest = tk.split %i by 64
  %i_warp, %row = tk.split %i_rest by 32
  %j_block, %j_rest = tk.split %j by 64
  %j_warp, %column = tk.split %j_rest by 32
  %k_slice, %k_step = tk.split %k by 32
  tk.reorder %i_block, %j_block, %i_warp, %j_warp, %k_slice, %row, %column, %k_step
  tk.bind %i_block to blockIdx.y
  tk.bind %j_block to blockIdx.x
  tk.bind %i_warp to warp
  tk.bind %j_warp to warp
  tk.tensorize %row, %column, %k_step
  tk.cache_read "C" arg 0 in shared at %k_slice as "As"
  tk.cache_read "C" arg 1 in shared at %k_slice as "Bs"
  tk.layout "As" swizzle
  tk.layout "Bs" swizzle
  tk.pipeline %k_slice depth 3
}
