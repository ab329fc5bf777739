// What the parsers and the verifiers of sorts and scatters refuse.
// RUN: tk-opt %s --split-input-file --verify-diagnostics

func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{expected the order, as in 'ascending(%c)', 'descending(%c)' or 'by(%c)'}}
  tk.sort %A[%i] (%i) : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{expected the index to sort along}}
  tk.sort %A[%i] ascending() : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{a sort goes along one of its outputs' indices}}
  tk.sort %A[%i] ascending(%j) : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{expected one type for each memref}}
  tk.sort %A[%i] ascending(%i) : memref<4xf32>, memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{unknown order 'upwards'; expected ascending, descending or by}}
  tk.sort %A[%i] upwards(%i) : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{a sort is either ascending or descending, or 'by' with a comparator}}
  tk.sort %A[%i] by(%i) : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{'unsigned' is for ascending or descending integers}}
  tk.sort %A[%i] ascending unsigned(%i) : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32, %w: vector<2xf32>) {
  // expected-error @+1 {{keys of type vector<2xf32> have no order; give a comparator}}
  tk.sort %A[%i] ascending(%i) : memref<4xf32> { tk.yield %w, %v : vector<2xf32>, f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{tk.sort must yield scalars or vectors}}
  tk.sort %A[%i] ascending(%i) : memref<4xf32> { tk.yield %A, %v : memref<4xf32>, f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{tk.sort must yield a value for each output}}
  tk.sort %A[%i] ascending(%i) : memref<4xf32> { tk.yield }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{tk.sort yields index, but its output holds f32}}
  tk.sort %A[%i] ascending(%i) : memref<4xf32> { tk.yield %v, %i : f32, index }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{each output of this tk.sort must be a memref of rank 2}}
  tk.sort %A[%i, %j] ascending(%i) : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{tk.sort names one output twice}}
  tk.sort %A[%i], %A[%i] ascending(%i) : memref<4xf32>, memref<4xf32> { tk.yield %v, %v : f32, f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %B: memref<5xf32>, %v: f32) {
  // expected-error @+1 {{the outputs of tk.sort differ in shape}}
  tk.sort %A[%i], %B[%i] ascending(%i) : memref<4xf32>, memref<5xf32> { tk.yield %v, %v : f32, f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{each region of tk.sort must end in tk.yield}}
  tk.sort %A[%i] ascending(%i) : memref<4xf32> {}
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{the operands of tk.sort do not fit its attributes}}
  "tk.sort"(%A) ({ ^bb0(%i: index): tk.yield %v : f32 }, {}) {axis = 1, order = "ascending"} : (memref<4xf32>) -> ()
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{the comparator of tk.sort must take 2 arguments: the values of one element, then those of another}}
  tk.sort %A[%i] by(%i) : memref<4xf32> { tk.yield %v : f32 } before { ^bb0(%a: f32): tk.yield %a : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{a comparator must yield one i1: whether the first element comes first}}
  tk.sort %A[%i] by(%i) : memref<4xf32> { tk.yield %v : f32 } before { ^bb0(%a: f32, %b: f32): tk.yield %a : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32, %yes: i1) {
  tk.sort %A[%i] by(%i) : memref<4xf32> { tk.yield %v : f32 } before {
  ^bb0(%a: f32, %b: f32):
    // expected-error @+1 {{a comparator or a combiner cannot hold cf.assert}}
    cf.assert %yes, "no"
    tk.yield %yes : i1
  }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  tk.sort %A[%i] ascending(%i) : memref<4xf32> {
    // expected-error @+1 {{tk.sort may write only by yielding}}
    memref.store %v, %A[%i] : memref<4xf32>
    tk.yield %v : f32
  }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  tk.sort %A[%i] ascending(%i) : memref<4xf32> {
    // expected-error @+1 {{tk.sort works on one element at a time, so it cannot hold a parallel or bound loop}}
    tk.for %j in 4 parallel {}
    tk.yield %v : f32
  }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  tk.compute "A" %A[%j] : memref<4xf32> {
    // expected-error @+1 {{a stage computes one element, so it cannot hold tk.sort}}
    tk.sort %A[%i] ascending(%i) : memref<4xf32> { tk.yield %v : f32 }
    tk.yield %v : f32
  }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{tk.argsort takes memrefs of one rank, and the last holds i32}}
  tk.argsort %A into %A : memref<4xf32>, memref<4xf32> { tk.yield }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{expected a memref for the positions}}
  tk.argsort %A into : memref<4xf32> { tk.yield }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{expected the scatter's output, as in %Y}}
  tk.scatter add(%i in 4) : memref<4xf32> { tk.yield %v, %i : f32, index }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{tk.scatter takes a memref, and an index for each extent that is a value}}
  tk.scatter %v add(%i in 4) : f32 { tk.yield %v, %i : f32, index }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{unknown reduction 'sum'; expected add, mul, max, min, umax, umin, and or or}}
  tk.scatter %A sum(%i in 4) : memref<4xf32> { tk.yield %v, %i : f32, index }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{'scatter umax' works on integers, not on f32}}
  tk.scatter %A umax(%i in 4) : memref<4xf32> { tk.yield %v, %i : f32, index }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{this tk.scatter must yield an update of type f32, then 1 index}}
  tk.scatter %A add(%i in 4) : memref<4xf32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{tk.scatter takes a kind or a combiner, not both}}
  tk.scatter %A add(%i in 4) : memref<4xf32> { tk.yield %v, %i : f32, index } combine { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  // expected-error @+1 {{the combiner of tk.scatter must take the old element and the update, and yield the new element, all of type f32}}
  tk.scatter %A (%i in 4) : memref<4xf32> { tk.yield %v, %i : f32, index } combine { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>, %v: f32) {
  tk.scatter %A add(%i in 4) : memref<4xf32> {
    // expected-error @+1 {{tk.scatter cannot read the buffer that it updates; its combiner gets the old element}}
    %x = memref.load %A[%i] : memref<4xf32>
    tk.yield %x, %i : f32, index
  }
  return
}
