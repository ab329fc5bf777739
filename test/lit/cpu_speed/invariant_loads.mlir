// RUN: tk-translate %s --target=cpu:x86-64-v3 --emit=ll -o - | FileCheck %s

// What a row's loop does not change is loaded and computed ahead of it, although the loop stores.
// CHECK:     load float, {{.+}} !alias.scope
// CHECK:     @llvm.sqrt.f32
// CHECK:     phi
// CHECK-NOT: @llvm.sqrt.f32
// CHECK:     store <8 x float>
func.func @scale(%S: memref<64xf32>, %X: memref<64x4096xf32>, %Y: memref<64x4096xf32>) {
  tk.compute "Y" %Y[%r, %c] : memref<64x4096xf32> {
    %s = memref.load %S[%r] : memref<64xf32>
    %root = math.sqrt %s : f32
    %x = memref.load %X[%r, %c] : memref<64x4096xf32>
    %y = arith.mulf %x, %root : f32
    tk.yield %y : f32
  }
  return
}
tk.schedule @scale {
  %r, %c = tk.loops "Y"
  %step, %lane = tk.split %c by 8
  tk.parallel %r
  tk.vectorize %lane
}
