// RUN: split-file %s %t
// RUN: tk-opt %S/../drivers/Inputs/tensor_maps.mlir --tk-to-nvvm=target=cuda:sm_90a \
// RUN:   | FileCheck %s
// RUN: tk-opt %t/errors.mlir --split-input-file --verify-diagnostics --tk-to-nvvm=target=cuda:sm_90a
// RUN: tk-opt %t/unsplit.mlir --verify-diagnostics --tk-lower-launches=target=cuda:sm_90a
// RUN: for target in cpu cuda:sm_89 rocm vulkan opencl; do \
// RUN:   not tk-translate %S/../drivers/Inputs/tensor_maps.mlir --target=$target -o %t/x.tkm 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LACKS; done
// RUN: tk-opt %S/../drivers/Inputs/tensor_maps.mlir --tk-to-gpu=target=cuda:sm_90a \
// RUN:   --tk-lower-launches=target=cuda:sm_90a --mlir-print-debuginfo \
// RUN:   | not tk-opt --tk-rocm-abi 2>&1 | FileCheck %s --check-prefix=LACKS
// RUN: (echo 'func.func @f(%%A: memref<?xf16>, %%n: index) { tk.for %%b in 1 blockIdx.x {'; \
// RUN:  for i in $(seq 17); do \
// RUN:    echo 'tk.tensor_map %%A[%%n] sizes(%%n) strides() box [8] swizzle 0 : memref<?xf16>'; \
// RUN:  done; echo '} return }') | not tk-opt --tk-to-nvvm=target=cuda:sm_90a 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MANY

// The view's offset and the sum within the nest are scalars of the launch.
// CHECK: tensor_maps = [
// CHECK-SAME: {box = array<i64: 1, 2, 8>, buffer = 0 : i64, constants = array<i64: 0, 0, 4, 8, 32, 8>, element_bytes = 4 : i64, scalars = array<i64: -1, 0, -1, -1, -1, -1>, swizzle = 32 : i64}
// CHECK-SAME: {box = array<i64: 128, 64>, buffer = 1 : i64, constants = array<i64: 0, 0, 0, 0>, element_bytes = 2 : i64, scalars = array<i64: 1, 2, 3, 4>, swizzle = 128 : i64}]

// The buffer of the map that is `written` is not read-only.
// CHECK: llvm.func @tk_maps_0(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1> {llvm.noalias, llvm.readonly},
// CHECK-SAME: %arg9: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant},
// CHECK-SAME: %arg10: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant})

// LACKS: tensor_maps.mlir:18:10: error: {{.*}} has no TMA, so it cannot take a tensor map; schedule the source for that target
// MANY: :18:1: error: a kernel takes at most 16 tensor maps, and 256 arguments with those

//--- errors.mlir
func.func @by_block(%A: memref<?xf16>, %n: index) {
  tk.for %b in 4 blockIdx.x {
    // expected-error @+1 {{the host encodes a tensor map, so its offset, sizes and strides must follow from extents and scalars}}
    %m = tk.tensor_map %A[%b] sizes(%n) strides() box [8] swizzle 0 : memref<?xf16>
  }
  return
}

// -----
func.func @of_shared(%n: index) {
  tk.for %b in 4 blockIdx.x {
    %S = tk.alloc shared : memref<64xf16>
    // expected-error @+1 {{a tensor map describes global memory, not a kernel's own storage}}
    %m = tk.tensor_map %S[%n] sizes(%n) strides() box [8] swizzle 0 written : memref<64xf16>
  }
  return
}

//--- unsplit.mlir
module attributes {gpu.container_module} {
  func.func @f(%A: memref<?xf16>, %n: index) attributes {tk.host} {
    %c1 = arith.constant 1 : index
    gpu.launch_func @tk_kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%A : memref<?xf16>, %n : index)
    return
  }
  gpu.module @tk_kernels attributes {tk.target = ""} {
    gpu.func @k(%A: memref<?xf16>, %n: index) kernel {
      %twice = arith.addi %n, %n : index
      // expected-error @+1 {{each operand of a tensor map must be a parameter of its kernel or a constant, as --tk-split-host-device leaves it}}
      %m = tk.tensor_map %A[%n] sizes(%twice) strides() box [8] swizzle 0 : memref<?xf16>
      gpu.return
    }
  }
}
