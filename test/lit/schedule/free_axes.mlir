// RUN: tk-opt %s --tk-apply-schedule=target=cpu --split-input-file | FileCheck %s

// The body tests both its indices, so neither rows nor lanes need the guards of their tails.
// CHECK-LABEL: func @tested
// CHECK:      tk.for %{{.+}} in 3 unroll {
// CHECK-NEXT:   tk.for %{{.+}} in 2 unroll {
// CHECK-NOT:      scf.if
// CHECK:          vectorize
// CHECK-NOT:      scf.if
// CHECK:          scf.if %{{.+}} -> (f32) {
// CHECK-NEXT:       memref.load %arg0
func.func @tested(%X: memref<9x9xf32>, %Y: memref<9x9xf32>) {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0.0 : f32
  tk.compute "Y" %Y[%i, %j] reduce add(%s in 3) : memref<9x9xf32> {
    %k = arith.addi %j, %s : index
    %0 = arith.cmpi sge, %i, %c0 : index
    %1 = arith.cmpi slt, %i, %c9 : index
    %2 = arith.cmpi sge, %k, %c0 : index
    %3 = arith.cmpi slt, %k, %c9 : index
    %rows = arith.andi %0, %1 : i1
    %columns = arith.andi %2, %3 : i1
    %inside = arith.andi %rows, %columns : i1
    %v = scf.if %inside -> f32 {
      %x = memref.load %X[%i, %k] : memref<9x9xf32>
      scf.yield %x : f32
    } else {
      scf.yield %zero : f32
    }
    tk.yield %v : f32
  }
  return
}
tk.schedule @tested {
  %i, %j, %s = tk.loops "Y"
  %io, %ii = tk.split %i by 2
  %jo, %ji = tk.split %j by 8
  tk.reorder %io, %jo, %s, %ii, %ji
  tk.unroll %s
  tk.unroll %ii
  tk.vectorize %ji
}

// -----
// Only its tail's guard keeps the row in bounds.
// CHECK-LABEL: func @untested
// CHECK:      tk.for %{{.+}} in 3 unroll {
// CHECK-NEXT:   tk.for %{{.+}} in 2 unroll {
// CHECK-NOT:      vectorize
// CHECK:          scf.if
// CHECK-NEXT:     vectorize
func.func @untested(%X: memref<9x9xf32>, %Y: memref<9x9xf32>) {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0.0 : f32
  tk.compute "Y" %Y[%i, %j] reduce add(%s in 3) : memref<9x9xf32> {
    %k = arith.addi %j, %s : index
    %2 = arith.cmpi sge, %k, %c0 : index
    %3 = arith.cmpi slt, %k, %c9 : index
    %inside = arith.andi %2, %3 : i1
    %v = scf.if %inside -> f32 {
      %x = memref.load %X[%i, %k] : memref<9x9xf32>
      scf.yield %x : f32
    } else {
      scf.yield %zero : f32
    }
    tk.yield %v : f32
  }
  return
}
tk.schedule @untested {
  %i, %j, %s = tk.loops "Y"
  %io, %ii = tk.split %i by 2
  %jo, %ji = tk.split %j by 8
  tk.reorder %io, %jo, %s, %ii, %ji
  tk.unroll %s
  tk.unroll %ii
  tk.vectorize %ji
}
