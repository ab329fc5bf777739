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
// expected-error @+1 {{cannot import tensor<*xf32>; tk takes ranked tensors of signless integers and floats}}
func.func @f(%x: tensor<*xf32>) -> index {
  %rank = tensor.rank %x : tensor<*xf32>
  return %rank : index
}

// -----
// expected-error @+1 {{cannot import tensor<4xcomplex<f32>>; tk takes}}
func.func @f(%x: tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  return %x : tensor<4xcomplex<f32>>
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
