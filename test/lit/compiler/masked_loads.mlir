// The lanes that a constant mask leaves out keep their own value, however well the load is aligned.
// RUN: tk-translate %s --emit=ptx | FileCheck %s

// CHECK-LABEL: .entry tk_four_0
// CHECK:       123456
func.func @four(%A: memref<8xvector<4xi32>>, %B: memref<8x4xi32>) {
  %c0 = arith.constant 0 : index
  %mask = arith.constant dense<[true, true, true, false]> : vector<4xi1>
  %others = arith.constant dense<123456> : vector<4xi32>
  tk.for %t in 8 threadIdx.x {
    %v = vector.maskedload %B[%t, %c0], %mask, %others {alignment = 16}
      : memref<8x4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
    memref.store %v, %A[%t] : memref<8xvector<4xi32>>
  }
  return
}
