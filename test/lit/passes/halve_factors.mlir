// RUN: tk-opt %s --tk-halve-factors=target=cuda:sm_80 | FileCheck %s
// RUN: tk-opt %s --tk-halve-factors=target=cuda:sm_75 | not grep "to bf16"
// RUN: tk-run %s --device=sim --target=cuda:sm_80 --check --profile | FileCheck %s --check-prefix=RAN
// RAN-DAG: check: C ok
// RAN-DAG: {{[1-9][0-9]*}} matrix instructions

// CHECK: %[[HALF:.+]] = arith.extf %{{.+}} : f8E4M3FN to bf16
// CHECK: %[[WIDE:.+]] = arith.extf %[[HALF]] : bf16 to f32
// CHECK: arith.mulf %{{.+}}, %[[WIDE]] : f32
func.func @product(%A: memref<16x32xbf16>, %B: memref<24x32xf8E4M3FN>, %C: memref<16x24xf32>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 32) : memref<16x24xf32> {
    %a = memref.load %A[%i, %k] : memref<16x32xbf16>
    %b = memref.load %B[%j, %k] : memref<24x32xf8E4M3FN>
    %x = arith.extf %a : bf16 to f32
    %y = arith.extf %b : f8E4M3FN to f32
    %p = arith.mulf %x, %y : f32
    tk.yield %p : f32
  }
  return
}
