// Each row of halves over its root mean square. The arithmetic is in f32.
func.func @rms_norm(%X: memref<?x?xf16> {tk.shape = "R,C"}, %scale: memref<?xf16> {tk.shape = "C"},
                    %Y: memref<?x?xf16> {tk.shape = "R,C"}) {
  %epsilon = arith.constant 1.0e-5 : f32
  %R = tk.dim %X[0] : memref<?x?xf16>
  %C = tk.dim %X[1] : memref<?x?xf16>
  %columns = arith.index_cast %C : index to i64
  %count = arith.sitofp %columns : i64 to f32
  %squares = tk.alloc(%R) : memref<?xf32>
  tk.compute "squares" %squares[%r] reduce add(%c in %C) : memref<?xf32> {
    %half = memref.load %X[%r, %c] : memref<?x?xf16>
    %x = arith.extf %half : f16 to f32
    %q = arith.mulf %x, %x : f32
    tk.yield %q : f32
  }
  tk.compute "Y" %Y[%r, %c] : memref<?x?xf16> {
    %half_x = memref.load %X[%r, %c] : memref<?x?xf16>
    %half_g = memref.load %scale[%c] : memref<?xf16>
    %q = memref.load %squares[%r] : memref<?xf32>
    %x = arith.extf %half_x : f16 to f32
    %g = arith.extf %half_g : f16 to f32
    %mean = arith.divf %q, %count : f32
    %padded = arith.addf %mean, %epsilon : f32
    %inverse = math.rsqrt %padded : f32
    %normal = arith.mulf %x, %inverse : f32
    %scaled = arith.mulf %normal, %g : f32
    %y = arith.truncf %scaled : f32 to f16
    tk.yield %y : f16
  }
  return
}
