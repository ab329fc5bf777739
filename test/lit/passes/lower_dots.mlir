// DEFINE: %{code} = tk-translate %s --emit=s --target
// RUN: %{code}=cpu:x86-64 | FileCheck %s --check-prefix=PLAIN --implicit-check-not=pmaddubsw
// RUN: %{code}=cpu:x86-64-v2 | FileCheck %s --check-prefix=SSSE3
// RUN: %{code}=cpu:x86-64-v3+avxvnni | FileCheck %s --check-prefix=VEX
// RUN: %{code}=cpu:znver4 | FileCheck %s --check-prefix=EVEX
// RUN: %{code}=cpu:aarch64+i8mm+bf16 | FileCheck %s --check-prefix=NEON
// RUN: tk-opt %s --tk-to-llvm=target=cpu:sapphirerapids | FileCheck %s --check-prefix=FEATURES
// RUN: tk-run %s --function bytes --check
// RUN: tk-run %s --function bytes --device=vulkan --check

// PLAIN:         {{pmul|pmadd}}
// SSSE3:         pmaddubsw
// SSSE3:         pmaddwd
// VEX-COUNT-2:   {vex} vpdpbusd {{.*}}%ymm
// EVEX:          vpdpbusd {{.*}}%zmm
// EVEX:          vdpbf16ps {{.*}}%ymm
// NEON-COUNT-4:  usdot
// NEON-COUNT-2:  bfdot
// FEATURES:      gpu.module {{.*}}tk.features = "+avx512vnni+avx512bf16"

func.func @bytes(%A: memref<13xi32>, %B: memref<13xi32>, %Y: memref<13xi32>) {
  %nibbles = arith.constant 0x0F0F0F0F : i32
  tk.for %i in 13 vectorize {
    %a = memref.load %A[%i] : memref<13xi32>
    %b = memref.load %B[%i] : memref<13xi32>
    %small = arith.andi %a, %nibbles : i32
    %dot = tk.dot u8 s8 small_pairs %small, %b : i32
    %sum = arith.addi %dot, %a : i32
    memref.store %sum, %Y[%i] : memref<13xi32>
  }
  return
}

func.func @halves(%A: memref<8xi32>, %Y: memref<8xf32>) {
  tk.for %i in 8 vectorize {
    %a = memref.load %A[%i] : memref<8xi32>
    %dot = tk.dot bf16 bf16 %a, %a : i32
    memref.store %dot, %Y[%i] : memref<8xf32>
  }
  return
}
