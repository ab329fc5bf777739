// RUN: tk-opt %s --tk-inline-stages=target=cpu | FileCheck %s

// Bound weights stay narrow: the product decodes them, and no floats are kept for all calls.
// CHECK-NOT: tk.alloc
// CHECK:     tk.compute "Y"
// CHECK:     arith.sitofp
func.func @linear(%X: memref<2x64xf32>, %W: memref<32x64xi8> {tk.bound}, %S: memref<32x2xf32> {tk.bound},
                  %Y: memref<2x32xf32>) {
  %c32 = arith.constant 32 : index
  %D = tk.alloc : memref<32x64xf32>
  tk.compute "D" %D[%j, %k] : memref<32x64xf32> {
    %block = arith.divui %k, %c32 : index
    %code = memref.load %W[%j, %k] : memref<32x64xi8>
    %scale = memref.load %S[%j, %block] : memref<32x2xf32>
    %float = arith.sitofp %code : i8 to f32
    %weight = arith.mulf %float, %scale : f32
    tk.yield %weight : f32
  }
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 64) : memref<2x32xf32> {
    %x = memref.load %X[%i, %k] : memref<2x64xf32>
    %w = memref.load %D[%j, %k] : memref<32x64xf32>
    %p = arith.mulf %x, %w : f32
    tk.yield %p : f32
  }
  return
}
