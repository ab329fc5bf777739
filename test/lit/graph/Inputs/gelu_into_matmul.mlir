// gelu(X + B) times W', the second half of a transformer's MLP.
func.func @mlp(%X: memref<128x1536xf32> {tk.name = "X"},
               %B: memref<1536xf32> {tk.name = "B"},
               %W: memref<384x1536xf32> {tk.name = "W"},
               %Y: memref<128x384xf32> {tk.name = "Y"}) {
  %A = tk.alloc : memref<128x1536xf32>
  tk.compute "A" %A[%i, %j] : memref<128x1536xf32> {
    %0 = memref.load %X[%i, %j] : memref<128x1536xf32>
    %1 = memref.load %B[%j] : memref<1536xf32>
    %2 = arith.addf %0, %1 : f32
    tk.yield %2 : f32
  }
  %H = tk.alloc : memref<128x1536xf32>
  tk.compute "H" %H[%i_1, %j_1] : memref<128x1536xf32> {
    %3 = memref.load %A[%i_1, %j_1] : memref<128x1536xf32>
    %4 = arith.constant 0.5 : f32
    %5 = arith.mulf %3, %4 : f32
    %6 = arith.constant 1.0 : f32
    %7 = arith.constant 1.41421354 : f32
    %8 = arith.divf %3, %7 : f32
    %9 = math.erf %8 : f32
    %10 = arith.addf %6, %9 : f32
    %11 = arith.mulf %5, %10 : f32
    tk.yield %11 : f32
  }
  tk.compute "Y" %Y[%i_2, %j_2] reduce add(%k in 1536) : memref<128x384xf32> {
    %12 = memref.load %H[%i_2, %k] : memref<128x1536xf32>
    %13 = memref.load %W[%j_2, %k] : memref<384x1536xf32>
    %14 = arith.mulf %12, %13 : f32
    tk.yield %14 : f32
  }
  return
}
