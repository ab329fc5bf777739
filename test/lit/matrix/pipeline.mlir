// RUN: tk-opt %s --tk-apply-schedule | FileCheck %s --check-prefix=LOOPS
// RUN: tk-opt %s --tk-to-nvvm=target=cuda:sm_80 | FileCheck %s --check-prefix=ASYNC
// RUN: tk-opt %s --tk-to-gpu=target=rocm | FileCheck %s --check-prefix=HELD
// RUN: for t in cuda:sm_80 rocm; do for n in 0 1 64 65 333; do \
// RUN:   tk-run %s --device=sim --target=$t --size R=70,N=$n --check || exit 1; done; done

// LOOPS:      %[[S:.+]] = tk.alloc shared : memref<3x64xf32>
// LOOPS:      tk.for %{{.+}} in 2 {
// LOOPS-NEXT:   tk.fetch {
// LOOPS:          memref.store %{{.+}}, %[[S]]
// LOOPS:      tk.await 1
// LOOPS-NEXT: tk.barrier
// LOOPS:      tk.fetch {
// LOOPS:        memref.store %{{.+}}, %[[S]]
// LOOPS:      memref.load %[[S]]

// One barrier serves each iteration.
// ASYNC:      cp.async.ca.shared.global.4
// ASYNC:      cp.async.commit.group
// ASYNC:      cp.async.wait.group
// ASYNC-NEXT: nvvm.barrier
// ASYNC-NOT:  nvvm.barrier
// ASYNC:      cp.async.ca.shared.global.4
// ASYNC:      cp.async.commit.group
// ASYNC-NOT:  nvvm.barrier
// ASYNC:      llvm.return

// Without cp.async, the copy waits in a register while the loop works.
// HELD:       memref.store {{.*}}workgroup
// HELD:       memref.store %{{.+}}, %[[R:.+]][%c0] : memref<1xf32>
// HELD:       arith.mulf
// HELD:       %[[V:.+]] = memref.load %[[R]][%c0]
// HELD-NOT:   memref.load
// HELD:       memref.store %[[V]], {{.*}}workgroup
func.func @gemv(%A: memref<?x?xf32> {tk.shape = "N,R"}, %X: memref<?xf32> {tk.shape = "N"},
                %Y: memref<?xf32> {tk.shape = "R"}) {
  %N = tk.dim %X[0] : memref<?xf32>
  tk.compute "Y" %Y[%r] reduce add(%n in %N) : memref<?xf32> {
    %a = memref.load %A[%n, %r] : memref<?x?xf32>
    %x = memref.load %X[%n] : memref<?xf32>
    %p = arith.mulf %a, %x : f32
    tk.yield %p : f32
  }
  return
}
tk.schedule @gemv {
  %r, %n = tk.loops "Y"
  %block, %thread = tk.split %r by 64
  %slice, %step = tk.split %n by 64
  tk.bind %block to blockIdx.x
  tk.bind %thread to threadIdx.x
  tk.cache_read "Y" arg 1 in shared at %slice as "Xs"
  %x = tk.loops "Xs"
  tk.bind %x to threadIdx.x
  tk.pipeline %slice depth 3
}
