// Schedules of kinds that other kernel compilers have got wrong.

func.func @tiles_that_do_not_divide(%X: memref<48xf32>, %Y: memref<48xf32>) {
  %T = tk.alloc : memref<48xf32>
  tk.compute "T" %T[%i] : memref<48xf32> {
    %x = memref.load %X[%i] : memref<48xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[%i] : memref<48xf32> {
    %x = memref.load %T[%i] : memref<48xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @tiles_that_do_not_divide {
  %y = tk.loops "Y"
  %yo, %yi = tk.split %y by 32
  %t = tk.loops "T"
  %to, %ti = tk.split %t by 10
  tk.compute_at "T" at %yo
}

func.func @guard_around_the_init(%X: memref<10xf32>, %Y: memref<1xf32>) {
  tk.compute "Y" %Y[%i] reduce add(%k in 10) : memref<1xf32> {
    %x = memref.load %X[%k] : memref<10xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @guard_around_the_init {
  %i, %k = tk.loops "Y"
  %o, %n = tk.split %i into 20
}

func.func @transposed_write_cache(%X: memref<2x3x4xf32>, %Y: memref<2x3xf32>) {
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 4) : memref<2x3xf32> {
    %x = memref.load %X[%i, %j, %k] : memref<2x3x4xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @transposed_write_cache {
  tk.cache_write "Y" in local as "Yl"
  tk.layout "Yl" order [1, 0]
}

func.func @producer_in_lanes(%X: memref<?xf32> {tk.shape = "n"}, %Y: memref<?xf32> {tk.shape = "n"}) {
  %n = tk.dim %X[0] : memref<?xf32>
  %T = tk.alloc(%n) : memref<?xf32>
  tk.compute "T" %T[%i] : memref<?xf32> {
    %x = memref.load %X[%i] : memref<?xf32>
    %y = arith.mulf %x, %x : f32
    tk.yield %y : f32
  }
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %x = memref.load %T[%i] : memref<?xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @producer_in_lanes {
  %i = tk.loops "Y"
  %o, %l = tk.split %i by 4
  tk.vectorize %l
  tk.compute_at "T" at %l
}

func.func @one_tensor_twice(%A: memref<4xi32>, %B: memref<4xi32>, %Y: memref<4xi32>) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  tk.for %i in 4 parallel {
    memref.store %one, %A[%i] : memref<4xi32>
    memref.store %two, %B[%i] : memref<4xi32>
    %a = memref.load %A[%i] : memref<4xi32>
    memref.store %a, %Y[%i] : memref<4xi32>
  }
  return
}

func.func @in_place(%X: memref<?xf32> {tk.shape = "n"}, %Y: memref<?xf32> {tk.shape = "n"}) {
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %x = memref.load %X[%i] : memref<?xf32>
    %y = arith.negf %x : f32
    tk.yield %y : f32
  }
  return
}

// The stride of a dimension of extent 1 may be anything.
func.func @collapsed_unit(%X: memref<?x?xf32, strided<[?, 1]>> {tk.shape = "N,1"}, %Y: memref<?xf32> {tk.shape = "N"}) {
  %column = memref.collapse_shape %X [[0, 1]] : memref<?x?xf32, strided<[?, 1]>> into memref<?xf32, strided<[?]>>
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %x = memref.load %column[%i] : memref<?xf32, strided<[?]>>
    tk.yield %x : f32
  }
  return
}

// Two groups, which share a packed temporary through a type that has forgotten its strides.
func.func @cast_between_groups(%X: memref<3x5xf32>, %Y: memref<f32>) {
  %T = tk.alloc : memref<3xf32>
  %V = memref.cast %T : memref<3xf32> to memref<?xf32, strided<[?], offset: ?>>
  tk.compute "T" %V[%i] reduce max(%k in 5) : memref<?xf32, strided<[?], offset: ?>> {
    %x = memref.load %X[%i, %k] : memref<3x5xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[] reduce add(%k in 3) : memref<f32> {
    %x = memref.load %V[%k] : memref<?xf32, strided<[?], offset: ?>>
    tk.yield %x : f32
  }
  return
}

// A fourth thread, were there one, would find itself with 2^32 / 3 trips to make.
func.func @threads_short_of_a_vector(%X: memref<?x1xf32> {tk.shape = "N,1"}, %Y: memref<?xf32> {tk.shape = "N"}) {
  tk.compute "Y" %Y[%i] reduce max(%k in 1) : memref<?xf32> {
    %x = memref.load %X[%i, %k] : memref<?x1xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @threads_short_of_a_vector {
  %i, %k = tk.loops "Y"
  %step, %thread = tk.split %k by 3
  tk.reorder %thread, %step
  %warp, %rest = tk.split %step by 5
  tk.bind %thread to threadIdx.x
  tk.bind %warp to warp
}

func.func @collapsed_gaps(%X: memref<?x?xf32, strided<[?, ?]>> {tk.shape = "M,N"}, %Y: memref<?xf32> {tk.shape = "M*N"}) {
  %flat = memref.collapse_shape %X [[0, 1]] : memref<?x?xf32, strided<[?, ?]>> into memref<?xf32, strided<[?]>>
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %x = memref.load %flat[%i] : memref<?xf32, strided<[?]>>
    tk.yield %x : f32
  }
  return
}

// The rows may be more than a block has room for beside the threads that share each sum.
func.func @rows_beyond_the_block(%X: memref<?x?xf32> {tk.shape = "R,C"}, %Y: memref<2x?xf32> {tk.shape = "2,R"}) {
  %C = tk.dim %X[1] : memref<?x?xf32>
  tk.compute "Y" %Y[%b, %r] reduce add(%c in %C) : memref<2x?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    tk.yield %x : f32
  }
  return
}
tk.schedule @rows_beyond_the_block {
  %b, %r, %c = tk.loops "Y"
  tk.bind %b to blockIdx.x
  tk.bind %r to threadIdx.y
  tk.bind %c to threadIdx.x
}

func.func @whole_vectors_of_zeros(%Y: memref<4096xf32>) {
  %zero = arith.constant 0.0 : f32
  tk.compute "Y" %Y[%i] : memref<4096xf32> {
    tk.yield %zero : f32
  }
  return
}

// The slice is not proved in bounds, since its extent could overflow, and the host needs that extent.
func.func @collapsed_slice(%X: memref<?x?xf32> {tk.shape = "(M+8)+8,2*U+2"}, %Y: memref<?xf32> {tk.shape = "M"},
                           %M: index {tk.name = "M"}, %U: index {tk.name = "U"}) {
  %c8 = arith.constant 8 : index
  %rows = arith.addi %M, %c8 : index
  %part = memref.subview %X[4, 1] [%rows, %U] [1, 2] : memref<?x?xf32> to memref<?x?xf32, strided<[?, 2], offset: ?>>
  %flat = memref.collapse_shape %part [[0, 1]] : memref<?x?xf32, strided<[?, 2], offset: ?>> into memref<?xf32, strided<[?], offset: ?>>
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %x = memref.load %flat[%i] : memref<?xf32, strided<[?], offset: ?>>
    tk.yield %x : f32
  }
  return
}

// Only the second of two kernels tests its indices.
func.func @gather_comes_second(%X: memref<4x5xf32>, %At: memref<4xindex>, %Top: memref<f32>, %Y: memref<4xf32>) {
  tk.compute "Top" %Top[] reduce max(%i in 4, %j in 5) : memref<f32> {
    %x = memref.load %X[%i, %j] : memref<4x5xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[%i] : memref<4xf32> {
    %j = memref.load %At[%i] : memref<4xindex>
    %x = memref.load %X[%i, %j] : memref<4x5xf32>
    tk.yield %x : f32
  }
  return
}
