// An atomic is one instruction where the chip has one that is always right, and it fences nothing.
// RUN: tk-translate %s --emit=ptx | FileCheck %s --check-prefix=PTX --implicit-check-not=fence --implicit-check-not=membar
// RUN: tk-translate %s --emit=s --target=rocm:gfx942 | FileCheck %s --check-prefix=MI300 --implicit-check-not=buffer_wb
// RUN: tk-translate %s --emit=s --target=rocm:gfx90a | FileCheck %s --check-prefix=AMD --implicit-check-not=buffer_wbinv --implicit-check-not=atomic_add_f32
// RUN: tk-translate %s --emit=s --target=rocm:gfx1100 | FileCheck %s --check-prefix=AMD --implicit-check-not=buffer_gl1 --implicit-check-not=atomic_add_f32
// RUN: tk-translate %s --emit=ll --target=rocm:gfx90a | FileCheck %s --check-prefix=PROMISES --implicit-check-not='!amdgpu.no.' --implicit-check-not='!amdgpu.ignore'

// CUDA's instruction flushes denormals, so an addend under 2^-101 loops.
// PTX-DAG: setp.{{.*}}, {{218103808|218103807}};
// PTX-DAG: atom.global.add.f32
// PTX-DAG: atom.relaxed.gpu.global.cas.b32
// PTX-DAG: atom.shared.max.u64
// PTX-DAG: atom.relaxed.gpu.global.cas.b32

// Before gfx942, AMD's does nothing in fine-grained memory, which managed memory is.
// PROMISES: atomicrmw fadd
// MI300: global_atomic_add_f32
// AMD: global_atomic_cmpswap
// AMD: ds_max_rtn_u64
// AMD: global_atomic_cmpswap
func.func @f(%Sum: memref<f32>, %Max: memref<f32>, %x: f32, %n: i64) {
  %S = tk.alloc shared : memref<i64>
  memref.store %n, %S[] : memref<i64>
  tk.for %t in 64 threadIdx.x {
    %0 = memref.atomic_rmw addf %x, %Sum[] : (f32, memref<f32>) -> f32
    %own = arith.index_cast %t : index to i64
    %old = memref.atomic_rmw maxu %own, %S[] : (i64, memref<i64>) -> i64
    %y = arith.uitofp %old : i64 to f32
    %1 = memref.atomic_rmw maximumf %y, %Max[] : (f32, memref<f32>) -> f32
  }
  return
}
