// A reduction that stays a loop carries an f16 in f32, and so does a scan.
// RUN: tk-opt %s --tk-from-linalg --split-input-file | FileCheck %s
// RUN: tk-opt %s --tk-from-linalg --tk-apply-schedule --split-input-file | FileCheck %s --check-prefix=LOOPS

// CHECK-LABEL: func @reduce_and_store
// CHECK:         scf.for {{.*}} -> (f32)
// CHECK:           arith.addf {{.*}} : f32
// CHECK:         arith.truncf {{.*}} : f32 to f16
func.func @reduce_and_store(%X: memref<9xf16>, %Last: memref<f16>, %Y: memref<f16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0.0 : f16
  %sum = scf.parallel (%i) = (%c0) to (%c9) step (%c1) init (%zero) -> f16 {
    %x = memref.load %X[%i] : memref<9xf16>
    %old = memref.atomic_rmw assign %x, %Last[] : (f16, memref<f16>) -> f16
    scf.reduce(%x : f16) {
    ^bb0(%a: f16, %b: f16):
      %r = arith.addf %a, %b : f16
      scf.reduce.return %r : f16
    }
  }
  memref.store %sum, %Y[] : memref<f16>
  return
}

// -----

// CHECK-LABEL: func @running_sum
// CHECK:         tk.compute "scan" %{{.+}}[%[[I:.+]]] scan add(%[[I]]) : memref<9xf16>
// LOOPS-LABEL: func @running_sum
// LOOPS:         %[[STATE:.+]] = tk.alloc : memref<f32>
// LOOPS:         tk.for %{{.+}} in 9 {
// LOOPS:           %[[SUM:.+]] = arith.addf {{.*}} : f32
// LOOPS:           memref.store %[[SUM]], %[[STATE]][]
// LOOPS:           %[[ROUNDED:.+]] = arith.truncf %[[SUM]] : f32 to f16
// LOOPS:           memref.store %[[ROUNDED]]
func.func @running_sum(%X: tensor<9xf16>) -> tensor<9xf16> {
  %Y = tensor.empty() : tensor<9xf16>
  %last = tensor.empty() : tensor<f16>
  %r:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%X : tensor<9xf16>) outs(%Y, %last : tensor<9xf16>, tensor<f16>) {
  ^bb0(%a: f16, %b: f16):
    %sum = arith.addf %a, %b : f16
    tm_tensor.yield %sum : f16
  } -> tensor<9xf16>, tensor<f16>
  return %r#0 : tensor<9xf16>
}
