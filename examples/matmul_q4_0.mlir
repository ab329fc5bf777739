// Y = X W', for weights in the Q4_0 format. A block of 32 weights takes 18 bytes: an f16 scale, and
// then 16 bytes, of which byte j has weight j in its low half and weight j + 16 in its high one.
// A weight is (its 4 bits - 8) * scale.
func.func @matmul_q4_0(%X: memref<?x?xf32> {tk.shape = "M, K"}, %W: memref<?x?x18xi8> {tk.shape = "N, K ceildiv 32, 18"},
                       %Y: memref<?x?xf32> {tk.shape = "M, N"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %four = arith.constant 4 : i8
  %eight = arith.constant 8 : i8
  %nibble = arith.constant 15 : i8
  %byte_bits = arith.constant 8 : i16
  %K = tk.dim %X[1] : memref<?x?xf32>
  tk.compute "Y" %Y[%i, %j] reduce add(%k in %K) : memref<?x?xf32> {
    %block = arith.divui %k, %c32 : index
    %within = arith.remui %k, %c32 : index

    %first = memref.load %W[%j, %block, %c0] : memref<?x?x18xi8>
    %second = memref.load %W[%j, %block, %c1] : memref<?x?x18xi8>
    %low_bits = arith.extui %first : i8 to i16
    %wide = arith.extui %second : i8 to i16
    %high_bits = arith.shli %wide, %byte_bits : i16
    %bits = arith.ori %low_bits, %high_bits : i16
    %half = arith.bitcast %bits : i16 to f16
    %scale = arith.extf %half : f16 to f32

    %pair = arith.remui %k, %c16 : index
    %place = arith.addi %pair, %c2 : index
    %byte = memref.load %W[%j, %block, %place] : memref<?x?x18xi8>
    %is_low = arith.cmpi ult, %within, %c16 : index
    %low = arith.andi %byte, %nibble : i8
    %high = arith.shrui %byte, %four : i8
    %code = arith.select %is_low, %low, %high : i8
    %level = arith.subi %code, %eight : i8
    %float = arith.sitofp %level : i8 to f32
    %weight = arith.mulf %float, %scale : f32

    %x = memref.load %X[%i, %k] : memref<?x?xf32>
    %product = arith.mulf %x, %weight : f32
    tk.yield %product : f32
  }
  return
}
