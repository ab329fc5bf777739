// What the cost model chooses for an H100's 132 SMs.
// RUN: tk-opt %s --tk-auto-schedule=target=cuda:sm_90 | FileCheck %s
// RUN: tk-opt %s --tk-auto-schedule=target=cuda:sm_75 | FileCheck %s --check-prefix=TURING

// Copies run three slices ahead; or one, where they pass through registers.
// CHECK-LABEL:  tk.schedule @square_f32
// CHECK-NOT:      tk.rfactor
// CHECK:          tk.split %k by 16
// CHECK:          tk.pipeline %{{.+}} depth 4
// TURING-LABEL: tk.schedule @square_f32
// TURING:         tk.pipeline %{{.+}} depth 2
func.func @square_f32(%A: memref<4096x4096xf32>, %B: memref<4096x4096xf32>,
    %C: memref<4096x4096xf32>) {
  %K = tk.dim %A[1] : memref<4096x4096xf32>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<4096x4096xf32> {
    %a = memref.load %A[%i, %k] : memref<4096x4096xf32>
    %b = memref.load %B[%k, %j] : memref<4096x4096xf32>
    %p = arith.mulf %a, %b : f32
    tk.yield %p : f32
  }
  return
}

// Two tiles, in 64 parts each.
// CHECK-LABEL: tk.schedule @long_depth
// CHECK:         tk.split %i by 32
// CHECK:         tk.split %j by 64
// CHECK:         %[[PARTS:.+]], %{{.+}} = tk.split %k by 1024
// CHECK:         tk.rfactor %[[PARTS]] total
// CHECK:         tk.tensorize
func.func @long_depth(%A: memref<64x65536xf16>, %B: memref<65536x64xf16>,
    %C: memref<64x64xf16>) {
  %K = tk.dim %A[1] : memref<64x65536xf16>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<64x64xf16> {
    %a = memref.load %A[%i, %k] : memref<64x65536xf16>
    %b = memref.load %B[%k, %j] : memref<65536x64xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}

// Four rows take the tensor cores, so the weights are read once: by 32 tiles, in 16 parts each.
// CHECK-LABEL: tk.schedule @decode
// CHECK:         tk.split %i by 16
// CHECK:         tk.split %j by 128
// CHECK:         %[[PARTS:.+]], %{{.+}} = tk.split %k by 256
// CHECK:         tk.rfactor %[[PARTS]] total
// CHECK:         tk.tensorize
func.func @decode(%A: memref<4x4096xf16>, %B: memref<4096x4096xf16>,
    %C: memref<4x4096xf16>) {
  %K = tk.dim %A[1] : memref<4x4096xf16>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<4x4096xf16> {
    %a = memref.load %A[%i, %k] : memref<4x4096xf16>
    %b = memref.load %B[%j, %k] : memref<4096x4096xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}

// A second launch would cost more than this whole depth, so small tiles fill the chip instead.
// CHECK-LABEL: tk.schedule @small
// CHECK:         tk.split %i by 32
// CHECK:         tk.split %j by 32
// CHECK-NOT:     tk.rfactor
func.func @small(%A: memref<256x256xf16>, %B: memref<256x256xf16>,
    %C: memref<256x256xf16>) {
  %K = tk.dim %A[1] : memref<256x256xf16>
  tk.compute "C" %C[%i, %j] reduce add(%k in %K) : memref<256x256xf16> {
    %a = memref.load %A[%i, %k] : memref<256x256xf16>
    %b = memref.load %B[%k, %j] : memref<256x256xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}
