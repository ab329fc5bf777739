// RUN: tk-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK:      = tk.cooperative present{{$}}
// CHECK-NEXT: tk.cooperative clear [64, 32]
// CHECK-NEXT: tk.cooperative multiply(%arg0, %arg0) [32, 40, 1, 1, 72]
// CHECK-NEXT: tk.cooperative spill(%arg1)
// CHECK-NEXT: = tk.cooperative sum(%arg1)
func.func @steps(%x: f16, %n: i32) {
  %present = tk.cooperative present
  tk.cooperative clear [64, 32]
  tk.cooperative multiply(%x, %x) [32, 40, 1, 1, 72]
  tk.cooperative spill(%n)
  %sum = tk.cooperative sum(%n)
  return
}

// -----
func.func @unknown_step() {
  // expected-error @+1 {{expected present, clear, multiply, spill or sum}}
  tk.cooperative add [1]
  return
}

// -----
func.func @too_few_sizes() {
  // expected-error @+1 {{tk.cooperative is one of: present; clear with 2 sizes; multiply of two f16, with 5 sizes; spill or sum of an i32}}
  tk.cooperative clear [64]
  return
}

// -----
func.func @in_a_stage(%Y: memref<i1>) {
  tk.compute "Y" %Y[] : memref<i1> {
    // expected-error @+1 {{tk.cooperative must stand outside stages}}
    %present = tk.cooperative present
    tk.yield %present : i1
  }
  return
}
