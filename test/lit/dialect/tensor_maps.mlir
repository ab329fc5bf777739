// RUN: tk-opt %s --split-input-file --verify-diagnostics | tk-opt --split-input-file | FileCheck %s

// CHECK-LABEL: func @maps
// CHECK: tk.tensor_map %arg0[%arg2] sizes(%arg3, %arg4) strides(%arg4) box [128, 64] swizzle 128 : memref<?x?xf16>
// CHECK: tk.tensor_map %arg1[%arg2] sizes(%arg3) strides() box [4] swizzle 0 written : memref<?xf32>
func.func @maps(%A: memref<?x?xf16>, %B: memref<?xf32>, %o: index, %m: index, %k: index) {
  tk.for %b in 1 blockIdx.x {
    %a = tk.tensor_map %A[%o] sizes(%m, %k) strides(%k) box [128, 64] swizzle 128 : memref<?x?xf16>
    %c = tk.tensor_map %B[%o] sizes(%m) strides() box [4] swizzle 0 written : memref<?xf32>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    // expected-error @+1 {{expected an extent of the box for each size}}
    %a = tk.tensor_map %A[%n] sizes(%n, %n) strides(%n) box [64] swizzle 0 : memref<?xf16>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    // expected-error @+1 {{tk.tensor_map takes a memref, an offset, 1 to 5 sizes and a stride for all but the last, and gives a !tk.tensor_map}}
    %a = tk.tensor_map %A[%n] sizes(%n, %n) strides() box [8, 64] swizzle 0 : memref<?xf16>
  }
  return
}

// -----
func.func @f(%A: memref<?xf64>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    // expected-error @+1 {{a tensor map's elements take 1, 2 or 4 bytes, which f64 does not}}
    %a = tk.tensor_map %A[%n] sizes(%n) strides() box [64] swizzle 0 : memref<?xf64>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    // expected-error @+1 {{each extent of a tensor map's box is from 1 to 256}}
    %a = tk.tensor_map %A[%n] sizes(%n) strides() box [512] swizzle 0 : memref<?xf16>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    // expected-error @+1 {{a tensor map's swizzle is 0, 32, 64 or 128}}
    %a = tk.tensor_map %A[%n] sizes(%n) strides() box [8] swizzle 16 : memref<?xf16>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    // expected-error @+1 {{a row of this box has 24 bytes; it must have a multiple of 16, and no more than its swizzle if it has one}}
    %a = tk.tensor_map %A[%n] sizes(%n) strides() box [12] swizzle 0 : memref<?xf16>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    // expected-error @+1 {{a row of this box has 128 bytes}}
    %a = tk.tensor_map %A[%n] sizes(%n) strides() box [64] swizzle 64 : memref<?xf16>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 {
    // expected-error @+1 {{tk.tensor_map must stand in a loop that is bound to blocks}}
    %a = tk.tensor_map %A[%n] sizes(%n) strides() box [8] swizzle 0 : memref<?xf16>
  }
  return
}

// -----
func.func @f(%A: memref<?xf16>, %n: index) {
  tk.for %b in 1 blockIdx.x {
    tk.for %v in 4 vectorize {
      // expected-error @+1 {{tk.tensor_map must stand outside stages and vectorized loops}}
      %a = tk.tensor_map %A[%n] sizes(%n) strides() box [8] swizzle 0 : memref<?xf16>
    }
  }
  return
}
