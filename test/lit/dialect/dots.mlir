// RUN: tk-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func private @forms
// CHECK-NEXT:    %[[W:.+]] = tk.pack %arg0, %arg0, %arg0, %arg0 : vector<8xi8>
// CHECK-NEXT:    tk.dot u8 s8 small_pairs %[[W]], %[[W]] : vector<8xi32>
// CHECK-NEXT:    %[[H:.+]] = tk.pack %arg1, %arg1 : bf16
// CHECK-NEXT:    tk.dot bf16 bf16 %[[H]], %[[H]] : i32
func.func private @forms(%b: vector<8xi8>, %h: bf16) -> (vector<8xi32>, f32) {
  %w = tk.pack %b, %b, %b, %b : vector<8xi8>
  %d = tk.dot u8 s8 small_pairs %w, %w : vector<8xi32>
  %v = tk.pack %h, %h : bf16
  %e = tk.dot bf16 bf16 %v, %v : i32
  return %d, %e : vector<8xi32>, f32
}
// -----
func.func @short_word(%b: i8) {
  // expected-error @+1 {{tk.pack makes an i32 of four i8, or of two i16 or bf16}}
  %w = tk.pack %b, %b : i8
  return
}
// -----
func.func @no_types(%w: i32) {
  // expected-error @+1 {{expected the types of the factors, as in tk.dot u8 s8}}
  %d = tk.dot %w, %w : i32
  return
}
// -----
func.func @mixed_widths(%w: i32) {
  // expected-error @+1 {{tk.dot multiplies u8 or s8 by either, s16 by s16, or bf16 by bf16}}
  %d = tk.dot u8 s16 %w, %w : i32
  return
}
// -----
func.func @no_words(%w: i16) {
  // expected-error @+1 {{tk.dot takes two i32 or vectors of them, and gives i32, or f32 for bf16}}
  %d = tk.dot s8 s8 %w, %w : i16
  return
}
