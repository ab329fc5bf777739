// RUN: tk-opt %s --tk-check --split-input-file --verify-diagnostics

func.func @accepted(%n: i32 {tk.name = "N"}, %A: memref<?x?xbf16, strided<[?, 1], offset: ?>>,
                    %B: memref<?xvector<3xi1>> {tk.shape = "2*N"}) {
  %rows = tk.dim %A[0] : memref<?x?xbf16, strided<[?, 1], offset: ?>>
  %wanted = arith.index_cast %n : i32 to index
  %same = arith.cmpi eq, %rows, %wanted : index
  cf.assert %same, "A must have N rows"
  return
}

// -----
func.func @f(%A: memref<4xf32>, %B: memref<4xf32>) {
  // expected-error @+1 {{tk does not support memref.copy}}
  memref.copy %A, %B : memref<4xf32> to memref<4xf32>
  return
}

// -----
func.func @f(%x: i64) {
  // expected-error @+1 {{tk does not support i128; its types are i1, i4, i8 to i64, index, f4E2M1FN, f8E4M3FN, f8E5M2, f8E8M0FNU, f16, bf16, f32 and f64, 1-D vectors of up to 256 of those, and strided memrefs of either}}
  %wide = arith.extsi %x : i64 to i128
  return
}

// -----
func.func @f(%n: index,
             // expected-error @+1 {{tk does not support memref<4xui8>}}
             %A: memref<4xui8>) { return }

// -----
// expected-error @+1 {{tk does not support memref<*xf32>}}
func.func @f(%A: memref<*xf32>) { return }

// -----
func.func @f(%x: f32) {
  // expected-error @+1 {{tk does not support vector<2x2xf32>}}
  %v = vector.broadcast %x : f32 to vector<2x2xf32>
  return
}

// -----
// expected-error @+1 {{a memref may have at most 16 dimensions}}
func.func @f(%A: memref<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) { return }

// -----
func.func @f(%A: memref<i1>) {
  %ok = memref.load %A[] : memref<i1>
  // expected-error @+1 {{cf.assert is checked at the call, so it must stand directly in the function and test only extents and integer scalars}}
  cf.assert %ok, "data"
  return
}

// -----
func.func @f(%c: i1, %A: memref<f32>, %B: memref<f32>) {
  // expected-error @+1 {{arith.select cannot give a memref: each access must name its buffer}}
  %either = arith.select %c, %A, %B : memref<f32>
  return
}

// -----
func.func @f(%c: i1, %A: memref<f32>) {
  // expected-error @+1 {{scf.while cannot give a memref: each access must name its buffer}}
  scf.while (%M = %A) : (memref<f32>) -> () {
    scf.condition(%c)
  } do {
    scf.yield %A : memref<f32>
  }
  return
}

// -----
// expected-error @+1 {{a parameter is a memref or a scalar; pass this vector in a memref}}
func.func @f(%v: vector<4xf32>) { return }

// -----
// expected-error @+1 {{a parameter's offset must be 0 or '?': its tensor says where it starts}}
func.func @f(%A: memref<4xf32, strided<[1], offset: 2>>) { return }

// -----
// expected-error @+1 {{nothing gives 'N' a value: it must be a whole extent in some tk.shape, or the tk.name of an integer parameter}}
func.func @f(%A: memref<?xf32> {tk.shape = "2*N"}) { return }

// -----
// expected-error @+1 {{@f is exported, so it must write its results into its arguments; a helper that returns values must be private}}
func.func @f(%x: f32) -> f32 { return %x : f32 }

// -----
func.func @f(%A: memref<f32>, %v: f32) {
  // expected-note @+1 {{the first is here}}
  tk.compute "A" %A[] : memref<f32> { tk.yield %v : f32 }
  // expected-error @+1 {{there is already a stage named "A"}}
  tk.compute "A" %A[] : memref<f32> { tk.yield %v : f32 }
  return
}

// -----
func.func @f(%A: memref<4xf32>) {
  // expected-error @+1 {{tk does not support builtin.unrealized_conversion_cast}}
  %v = builtin.unrealized_conversion_cast %A : memref<4xf32> to f32
  return
}

// -----
func.func @f(%A: memref<4xf32>) {
  // expected-error @+1 {{tk does not support builtin.unrealized_conversion_cast}}
  %B = builtin.unrealized_conversion_cast %A : memref<4xf32> to memref<4xf64>
  return
}
