// Writes T new positions into each head of a cache. A call that would run past its end is refused.
!slice = memref<?x?x?xf16, strided<[?, ?, 1], offset: ?>>
func.func @kv_append(%cache: memref<?x?x?xf16> {tk.shape = "H,S,D"}, %new: memref<?x?x?xf16> {tk.shape = "H,T,D"},
                     %start: index) {
  %H = tk.dim %new[0] : memref<?x?x?xf16>
  %T = tk.dim %new[1] : memref<?x?x?xf16>
  %D = tk.dim %new[2] : memref<?x?x?xf16>
  %slice = memref.subview %cache[0, %start, 0] [%H, %T, %D] [1, 1, 1] : memref<?x?x?xf16> to !slice
  tk.compute "append" %slice[%h, %t, %d] : !slice {
    %x = memref.load %new[%h, %t, %d] : memref<?x?x?xf16>
    tk.yield %x : f16
  }
  return
}
