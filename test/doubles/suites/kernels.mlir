// The kernels of the suites in this folder.

func.func @add(%A: memref<?xi32> {tk.name = "A", tk.shape = "N"},
               %B: memref<?xi32> {tk.name = "B", tk.shape = "N"},
               %C: memref<?xi32> {tk.name = "C", tk.shape = "N"}) {
  %n = tk.dim %A[0] : memref<?xi32>
  tk.for %i in %n parallel {
    %a = memref.load %A[%i] : memref<?xi32>
    %b = memref.load %B[%i] : memref<?xi32>
    %c = arith.addi %a, %b : i32
    memref.store %c, %C[%i] : memref<?xi32>
  }
  return
}

// Y = 2 X, in two launches with a temporary between them.
func.func @twice(%X: memref<?xi32> {tk.shape = "N"}, %Y: memref<?xi32> {tk.shape = "N"}) {
  %c1 = arith.constant 1 : index
  %n = tk.dim %X[0] : memref<?xi32>
  %last = arith.subi %n, %c1 : index
  %T = tk.alloc(%n) : memref<?xi32>
  tk.for %i in %n parallel {
    %j = arith.subi %last, %i : index
    %x = memref.load %X[%j] : memref<?xi32>
    memref.store %x, %T[%i] : memref<?xi32>
  }
  tk.for %i in %n parallel {
    %j = arith.subi %last, %i : index
    %t = memref.load %T[%j] : memref<?xi32>
    %y = arith.addi %t, %t : i32
    memref.store %y, %Y[%i] : memref<?xi32>
  }
  return
}

// Faults if an index is out of bounds.
func.func @gather(%I: memref<?xi32> {tk.shape = "N"}, %Y: memref<?xi32> {tk.shape = "N"}) {
  %n = tk.dim %I[0] : memref<?xi32>
  tk.for %i in %n parallel {
    %word = memref.load %I[%i] : memref<?xi32>
    %j = arith.index_cast %word : i32 to index
    %y = memref.load %I[%j] {tk.unchecked} : memref<?xi32>
    memref.store %y, %Y[%i] : memref<?xi32>
  }
  return
}

// Counts the threads of a grid of blocks of 4.
func.func @count(%Y: memref<1xi32>, %x: index, %y: index, %z: index) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  tk.for %k in %z blockIdx.z {
    tk.for %j in %y blockIdx.y {
      tk.for %i in %x blockIdx.x {
        tk.for %t in 4 threadIdx.x {
          %old = memref.atomic_rmw addi %one, %Y[%c0] : (i32, memref<1xi32>) -> i32
        }
      }
    }
  }
  return
}

// A small launch that writes, and then a block of 512 that must stay whole.
func.func @crowd(%X: memref<512xi32>) {
  %c0 = arith.constant 0 : index
  %c511 = arith.constant 511 : index
  %mark = arith.constant -1 : i32
  memref.store %mark, %X[%c0] : memref<512xi32>
  tk.for %t in 512 threadIdx.x {
    %u = arith.subi %c511, %t : index
    %x = memref.load %X[%u] : memref<512xi32>
    tk.barrier
    memref.store %x, %X[%t] : memref<512xi32>
  }
  return
}

// Y = 2 X, where a setup works out the 2 from a constant.
memref.global "private" constant @halves : memref<2xi32> = dense<[3, -1]>
func.func @prepared(%X: memref<?xi32> {tk.shape = "N"}, %Y: memref<?xi32> {tk.shape = "N"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tk.dim %X[0] : memref<?xi32>
  %halves = memref.get_global @halves : memref<2xi32>
  %T = tk.alloc : memref<1xi32>
  tk.for %i in 1 parallel {
    %a = memref.load %halves[%c0] : memref<2xi32>
    %b = memref.load %halves[%c1] : memref<2xi32>
    %sum = arith.addi %a, %b : i32
    memref.store %sum, %T[%i] : memref<1xi32>
  }
  tk.for %i in %n parallel {
    %x = memref.load %X[%i] : memref<?xi32>
    %t = memref.load %T[%c0] : memref<1xi32>
    %y = arith.muli %x, %t : i32
    memref.store %y, %Y[%i] : memref<?xi32>
  }
  return
}
