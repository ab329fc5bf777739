// C = A B, with schedules written by hand: packed panels on a CPU, shared tiles on a GPU.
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

// Blocks of B are packed into panels of 16 columns, which a 6 by 16 register tile streams through.
tk.schedule @matmul for "cpu" {
  %i, %j, %k = tk.loops "C"
  %i_block, %i_rest = tk.split %i by 96
  %i_tile, %row = tk.split %i_rest by 6
  %j_block, %j_rest = tk.split %j by 1024
  %j_tile, %column = tk.split %j_rest by 16
  %k_block, %k_step = tk.split %k by 512 balanced
  tk.reorder %j_block, %k_block, %i_block, %j_tile, %i_tile, %k_step, %row, %column
  tk.parallel %i_block
  tk.unroll %row
  tk.vectorize %column
  tk.cache_write "C" in local at %i_tile as "tile"
  tk.prefetch "C" at %i_tile

  tk.cache_read "C" arg 1 in local at %k_block as "panels"
  tk.layout "panels" tile [1, 16] order [2, 0, 1, 3]
  %pk, %pj = tk.loops "panels"
  %panel, %lane = tk.split %pj by 16
  tk.parallel %pk
  tk.vectorize %lane
}

// A block of 16 by 8 threads computes 32 by 64 results, from slices of A and B in shared storage.
tk.schedule @matmul for "gpu" {
  %i, %j, %k = tk.loops "C"
  %i_block, %i_rest = tk.split %i by 32
  %y, %row = tk.split %i_rest by 4
  %j_block, %j_rest = tk.split %j by 64
  %column, %x = tk.split %j_rest by 16
  %k_slice, %k_step = tk.split %k by 16
  tk.reorder %i_block, %j_block, %y, %x, %k_slice, %k_step, %row, %column
  tk.bind %i_block to blockIdx.y
  tk.bind %j_block to blockIdx.x
  tk.bind %y to threadIdx.y
  tk.bind %x to threadIdx.x
  tk.unroll %row
  tk.unroll %column
  tk.cache_read "C" arg 0 in shared at %k_slice as "As"
  tk.cache_read "C" arg 1 in shared at %k_slice as "Bs"
}
