// Y[r, c] = gelu(X[r, c] + bias[c]), where gelu(v) = v/2 * (1 + erf(v / sqrt 2)).
//   tk-run examples/bias_gelu.mlir --size R=1024,C=4096 --check --bench
func.func @bias_gelu(%X: memref<?x?xf32> {tk.shape = "R,C"},
                     %bias: memref<?xf32> {tk.shape = "C"},
                     %Y: memref<?x?xf32> {tk.shape = "R,C"}) {
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %root_half = arith.constant 0.707106781 : f32
  tk.compute "Y" %Y[%r, %c] : memref<?x?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %b = memref.load %bias[%c] : memref<?xf32>
    %v = arith.addf %x, %b : f32
    %scaled = arith.mulf %v, %root_half : f32
    %erf = math.erf %scaled : f32
    %gate = arith.addf %one, %erf : f32
    %halved = arith.mulf %v, %half : f32
    %y = arith.mulf %halved, %gate : f32
    tk.yield %y : f32
  }
  return
}
