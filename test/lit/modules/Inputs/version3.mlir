// The source of the module of format version 3, which every later runtime must load and run. Never
// make it again: drivers/tensor_maps.py runs what was written for cuda:sm_90a.
func.func @maps(%A: memref<?x?xf16, strided<[?, 1], offset: ?>>, %C: memref<?x4x8xf32>,
                %Y: memref<2xi32>, %first: index, %extra: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1 : i32
  %base, %offset, %m, %k, %pitch, %unit = memref.extract_strided_metadata %A
      : memref<?x?xf16, strided<[?, 1], offset: ?>> -> memref<f16>, index, index, index, index, index
  %planes = tk.dim %C[0] : memref<?x4x8xf32>
  %rows = arith.subi %m, %first : index
  %rest = memref.subview %A[%first, 0] [%rows, %k] [1, 1]
      : memref<?x?xf16, strided<[?, 1], offset: ?>> to memref<?x?xf16, strided<[?, 1], offset: ?>>
  %workers = tk.workers
  tk.for %b in 1 blockIdx.x {
    %c = tk.tensor_map %C[%c0] sizes(%planes, %c4, %c8) strides(%c32, %c8) box [1, 2, 8] swizzle 32 written
        : memref<?x4x8xf32>
    %claimed = arith.addi %rows, %extra : index
    %a = tk.tensor_map %rest[%c0] sizes(%claimed, %k) strides(%pitch) box [128, 64] swizzle 128
        : memref<?x?xf16, strided<[?, 1], offset: ?>>
    tk.for %t in 1 threadIdx.x {
      %old = memref.load %Y[%c0] : memref<2xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %Y[%c0] : memref<2xi32>
      %word = arith.index_cast %workers : index to i32
      memref.store %word, %Y[%c1] : memref<2xi32>
    }
  }
  return
}
