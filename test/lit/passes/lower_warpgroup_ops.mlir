// RUN: tk-opt %s --tk-to-nvvm=target=cuda:sm_90a | FileCheck %s
// RUN: not tk-opt %s --tk-to-gpu=target=cuda:sm_90a --tk-lower-warpgroup-ops 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: not tk-opt %s --tk-bind-threads=target=cuda:sm_90a --tk-to-nvvm=target=cuda:sm_90 2>&1 | FileCheck %s --check-prefix=OLDER

// EARLY: error: tk.warp_number is lowered last; run --tk-to-nvvm
// OLDER: error: cuda:sm_90 has no instruction for this tk.warp_number; schedule the source for that target

// CHECK:       llvm.mlir.global external @tk_product_0_shared0() {{.*}}alignment = 1024
// CHECK:       llvm.func @tk_product_0({{.*}}nvvm.maxntid = array<i32: 384, 1, 1>, nvvm.minctasm = 1
// CHECK:         "llvm.nvvm.mbarrier.init.shared"
// CHECK:         "llvm.nvvm.setmaxnreg.dec.sync.aligned.u32"
// CHECK:         "llvm.nvvm.elect.sync"
// CHECK:         "llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta"
// CHECK-COUNT-2: "llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d"
// CHECK:         "llvm.nvvm.setmaxnreg.inc.sync.aligned.u32"
// CHECK:         "llvm.nvvm.wgmma.fence.sync.aligned"
// CHECK-COUNT-4: wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {{.*}} $64, $65, p, 1, 1, 0, 1;
// CHECK:         "llvm.nvvm.wgmma.commit_group.sync.aligned"
// CHECK:         "llvm.nvvm.fence.proxy.async.shared_cta"
// CHECK:         "llvm.nvvm.cp.async.bulk.tensor.s2g.tile.2d"
!M = memref<256x256xf16>
func.func @product(%A: !M, %B: !M, %C: !M) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 256) : !M {
    %a = memref.load %A[%i, %k] : !M
    %b = memref.load %B[%k, %j] : !M
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}
tk.schedule @product {
  %i, %j, %k = tk.loops "C"
  tk.warpgroups %i, %j, %k tile [128, 64] by 64 depth 2
}
