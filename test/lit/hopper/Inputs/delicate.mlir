// Y = gelu(A B + bias), where gelu(v) = v/2 * (1 + erf(v / sqrt 2)).
func.func @matmul_bias_gelu(%A: memref<?x?xf16> {tk.shape = "M,K"}, %B: memref<?x?xf16> {tk.shape = "K,N"},
                            %bias: memref<?xf16> {tk.shape = "N"}, %Y: memref<?x?xf16> {tk.shape = "M,N"}) {
  %half = arith.constant 0.5 : f16
  %one = arith.constant 1.0 : f16
  %root_half = arith.constant 0.707106781 : f16
  %M = tk.dim %A[0] : memref<?x?xf16>
  %K = tk.dim %A[1] : memref<?x?xf16>
  %N = tk.dim %B[1] : memref<?x?xf16>
  %C = tk.alloc(%M, %N) : memref<?x?xf16>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<?x?xf16> {
    %a = memref.load %A[%i, %k] : memref<?x?xf16>
    %b = memref.load %B[%k, %j] : memref<?x?xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  tk.compute "Y" %Y[%i, %j] : memref<?x?xf16> {
    %c = memref.load %C[%i, %j] : memref<?x?xf16>
    %b = memref.load %bias[%j] : memref<?xf16>
    %v = arith.addf %c, %b : f16
    %scaled = arith.mulf %v, %root_half : f16
    %erf = math.erf %scaled : f16
    %gate = arith.addf %one, %erf : f16
    %halved = arith.mulf %v, %half : f16
    %y = arith.mulf %halved, %gate : f16
    tk.yield %y : f16
  }
  return
}

func.func @one_tile(%A: memref<19x96xf16>, %B: memref<64x96xf16>, %C: memref<19x64xf16>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 96) : memref<19x64xf16> {
    %a = memref.load %A[%i, %k] : memref<19x96xf16>
    %b = memref.load %B[%j, %k] : memref<64x96xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}
