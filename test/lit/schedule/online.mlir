// RUN: tk-opt %s --tk-apply-schedule --tk-simplify | FileCheck %s

// Rows 4 * i to 4 * i + 3 take the keys below 4 * i + 4, in blocks of 16. The maximum has two
// slots, and the outputs are corrected before each block is added.
// CHECK-LABEL: func @causal
// CHECK:      tk.for %{{.+}} in 16 parallel {
// CHECK:        %[[TOP:.+]] = tk.alloc : memref<2x4xf32>
// CHECK:        scf.for
// CHECK:        tk.for %{{.+}} in %{{.+}} {
// CHECK:          tk.alloc : memref<4xf32>
// CHECK:            arith.maximumf
// CHECK:            math.exp %{{.+}} {weight}
// CHECK:            memref.store %{{.+}}, %[[TOP]]
// CHECK:          tk.alloc : memref<4x16xf32>
// CHECK:              math.exp %{{.+}} {weight}
// CHECK:              arith.mulf
// CHECK:          tk.for %{{.+}} in 16 {
// CHECK:                memref.load %arg1
// The source's own weight at the maximum makes a wholly masked row NaN.
// CHECK:          %[[MOST:.+]] = memref.load %[[TOP]][%c0
// CHECK:          %[[GAP:.+]] = arith.subf %[[MOST]], %[[MOST]]
// CHECK-NEXT:     math.exp %[[GAP]] : f32
func.func @causal(%X: memref<64x64xf32>, %V: memref<64x8xf32>, %Y: memref<64x8xf32>) {
  %masked = arith.constant 0xFF800000 : f32
  %scores = tk.alloc : memref<64x64xf32>
  %top = tk.alloc : memref<64xf32>
  tk.compute "scores" %scores[%t, %s] : memref<64x64xf32> {
    %sees = arith.cmpi sle, %s, %t : index
    %x = memref.load %X[%t, %s] : memref<64x64xf32>
    %score = arith.select %sees, %x, %masked : f32
    tk.yield %score : f32
  }
  tk.compute "top" %top[%t] reduce max(%s in 64) : memref<64xf32> {
    %x = memref.load %scores[%t, %s] : memref<64x64xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[%t, %d] reduce add(%s in 64) : memref<64x8xf32> {
    %x = memref.load %scores[%t, %s] : memref<64x64xf32>
    %most = memref.load %top[%t] : memref<64xf32>
    %gap = arith.subf %x, %most : f32
    %weight = math.exp %gap : f32
    %v = memref.load %V[%s, %d] : memref<64x8xf32>
    %term = arith.mulf %weight, %v : f32
    tk.yield %term : f32
  }
  return
}
tk.schedule @causal {
  tk.inline "scores"
  %i, %j, %k = tk.loops "Y"
  tk.online %k by 16
  tk.inline "top.final"
  %t, %d, %block, %key = tk.loops "Y"
  %task, %row = tk.split %t by 4
  tk.reorder %task, %block, %key, %row, %d
  tk.parallel %task
  tk.compute_at "Y.final" at %task
}
