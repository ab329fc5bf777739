// Y = X - max(X) + [1, 2, 3, 4][i % 4] + W, with a temporary, a constant, a setup of each level, a
// tk.once, a callback and a checked index, for which W must be 0. It also keeps max(X) as state.
memref.global "private" constant @steps : memref<4xi32> = dense<[1, 2, 3, 4]>
memref.global "private" @top : memref<i32> = dense<0>

func.func @main(%X: memref<?xi32> {tk.shape = "N"}, %Y: memref<?xi32> {tk.shape = "N"},
                %W: memref<1xi32> {tk.bound}) {
  %four = arith.constant 4 : index
  %N = tk.dim %X[0] : memref<?xi32>
  %steps = memref.get_global @steps : memref<4xi32>
  %top = memref.get_global @top : memref<i32>
  %copied = tk.alloc : memref<4xi32>
  %shifted = tk.alloc : memref<4xi32>
  %below_top = tk.alloc(%N) : memref<?xi32>
  tk.for %i in 4 parallel {
    %step = memref.load %steps[%i] : memref<4xi32>
    memref.store %step, %copied[%i] : memref<4xi32>
  }
  tk.for %i in 4 parallel {
    %zero = arith.constant 0 : index
    %w = memref.load %W[%zero] : memref<1xi32>
    %shift = arith.index_cast %w : i32 to index
    %j = arith.addi %i, %shift : index
    %step = memref.load %copied[%j] : memref<4xi32>
    %sum = arith.addi %step, %w : i32
    memref.store %sum, %shifted[%i] : memref<4xi32>
  }
  tk.once {
    tk.call "observe"(%X) : (memref<?xi32>) -> ()
  }
  tk.compute "top" %top[] reduce max(%i in %N) : memref<i32> {
    %x = memref.load %X[%i] : memref<?xi32>
    tk.yield %x : i32
  }
  tk.for %i in %N parallel {
    %x = memref.load %X[%i] : memref<?xi32>
    %t = memref.load %top[] : memref<i32>
    %below = arith.subi %x, %t : i32
    memref.store %below, %below_top[%i] : memref<?xi32>
  }
  tk.compute "Y" %Y[%i] : memref<?xi32> {
    %below = memref.load %below_top[%i] : memref<?xi32>
    %j = arith.remui %i, %four : index
    %step = memref.load %shifted[%j] : memref<4xi32>
    %y = arith.addi %below, %step : i32
    tk.yield %y : i32
  }
  return
}
