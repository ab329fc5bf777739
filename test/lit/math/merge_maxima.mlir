// RUN: tk-opt %s --tk-merge-maxima=target=cpu:haswell | FileCheck %s
// RUN: tk-opt %s --tk-merge-maxima=target=cpu:aarch64 | FileCheck %s --check-prefix=ARM
// ARM-COUNT-5: arith.maximumf

gpu.module @tk_kernels attributes {tk.target = ""} {
  // The two windows share max(b, c), so three comparisons serve for four. A lone pair stays.
  // CHECK:     arith.cmpf ogt, %arg1, %arg2
  // CHECK:     arith.cmpf ogt, %{{.+}}, %arg0
  // CHECK:     memref.store
  // CHECK-NOT: arith.cmpf ogt, %arg1
  // CHECK:     arith.cmpf ogt, %arg3,
  // CHECK-NOT: arith.cmpf ogt
  // CHECK:     memref.store
  // CHECK:     arith.maximumf %arg0, %arg3
  gpu.func @k(%a: f32, %b: f32, %c: f32, %d: f32, %Y: memref<f32>) kernel {
    %ab = arith.maximumf %a, %b : f32
    %abc = arith.maximumf %ab, %c : f32
    memref.store %abc, %Y[] : memref<f32>
    %bc = arith.maximumf %b, %c : f32
    %bcd = arith.maximumf %bc, %d : f32
    memref.store %bcd, %Y[] : memref<f32>
    %ad = arith.maximumf %a, %d : f32
    memref.store %ad, %Y[] : memref<f32>
    gpu.return
  }
}
