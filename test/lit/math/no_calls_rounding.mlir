// x86 has no instruction that rounds f64 to f16, so LLVM must not join two roundings into that one.
// RUN: tk-translate %s --target=cpu:x86-64-v3 --emit=s | FileCheck %s --implicit-check-not=__trunc

// CHECK: vcvtps2ph
func.func @signed(%X: memref<f64>, %S: memref<f64>, %Y: memref<f16>) {
  tk.compute "Y" %Y[] : memref<f16> {
    %x = memref.load %X[] : memref<f64>
    %s = memref.load %S[] : memref<f64>
    %limit = arith.constant 24.0 : f64
    %size = math.absf %x : f64
    %least = arith.minimumf %size, %limit : f64
    %wide = math.copysign %least, %s : f64
    %single = arith.truncf %wide : f64 to f32
    %half = arith.truncf %single : f32 to f16
    tk.yield %half : f16
  }
  return
}
