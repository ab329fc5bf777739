// RUN: tk-opt %s --split-input-file --verify-diagnostics | tk-opt --split-input-file | FileCheck %s

// CHECK-LABEL: func private @round_trip
// CHECK:         %[[WARP:.+]] = tk.warp_number : () -> i32
// CHECK-NEXT:    tk.mbarrier_arrive %[[S:.+]], %[[WARP]] {count = 8192 : i64} : (memref<4096xi32>, i32) -> ()
// CHECK-NEXT:    tk.sync_warp {for_tma} : () -> ()
// CHECK-NEXT:    %[[SUMS:.+]] = tk.wgmma %[[S]], %[[WARP]], %[[WARP]] {left = "f16", left_box = 8192 : i64, right = "f16", right_box = 2048 : i64, right_transposed, steps = 1 : i64}
// CHECK-NEXT:    tk.await_sums %[[SUMS]] {count = 0 : i64} : (vector<8xf32>) -> vector<8xf32>
func.func private @round_trip(%S: memref<4096xi32>) {
  %w = tk.warp_number : () -> i32
  tk.mbarrier_arrive %S, %w {count = 8192} : (memref<4096xi32>, i32) -> ()
  tk.sync_warp {for_tma} : () -> ()
  %d = tk.wgmma %S, %w, %w {left = "f16", right = "f16", left_box = 8192, right_box = 2048, right_transposed, steps = 1}
      : (memref<4096xi32>, i32, i32) -> vector<8xf32>
  %e = tk.await_sums %d {count = 0} : (vector<8xf32>) -> vector<8xf32>
  return
}

// -----

func.func private @no_types(%x: i1) {
  // expected-error @+1 {{expected a type for each operand, as in (i32) -> ()}}
  %all = tk.all_lanes %x : () -> i1 return
}

// -----

func.func private @wrong_operands(%S: memref<4096xi32>, %i: index) {
  // expected-error @+1 {{tk.mbarrier_wait takes shared storage and two i32}}
  tk.mbarrier_wait %S, %i, %i : (memref<4096xi32>, index, index) -> ()
  return
}

// -----

func.func private @odd_registers() {
  // expected-error @+1 {{100 is no count for tk.registers}}
  tk.registers {count = 100} : () -> ()
  return
}

// -----

func.func private @transposed_bytes(%S: memref<4096xi32>, %at: i32) {
  // expected-error @+1 {{tk.wgmma multiplies two f16, two bf16, or untransposed 8-bit floats}}
  %d = tk.wgmma %S, %at, %at {left = "f8E5M2", right = "f8E5M2", left_box = 8192, right_box = 2048, right_transposed, steps = 1}
      : (memref<4096xi32>, i32, i32) -> vector<8xf32>
  return
}

// -----

func.func private @few_words(%S: memref<4096xi32>, %a: vector<4xi32>, %at: i32) {
  // expected-error @+1 {{tk.wgmma takes 1 to 256 steps, and four words for each of a left operand that is in registers}}
  %d = tk.wgmma %S, %a, %at {left = "f16", right = "f16", left_box = 0, right_box = 2048, steps = 2}
      : (memref<4096xi32>, vector<4xi32>, i32) -> vector<8xf32>
  return
}
