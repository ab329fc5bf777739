// RUN: tk-opt %s --tk-widen-products=target=cpu --tk-widen-products=target=cpu | FileCheck %s
// RUN: tk-opt %s --tk-widen-products=target=vulkan | FileCheck %s --check-prefix=VULKAN
// VULKAN-LABEL: func @summed
// VULKAN: arith.truncf %{{.+}} fastmath<contract> : f32 to bf16
// RUN: tk-opt %s --tk-widen-products=target=opencl | FileCheck %s --check-prefix=VULKAN
// RUN: tk-opt %s --tk-widen-products=target=cuda:sm_80 | FileCheck %s --check-prefix=UNITS
// RUN: tk-opt %S/../../../examples/matmul_f16.mlir --tk-widen-products=target=opencl | FileCheck %s --check-prefix=UNITS
// UNITS-NOT: contract

// CHECK-LABEL: func @summed
// CHECK:         %[[X:.+]] = arith.extf %{{.+}} : bf16 to f32
// CHECK-NEXT:    %[[Y:.+]] = arith.extf %{{.+}} : bf16 to f32
// CHECK-NEXT:    %[[P:.+]] = arith.mulf %[[X]], %[[Y]] : f32
// CHECK-NEXT:    %[[T:.+]] = arith.truncf %[[P]] fastmath<contract> : f32 to bf16
// CHECK-NEXT:    tk.yield %[[T]]
func.func @summed(%X: memref<64xbf16>, %W: memref<64xbf16>, %Y: memref<bf16>) {
  tk.compute "Y" %Y[] reduce add(%k in 64) : memref<bf16> {
    %x = memref.load %X[%k] : memref<64xbf16>
    %w = memref.load %W[%k] : memref<64xbf16>
    %p = arith.mulf %x, %w : bf16
    tk.yield %p : bf16
  }
  return
}

// Only a sum fuses with a product, and the rounding of a product of f32 is the program's own.
// CHECK-LABEL: func @others
// CHECK-NOT:     contract
// CHECK:         arith.mulf %{{.+}} : f16
// CHECK-NOT:     contract
func.func @others(%X: memref<64xf16>, %W: memref<64xf32>, %Y: memref<f16>, %Z: memref<f16>) {
  tk.compute "Y" %Y[] reduce max(%k in 64) : memref<f16> {
    %x = memref.load %X[%k] : memref<64xf16>
    %p = arith.mulf %x, %x : f16
    tk.yield %p : f16
  }
  tk.compute "Z" %Z[] reduce add(%k in 64) : memref<f16> {
    %w = memref.load %W[%k] : memref<64xf32>
    %p = arith.mulf %w, %w : f32
    %r = arith.truncf %p : f32 to f16
    tk.yield %r : f16
  }
  return
}
