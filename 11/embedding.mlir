// A row of the table for each token. The kernel tests each, and one that is not below V fails the call.
func.func @embedding(%table: memref<?x?xf32> {tk.shape = "V,D"}, %tokens: memref<?xi32> {tk.shape = "T"},
                     %Y: memref<?x?xf32> {tk.shape = "T,D"}) {
  tk.compute "Y" %Y[%t, %d] : memref<?x?xf32> {
    %token = memref.load %tokens[%t] : memref<?xi32>
    %row = arith.index_cast %token : i32 to index
    %y = memref.load %table[%row, %d] : memref<?x?xf32>
    tk.yield %y : f32
  }
  return
}
