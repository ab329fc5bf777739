// RUN: tk-opt %s --split-input-file --verify-diagnostics | tk-opt --split-input-file | FileCheck %s

// CHECK-LABEL: func private @round_trip
// CHECK:         tk.fetch {
// CHECK:         tk.await 2
// CHECK:         %[[A:.+]] = tk.load_matrix %[[S:.+]][%[[L:.+]], %[[L]]] : memref<32x32xf16>, vector<8xf16>
// CHECK-NEXT:    %[[B:.+]] = tk.load_matrix transposed %[[S]][%[[L]], %[[L]]] : memref<32x32xf16>, vector<4xf16>
// CHECK-NEXT:    tk.mma m16n8k16 %[[A]], %[[B]], %{{.+}} : vector<8xf16>, vector<4xf16>, vector<4xf32>
func.func private @round_trip(%c: vector<4xf32>) {
  %S = tk.alloc shared : memref<32x32xf16>
  tk.fetch {}
  tk.await 2
  tk.for %l in 32 threadIdx.x {
    %a = tk.load_matrix %S[%l, %l] : memref<32x32xf16>, vector<8xf16>
    %b = tk.load_matrix transposed %S[%l, %l] : memref<32x32xf16>, vector<4xf16>
    %d = tk.mma m16n8k16 %a, %b, %c : vector<8xf16>, vector<4xf16>, vector<4xf32>
  }
  return
}

// -----
// CHECK-LABEL: func private @bytes
// CHECK:         tk.mma m16n8k32 s8 u8 %{{.+}} : vector<16xi8>, vector<2xi32>, vector<4xi32>
func.func private @bytes(%b: vector<2xi32>, %c: vector<4xi32>) {
  %S = tk.alloc shared : memref<32x32xi8>
  tk.for %l in 32 threadIdx.x {
    %a = tk.load_matrix %S[%l, %l] : memref<32x32xi8>, vector<16xi8>
    %d = tk.mma m16n8k32 s8 u8 %a, %b, %c : vector<16xi8>, vector<2xi32>, vector<4xi32>
  }
  return
}

// -----
func.func private @f(%a: vector<16xi8>, %b: vector<8xi8>, %c: vector<4xi32>) {
  // expected-error @+1 {{tk.mma of integers is m16n8k32, names s8 or u8 for each factor, and takes vectors of 16 and 8 bytes, and of 4 i32}}
  %d = tk.mma m16n8k32 %a, %b, %c : vector<16xi8>, vector<8xi8>, vector<4xi32>
  return
}

// -----
func.func private @f(%a: vector<4xf16>, %c: vector<4xf32>) {
  // expected-error @+1 {{unknown shape 'm8n8k4'; expected m16n8k16 or m16n16k16}}
  %d = tk.mma m8n8k4 %a, %a, %c : vector<4xf16>, vector<4xf16>, vector<4xf32>
  return
}

// -----
func.func private @f(%a: vector<4xf16>, %c: vector<4xf32>) {
  // expected-error @+1 {{expected a shape, such as m16n8k16}}
  %d = tk.mma %a, %a, %c : vector<4xf16>, vector<4xf16>, vector<4xf32>
  return
}

// -----
func.func private @f(%a: vector<4xf16>, %c: vector<4xf32>) {
  // expected-error @+1 {{expected a type for each operand}}
  %d = tk.mma m16n16k16 %a, %a, %c : vector<4xf32> loc(unknown)
  return
}

// -----
func.func private @f(%a: vector<4xf16>, %c: vector<4xf32>) {
  // expected-error @+1 {{tk.mma m16n8k16 takes vectors of 8 and 4 f16 or bf16, and of 4 f32}}
  %d = tk.mma m16n8k16 %a, %a, %c : vector<4xf16>, vector<4xf16>, vector<4xf32>
  return
}

// -----
func.func private @f(%a: vector<4xf16>, %c: vector<4xf32>) {
  // expected-error @+1 {{tk.mma must stand in a threadIdx.x loop, outside stages and vectorized loops}}
  %d = tk.mma m16n16k16 %a, %a, %c : vector<4xf16>, vector<4xf16>, vector<4xf32>
  return
}

// -----
func.func private @f(%S: memref<8xf32>, %i: index) {
  // expected-error @+1 {{tk.load_matrix takes a memref of f16 or bf16 with its indices, and gives a vector of 4 or 8 of those; or, untransposed, as many bytes of i8 or i32}}
  %a = tk.load_matrix %S[%i] : memref<8xf32>, vector<8xf32>
  return
}

// -----
func.func private @f(%S: memref<8xf16>, %i: index) {
  // expected-error @+1 {{tk.load_matrix reads shared storage only}}
  %a = tk.load_matrix %S[%i] : memref<8xf16>, vector<8xf16>
  return
}

// -----
func.func private @f() {
  // expected-error @+1 {{tk.await leaves from 0 to 15 fetches pending}}
  tk.await 16
  return
}

// -----
func.func private @f() {
  // expected-error @+1 {{the body of tk.fetch takes no arguments}}
  "tk.fetch"() ({ ^body(%i: index): }) : () -> ()
  return
}
