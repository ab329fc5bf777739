// RUN: tk-opt %s --tk-prove-bounds -o /dev/null
!part = memref<8xf32, strided<[1], offset: ?>>
!rest = memref<?xf32, strided<[?], offset: ?>>

func.func @gather(%X: memref<?xf32> {tk.shape = "n"}, %I: memref<37xi32>, %Y: memref<37xf32>) {
  tk.compute "Y" %Y[%i] : memref<37xf32> {
    %where = memref.load %I[%i] : memref<37xi32>
    %j = arith.index_cast %where : i32 to index
    %x = memref.load %X[%j] : memref<?xf32>  // gather
    tk.yield %x : f32
  }
  return
}

func.func @scatter(%X: memref<?xf32>, %I: memref<37xindex>, %v: f32) {
  tk.for %i in 37 parallel {
    %j = memref.load %I[%i] : memref<37xindex>
    %old = memref.atomic_rmw addf %v, %X[%j] : (f32, memref<?xf32>) -> f32  // scatter
  }
  return
}

// The lanes are neighbours, from a start that is data.
func.func @shifted(%X: memref<?xf32>, %I: memref<i64>, %Y: memref<?xf32>) {
  %where = memref.load %I[] : memref<i64>
  %start = arith.index_cast %where : i64 to index
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %j = arith.addi %start, %i : index
    %x = memref.load %X[%j] : memref<?xf32>  // shifted
    tk.yield %x : f32
  }
  return
}

// Each index is within the view, but the view is not within the tensor.
func.func @append(%X: memref<?xf32>, %I: memref<i64>, %Y: memref<8xf32>) {
  %where = memref.load %I[] : memref<i64>
  %j = arith.index_cast %where : i64 to index
  %view = memref.subview %X[%j] [8] [1] : memref<?xf32> to !part  // append
  tk.compute "X" %view[%i] : !part {
    %y = memref.load %Y[%i] : memref<8xf32>
    tk.yield %y : f32
  }
  return
}

func.func @ragged(%X: memref<?xf32>, %I: memref<3xindex>, %Y: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %start = memref.load %I[%c0] : memref<3xindex>
  %size = memref.load %I[%c1] : memref<3xindex>
  %step = memref.load %I[%c2] : memref<3xindex>
  %view = memref.subview %X[%start] [%size] [%step] : memref<?xf32> to !rest  // ragged
  %n = tk.dim %view[0] : !rest
  tk.compute "Y" %Y[] reduce add(%i in %n) : memref<f32> {
    %x = memref.load %view[%i] : !rest
    tk.yield %x : f32
  }
  return
}

// The host does not know the depth, so the default schedule may size nothing by it.
func.func @ragged_product(%A: memref<9x40xf32>, %B: memref<50x33xf32>, %I: memref<index>, %C: memref<9x33xf32>) {
  %depth = memref.load %I[] : memref<index>
  tk.compute "C" %C[%i, %j] reduce add(%k in %depth) : memref<9x33xf32> {
    %a = memref.load %A[%i, %k] : memref<9x40xf32>  // ragged_product
    %b = memref.load %B[%k, %j] : memref<50x33xf32>
    %p = arith.mulf %a, %b : f32
    tk.yield %p : f32
  }
  return
}

func.func @reshaped(%X: memref<?xf32>, %I: memref<index>, %Y: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.load %I[] : memref<index>
  %view = memref.expand_shape %X [[0, 1]] output_shape [%rows, 4] : memref<?xf32> into memref<?x4xf32>  // reshaped
  tk.compute "Y" %Y[] reduce add(%i in %rows) : memref<f32> {
    %x = memref.load %view[%i, %c1] : memref<?x4xf32>
    tk.yield %x : f32
  }
  return
}

func.func @reinterpreted(%X: !rest, %I: memref<index>, %v: f32) {
  %c1 = arith.constant 1 : index
  %start = memref.load %I[] : memref<index>
  %view = memref.reinterpret_cast %X to offset: [%start], sizes: [8], strides: [1] : !rest to !part  // reinterpreted
  memref.store %v, %view[%c1] : !part
  return
}

func.func @lanes(%X: memref<?xf32>, %I: memref<4xi32>, %Y: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %three = vector.constant_mask [3] : vector<4xi1>
  %zeros = arith.constant dense<0.0> : vector<4xf32>
  %where = vector.load %I[%c0] : memref<4xi32>, vector<4xi32>
  %x = vector.gather %X[%c0][%where], %three, %zeros : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>  // lanes
  vector.store %x, %Y[%c0] : memref<4xf32>, vector<4xf32>
  return
}

// The whole block loads through the index, and the first thread alone must not be the one to test it.
func.func @in_a_block(%X: memref<?xf32>, %I: memref<2xindex>, %Y: memref<2x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  tk.for %b in 2 blockIdx.x {
    %n = memref.load %I[%b] : memref<2xindex>
    %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
      %x = memref.load %X[%k] : memref<?xf32>  // in_a_block
      %more = arith.addf %sum, %x : f32
      scf.yield %more : f32
    }
    tk.for %t in 64 threadIdx.x {
      memref.store %total, %Y[%b, %t] : memref<2x64xf32>
    }
  }
  return
}

// With n below 64 the rows overlap, and the call takes them in order.
func.func @rows(%A: memref<?xf32>, %n: index) {
  %one = arith.constant 1.0 : f32
  tk.for %i in 300 parallel {
    %start = arith.muli %i, %n : index
    tk.for %j in 64 {
      %k = arith.addi %start, %j : index
      %x = memref.load %A[%k] : memref<?xf32>
      %y = arith.addf %x, %one : f32
      memref.store %y, %A[%k] : memref<?xf32>
    }
  }
  return
}

func.func @last_wins(%X: memref<4xindex>, %I: memref<4x64xindex>) {
  %c64 = arith.constant 64 : index
  tk.for %b in 4 blockIdx.x {
    tk.for %t in 64 threadIdx.x {
      %j = memref.load %I[%b, %t] : memref<4x64xindex>
      %first = arith.muli %b, %c64 : index
      %i = arith.addi %first, %t : index
      memref.store %i, %X[%j] : memref<4xindex>
    }
  }
  return
}
