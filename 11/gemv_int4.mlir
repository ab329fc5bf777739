// Y = W X, with two weights to a byte, the low one first, each offset by 8 and scaled by its group of 32.
func.func @gemv_int4(%W: memref<?x?xi8> {tk.shape = "N, K ceildiv 2"}, %scales: memref<?x?xf32> {tk.shape = "N, K ceildiv 32"},
                     %X: memref<?xf32> {tk.shape = "K"}, %Y: memref<?xf32> {tk.shape = "N"}) {
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %four = arith.constant 4 : i8
  %eight = arith.constant 8 : i8
  %nibble = arith.constant 15 : i8
  %K = tk.dim %X[0] : memref<?xf32>
  tk.compute "Y" %Y[%n] reduce add(%k in %K) : memref<?xf32> {
    %pair = arith.divui %k, %c2 : index
    %side = arith.remui %k, %c2 : index
    %group = arith.divui %k, %c32 : index
    %byte = memref.load %W[%n, %pair] : memref<?x?xi8>
    %scale = memref.load %scales[%n, %group] : memref<?x?xf32>
    %x = memref.load %X[%k] : memref<?xf32>
    %which = arith.index_cast %side : index to i8
    %shift = arith.muli %which, %four : i8
    %shifted = arith.shrui %byte, %shift : i8
    %code = arith.andi %shifted, %nibble : i8
    %level = arith.subi %code, %eight : i8
    %float = arith.sitofp %level : i8 to f32
    %weight = arith.mulf %float, %scale : f32
    %product = arith.mulf %weight, %x : f32
    tk.yield %product : f32
  }
  return
}
