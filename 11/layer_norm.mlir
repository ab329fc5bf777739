// Each row to mean 0 and variance 1, then scaled and shifted by column.
func.func @layer_norm(%X: memref<?x?xf32> {tk.shape = "R,C"}, %scale: memref<?xf32> {tk.shape = "C"},
                      %shift: memref<?xf32> {tk.shape = "C"}, %Y: memref<?x?xf32> {tk.shape = "R,C"}) {
  %epsilon = arith.constant 1.0e-5 : f32
  %R = tk.dim %X[0] : memref<?x?xf32>
  %C = tk.dim %X[1] : memref<?x?xf32>
  %columns = arith.index_cast %C : index to i64
  %count = arith.sitofp %columns : i64 to f32
  %sum = tk.alloc(%R) : memref<?xf32>
  %squares = tk.alloc(%R) : memref<?xf32>
  tk.compute "sum" %sum[%r] reduce add(%c in %C) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    tk.yield %x : f32
  }
  tk.compute "squares" %squares[%r] reduce add(%c in %C) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %s = memref.load %sum[%r] : memref<?xf32>
    %mean = arith.divf %s, %count : f32
    %d = arith.subf %x, %mean : f32
    %q = arith.mulf %d, %d : f32
    tk.yield %q : f32
  }
  tk.compute "Y" %Y[%r, %c] : memref<?x?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %s = memref.load %sum[%r] : memref<?xf32>
    %q = memref.load %squares[%r] : memref<?xf32>
    %g = memref.load %scale[%c] : memref<?xf32>
    %b = memref.load %shift[%c] : memref<?xf32>
    %mean = arith.divf %s, %count : f32
    %variance = arith.divf %q, %count : f32
    %padded = arith.addf %variance, %epsilon : f32
    %inverse = math.rsqrt %padded : f32
    %d = arith.subf %x, %mean : f32
    %normal = arith.mulf %d, %inverse : f32
    %scaled = arith.mulf %normal, %g : f32
    %y = arith.addf %scaled, %b : f32
    tk.yield %y : f32
  }
  return
}
