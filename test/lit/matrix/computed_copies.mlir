// RUN: tk-opt %s --tk-to-gpu=target=cuda:sm_80 | FileCheck %s
// RUN: tk-run %s --device=sim --target=cuda:sm_80 --size K=200 --check
// With rows of odd length, no load is wide. Lowering the kernel a second time must delay nothing again.
// RUN: sed 's/32x?x/32x203x/g; s/32,K/32,203/g' %s | tk-opt --tk-to-gpu=target=cuda:sm_80 -o %t.gpu
// RUN: tk-opt %t.gpu --tk-tidy-kernels -o %t.once
// RUN: tk-opt %t.gpu --tk-lower-fetches=target=cuda:sm_80 --tk-tidy-kernels | diff - %t.once

// cp.async takes A. The weights wait in registers as bytes, and are converted after the slice's
// products, so nothing waits for their load before then.
// CHECK:      tk.await
// CHECK:      tk.fetch {
// CHECK-NOT:    arith.sitofp
// CHECK:        vector.store %{{.+}}, %[[HELD:alloca.*]][%c0] : memref<8xi8>, vector<8xi8>
// CHECK-NOT:    arith.sitofp
// CHECK:      tk.mma
// CHECK:      vector.load %[[HELD]][%c0]
// CHECK-NEXT: arith.sitofp
func.func @dequantized(%A: memref<32x?xf16> {tk.shape = "32,K"},
                       %W: memref<32x?xi8> {tk.shape = "32,K"}, %C: memref<32x32xf16>) {
  %K = tk.dim %A[1] : memref<32x?xf16>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<32x32xf16> {
    %a = memref.load %A[%i, %k] : memref<32x?xf16>
    %code = memref.load %W[%j, %k] : memref<32x?xi8>
    %w = arith.sitofp %code : i8 to f16
    %p = arith.mulf %a, %w : f16
    tk.yield %p : f16
  }
  return
}
tk.schedule @dequantized {
  %i, %j, %k = tk.loops "C"
  %block, %row = tk.split %i by 32
  %slice, %step = tk.split %k by 32
  tk.reorder %slice, %row, %j
  tk.bind %block to blockIdx.x
  tk.tensorize %row, %j, %step
  tk.hoist %j in shared at %slice as "As"
  tk.hoist %row in shared at %slice as "Ws"
  tk.pipeline %slice depth 3
}
