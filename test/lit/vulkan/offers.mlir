// RUN: tk-opt %s --tk-apply-schedule=target=vulkan | tk-opt | FileCheck %s
// RUN: tk-opt %s --tk-apply-schedule=target=opencl | FileCheck %s --check-prefix=NONE
// RUN: tk-opt %s --tk-to-gpu=target=vulkan | FileCheck %s --check-prefix=NONE
// NONE-NOT: tk.cooperative

// From the middle of the way, the offer still reaches Vulkan, and other targets pass over it.
// RUN: tk-opt %s --tk-apply-schedule=target=vulkan -o %t.mlir
// RUN: %lavapipe tk-run %t.mlir --function=short_sum --device=vulkan --check
// RUN: %lavapipe tk-run %s --function=short_sum --device=vulkan --check
// RUN: tk-run %t.mlir --function=short_sum --device=cpu --check

// A and B hold more than the sum takes, and that must not reach the matrices.
// CHECK-LABEL: func @short_sum
// CHECK:         %[[ON:.+]] = tk.cooperative present
// CHECK-NEXT:    scf.if %[[ON]]
// CHECK-NEXT:      tk.cooperative clear [32, 16]
// CHECK:           scf.if %[[ON]]
// CHECK:             tk.cooperative multiply(%{{.+}}, %{{.+}}) [16, 16, 1, 1, 16]
// CHECK-NEXT:      } else {
// CHECK-NEXT:        tk.for %{{.+}} in 32 threadIdx.x
// CHECK:         scf.if %[[ON]]
// CHECK:           tk.for %{{.+}} in 2 {
// CHECK:             tk.cooperative spill(
// CHECK-NEXT:        tk.barrier
// CHECK:                 tk.cooperative sum(
// CHECK:             tk.barrier
func.func @short_sum(%A: memref<50x64xf16>, %B: memref<64x16xf16>, %C: memref<50x16xf32>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 41) : memref<50x16xf32> {
    %a = memref.load %A[%i, %k] : memref<50x64xf16>
    %b = memref.load %B[%k, %j] : memref<64x16xf16>
    %x = arith.extf %a : f16 to f32
    %y = arith.extf %b : f16 to f32
    %p = arith.mulf %y, %x : f32
    tk.yield %p : f32
  }
  return
}
tk.schedule @short_sum {
  %i, %j, %k = tk.loops "C"
  %blocks, %row = tk.split %i by 32
  %slices, %step = tk.split %k by 16
  tk.reorder %blocks, %row, %slices, %step, %j
  tk.bind %blocks to blockIdx.x
  tk.bind %row to threadIdx.x
  tk.unroll %j
  tk.cache_read "C" arg 0 in shared at %slices as "As"
  tk.cache_read "C" arg 1 in shared at %slices as "Bs"
}

// The rows of a copy must start at multiples of 16 bytes.
// CHECK-LABEL: func @odd_padding
// CHECK-NOT:     tk.cooperative
func.func @odd_padding(%A: memref<32x64xf16>, %B: memref<64x16xf16>, %C: memref<32x16xf16>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 64) : memref<32x16xf16> {
    %a = memref.load %A[%i, %k] : memref<32x64xf16>
    %b = memref.load %B[%k, %j] : memref<64x16xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}
tk.schedule @odd_padding {
  %i, %j, %k = tk.loops "C"
  %blocks, %row = tk.split %i by 32
  %slices, %step = tk.split %k by 16
  tk.reorder %blocks, %row, %slices, %step, %j
  tk.bind %blocks to blockIdx.x
  tk.bind %row to threadIdx.x
  tk.cache_read "C" arg 0 in shared at %slices as "As"
  tk.cache_read "C" arg 1 in shared at %slices as "Bs"
  tk.layout "As" pad 2
}

// Both factors move with the row, so this is no matrix product.
// CHECK-LABEL: func @diagonal
// CHECK-NOT:     tk.cooperative
func.func @diagonal(%A: memref<32x64xf16>, %B: memref<32x64xf16>, %C: memref<32xf16>) {
  tk.compute "C" %C[%i] reduce add(%k in 64) : memref<32xf16> {
    %a = memref.load %A[%i, %k] : memref<32x64xf16>
    %b = memref.load %B[%i, %k] : memref<32x64xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}
tk.schedule @diagonal {
  %i, %k = tk.loops "C"
  %blocks, %row = tk.split %i by 32
  %slices, %step = tk.split %k by 16
  tk.bind %blocks to blockIdx.x
  tk.bind %row to threadIdx.x
  tk.cache_read "C" arg 0 in shared at %slices as "As"
  tk.cache_read "C" arg 1 in shared at %slices as "Bs"
}

// The mask cuts slices short.
// CHECK-LABEL: func @masked
// CHECK-NOT:     tk.cooperative
func.func @masked(%A: memref<32x64xf16>, %B: memref<64x16xf16>, %C: memref<32x16xf16>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 64) : memref<32x16xf16> {
    %seen = arith.cmpi sle, %k, %i : index
    tk.where %seen
    %a = memref.load %A[%i, %k] : memref<32x64xf16>
    %b = memref.load %B[%k, %j] : memref<64x16xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}
tk.schedule @masked {
  %i, %j, %k = tk.loops "C"
  %blocks, %row = tk.split %i by 32
  %slices, %step = tk.split %k by 16
  tk.reorder %blocks, %row, %slices, %step, %j
  tk.bind %blocks to blockIdx.x
  tk.bind %row to threadIdx.x
  tk.cache_read "C" arg 0 in shared at %slices as "As"
  tk.cache_read "C" arg 1 in shared at %slices as "Bs"
}
