// RUN: tk-opt %s --tk-from-linalg --tk-check --split-input-file --verify-diagnostics -o /dev/null

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{cannot import tosa.abs; lower it to linalg first}}
  %y = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----
func.func @f(%x: tensor<2x3x3x5xf32>, %e: tensor<4x4x5x2xf32>) -> tensor<4x4x5x2xf32> {
  // expected-error @+1 {{cannot import linalg.winograd_filter_transform}}
  %y = linalg.winograd_filter_transform fmr(F_2_3) ins(%x : tensor<2x3x3x5xf32>) outs(%e : tensor<4x4x5x2xf32>) -> tensor<4x4x5x2xf32>
  return %y : tensor<4x4x5x2xf32>
}

// -----
// expected-error @+1 {{cannot import tensor<*xf32>; tk takes ranked tensors of integers of 1, 4 and 8 to 64 bits, f4E2M1FN, f8E4M3FN, f8E5M2, f8E8M0FNU, f16, bf16, f32, f64 and complex numbers}}
func.func @f(%x: tensor<*xf32>) -> index {
  %rank = tensor.rank %x : tensor<*xf32>
  return %rank : index
}

// -----
// expected-error @+1 {{cannot import tensor<4xi2>; tk takes}}
func.func @f(%x: tensor<4xi2>) -> tensor<4xi2> {
  return %x : tensor<4xi2>
}

// -----
// expected-error @+1 {{pass this complex number in a tensor of rank 0}}
func.func @f(%z: complex<f32>) -> f32 {
  %x = complex.re %z : complex<f32>
  return %x : f32
}

// -----
// expected-error @+1 {{a tensor may have at most 16 dimensions}}
func.func @f(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %y = arith.addf %x, %x : tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>
  return %zero : f32
}

// -----
func.func @f(%x: tensor<4xf32>, %start: tensor<f32>) -> tensor<4xf32> {
  // expected-error @+1 {{cannot import this tm_tensor.scan: its operands, attributes and region do not agree}}
  %y:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%x : tensor<4xf32>) outs(%x, %start : tensor<4xf32>, tensor<f32>) {
  ^bb0(%p: f32, %q: f32):
    tm_tensor.yield %p : f32
  } -> tensor<4xf32>, tensor<f32>
  return %y#0 : tensor<4xf32>
}

// -----
func.func @f(%x: tensor<4xf32>) -> tensor<5xf32> {
  // expected-error @+1 {{tm_tensor.attention must give a ranked tensor like each of its outs}}
  %y = tm_tensor.attention ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// -----
func.func @f(%x: memref<4xf32>) {
  // expected-error @+1 {{expected the results' types; tk takes this op on tensors alone}}
  tm_tensor.attention ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  return
}

// -----
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected one type for each value}}
  %y = tm_tensor.attention ins(%x, %x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected 'outs'}}
  %y = tm_tensor.attention ins(%x : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----
func.func @f(%x: tensor<?xf32>, %lengths: tensor<2xindex>, %c: i1) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{the extents of the tensors that this scf.if gives must be known before it}}
  %y = scf.if %c -> tensor<?xf32> {
    %n = tensor.extract %lengths[%c0] : tensor<2xindex>
    %part = tensor.extract_slice %x[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
    scf.yield %part : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// -----
func.func @f(%x: tensor<?xf32>) -> index {
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{this tensor has no dimension 1}}
  %n = tensor.dim %x, %c1 : tensor<?xf32>
  return %n : index
}

// -----
// expected-error @+1 {{cannot import tensor<4xf32, "packed">, which has an encoding}}
func.func @f(%x: tensor<4xf32, "packed">) -> tensor<4xf32, "packed"> {
  return %x : tensor<4xf32, "packed">
}

// -----
func.func @f() -> tensor<4xf32> {
  // expected-error @+1 {{cannot import this constant: its elements are neither dense nor a resource that the file holds}}
  %w = arith.constant dense_resource<__elided__> : tensor<4xf32>
  return %w : tensor<4xf32>
}

// -----
memref.global @state : memref<4xf32>
func.func @f(%X: memref<4xf32>) {
  // expected-error @+1 {{cannot import @state, whose value the file does not hold; make it a parameter}}
  %state = memref.get_global @state : memref<4xf32>
  memref.copy %X, %state : memref<4xf32> to memref<4xf32>
  return
}

// -----
ml_program.global private mutable @state : tensor<?xf32>
func.func @f(%X: tensor<?xf32>) {
  // expected-error @+1 {{cannot import @state: a global must be a scalar, or row-major scalars of a static shape}}
  ml_program.global_store @state = %X : tensor<?xf32>
  return
}

// -----
module @inner {
  ml_program.global public mutable @state : tensor<4xf32>
}
func.func @f(%X: tensor<4xf32>) {
  // expected-error @+1 {{cannot import a global of another module}}
  ml_program.global_store @inner::@state = %X : tensor<4xf32>
  return
}

// -----
func.func @f(%v: f32, %W: memref<f32> {tk.bound}) {
  // expected-error @+1 {{this may write to a bound parameter}}
  memref.store %v, %W[] : memref<f32>
  return
}

// -----
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%in: f32, %out: f32) {
    // expected-error @+1 {{tk does not support vector.print}}
    vector.print %in : f32
    linalg.yield %in : f32
  }
  return %y : tensor<4xf32>
}

// -----
func.func @f(%v: f32, %W: memref<2xf32> {tk.constant = dense<[1.0, 2.0]> : tensor<2xf32>}) {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{this may write to a constant}}
  memref.store %v, %W[%c0] : memref<2xf32>
  return
}

// -----
// expected-error @+1 {{tk.constant has type tensor<2xf32>, so it goes on a row-major memref of that shape and element type}}
func.func @f(%W: memref<3xf32> {tk.constant = dense<[1.0, 2.0]> : tensor<2xf32>}) { return }

// -----
// expected-error @+1 {{parameters with tk.constant must come last}}
func.func @f(%W: memref<2xf32> {tk.constant = dense<[1.0, 2.0]> : tensor<2xf32>}, %v: f32) { return }

// -----
// expected-error @+1 {{tk.constant must be dense elements}}
func.func @f(%W: memref<2xf32> {tk.constant = 1.0}) { return }

// -----
ml_program.global private mutable @state(dense<0> : tensor<4xui8>) : tensor<4xui8>
func.func @f(%x: tensor<4xui8>) {
  // expected-error @+1 {{cannot import @state: this global must hold signless integers or real floats}}
  ml_program.global_store @state = %x : tensor<4xui8>
  return
}
