// On x86, a hot loop's addresses cost one addition for each pointer, and its counter one more.
// RUN: tk-translate %s --target=cpu:haswell --emit=s | FileCheck %s

// Nine rows, whose stride is not known, are one pointer and multiples of four distances.
// CHECK-LABEL: tk_rows_{{[0-9]+}}:
// CHECK:       {{^.LBB[0-9_]+:[[:space:]]+}}vaddps ([[X:%r[a-z0-9]+]]),
// CHECK-NEXT:  vaddps ([[X]],[[ONE:%r[a-z0-9]+]]),
// CHECK-NEXT:  vaddps ([[X]],[[ONE]],2),
// CHECK-NEXT:  vaddps ([[X]],[[THREE:%r[a-z0-9]+]]),
// CHECK-NEXT:  vaddps ([[X]],[[ONE]],4),
// CHECK-NEXT:  vaddps ([[X]],%r{{[a-z0-9]+}}),
// CHECK-NEXT:  vaddps ([[X]],[[THREE]],2),
// CHECK-NEXT:  vaddps ([[X]],%r{{[a-z0-9]+}}),
// CHECK-NEXT:  vaddps ([[X]],[[ONE]],8),
// CHECK-NEXT:  addq %r{{[a-z0-9]+}}, [[X]]
// CHECK-NEXT:  decq
// CHECK-NEXT:  jne
func.func @rows(%X: memref<900x?xf32>, %Y: memref<8xf32>) {
  %K = arith.constant 900 : index
  tk.compute "Y" %Y[%j] reduce add(%k in %K) : memref<8xf32> {
    %x = memref.load %X[%k, %j] : memref<900x?xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @rows {
  %j, %k = tk.loops "Y"
  %ko, %ki = tk.split %k by 9
  tk.reorder %ko, %ki, %j
  tk.unroll %ki
  tk.vectorize %j
}

// Twelve accumulators leave four registers, which is enough only in the schedule's own order.
// CHECK-LABEL: tk_tile_{{[0-9]+}}:
// CHECK-NOT:   {{ymm.*%rsp|%rsp.*ymm}}
// CHECK:       vfmadd
// CHECK-NOT:   {{ymm.*%rsp|%rsp.*ymm}}
// CHECK:       retq
func.func @tile(%A: memref<6x256xf32>, %B: memref<256x16xf32>, %Y: memref<6x16xf32>) {
  %K = arith.constant 256 : index
  tk.compute "Y" %Y[%i, %j] reduce add(%k in %K) : memref<6x16xf32> {
    %a = memref.load %A[%i, %k] : memref<6x256xf32>
    %b = memref.load %B[%k, %j] : memref<256x16xf32>
    %p = arith.mulf %a, %b : f32
    tk.yield %p : f32
  }
  return
}
tk.schedule @tile {
  %i, %j, %k = tk.loops "Y"
  %ko, %ki = tk.split %k by 4
  tk.reorder %ko, %ki, %i, %j
  tk.unroll %ki
  tk.unroll %i
  tk.vectorize %j
}
