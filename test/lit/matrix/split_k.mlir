// RUN: env GALLIVM_PERF=nopt %python %S/split_k.py %s

// Each has few results and a long depth, and no schedule. They also run with f32 in place of f16.

// The total runs the epilogues: a bias, and a clamp that a part of the sum must not meet.
func.func @decode(%X: memref<13x5003xf16>, %W: memref<44x5003xf16>, %B: memref<44xf32>,
                  %Y: memref<13x44xf32>) {
  %T = tk.alloc : memref<13x44xf32>
  %U = tk.alloc : memref<13x44xf32>
  tk.compute "T" %T[%i, %j] reduce add(%k in 5003) : memref<13x44xf32> {
    %x = memref.load %X[%i, %k] : memref<13x5003xf16>
    %w = memref.load %W[%j, %k] : memref<44x5003xf16>
    %p = arith.mulf %x, %w : f16
    %wide = arith.extf %p : f16 to f32
    tk.yield %wide : f32
  }
  tk.compute "U" %U[%i, %j] : memref<13x44xf32> {
    %t = memref.load %T[%i, %j] : memref<13x44xf32>
    %b = memref.load %B[%j] : memref<44xf32>
    %u = arith.addf %t, %b : f32
    tk.yield %u : f32
  }
  tk.compute "Y" %Y[%i, %j] : memref<13x44xf32> {
    %zero = arith.constant 0.0 : f32
    %u = memref.load %U[%i, %j] : memref<13x44xf32>
    %y = arith.maximumf %u, %zero : f32
    tk.yield %y : f32
  }
  return
}

// The old values are added once, and the parts are not rounded to the result's type.
func.func @weight_gradient(%X: memref<?x24xf16> {tk.shape = "K,24"},
                           %G: memref<?x40xf16> {tk.shape = "K,40"}, %W: memref<24x40xf16>) {
  %K = tk.dim %X[0] : memref<?x24xf16>
  tk.compute "W" %W[%i, %j] reduce add(%k in %K) onto : memref<24x40xf16> {
    %x = memref.load %X[%k, %i] : memref<?x24xf16>
    %g = memref.load %G[%k, %j] : memref<?x40xf16>
    %p = arith.mulf %x, %g : f16
    tk.yield %p : f16
  }
  return
}

// The parts cut across the window, and do not divide it evenly.
func.func @convolution(%X: memref<5x6x648xf16>, %K: memref<3x3x648x24xf16>, %Y: memref<3x4x24xf32>) {
  tk.compute "Y" %Y[%y, %x, %f] reduce add(%r in 3, %s in 3, %c in 648) : memref<3x4x24xf32> {
    %row = arith.addi %y, %r : index
    %column = arith.addi %x, %s : index
    %pixel = memref.load %X[%row, %column, %c] : memref<5x6x648xf16>
    %weight = memref.load %K[%r, %s, %c, %f] : memref<3x3x648x24xf16>
    %p = arith.mulf %pixel, %weight : f16
    %wide = arith.extf %p : f16 to f32
    tk.yield %wide : f32
  }
  return
}

// Zeros past the depth's tail would win this minimum, so the tail keeps its guard.
func.func @shortest_paths(%A: memref<2x17x1501xf16>, %B: memref<2x1501x20xf16>,
                          %C: memref<2x17x20xf16>) {
  tk.compute "C" %C[%h, %i, %j] reduce min(%k in 1501) : memref<2x17x20xf16> {
    %a = memref.load %A[%h, %i, %k] : memref<2x17x1501xf16>
    %b = memref.load %B[%h, %k, %j] : memref<2x1501x20xf16>
    %s = arith.addf %a, %b : f16
    tk.yield %s : f16
  }
  return
}

// The operands go on past the depth, with values that no part may read.
func.func @short_depth(%A: memref<16x6144xf16>, %B: memref<6144x32xf16>, %C: memref<16x32xf16>) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 6100) : memref<16x32xf16> {
    %a = memref.load %A[%i, %k] : memref<16x6144xf16>
    %b = memref.load %B[%k, %j] : memref<6144x32xf16>
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }
  return
}
