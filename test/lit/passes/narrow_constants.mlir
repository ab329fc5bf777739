// RUN: tk-opt %s --tk-narrow-constants | FileCheck %s

// 0.1 is no f32, so that comparison stays wide.
// CHECK-LABEL: tk.compute "Y"
// CHECK:         %[[X:.+]] = memref.load
// CHECK:         %[[TENTH:.+]] = arith.constant 1.000000e-01 : f32
// CHECK-NEXT:    arith.addf %[[X]], %[[TENTH]]
// CHECK:         %[[HALF:.+]] = arith.constant 5.000000e-01 : f32
// CHECK-NEXT:    arith.cmpf oeq, %[[X]], %[[HALF]] : f32
// CHECK-NEXT:    arith.cmpf olt, %{{.+}} : f64
func.func @numbers(%X: memref<8xf32>, %Y: memref<8xf32>) {
  %tenth = arith.constant 0.1 : f64
  %half = arith.constant 0.5 : f64
  tk.compute "Y" %Y[%i] : memref<8xf32> {
    %x = memref.load %X[%i] : memref<8xf32>
    %narrow = arith.truncf %tenth : f64 to f32
    %sum = arith.addf %x, %narrow : f32
    %wide = arith.extf %x : f32 to f64
    %equal = arith.cmpf oeq, %wide, %half : f64
    %above = arith.cmpf olt, %tenth, %wide : f64
    %both = arith.andi %equal, %above : i1
    %y = arith.select %both, %sum, %x : f32
    tk.yield %y : f32
  }
  return
}
