// A saturating count, whose body branches.
func.func @saturate(%I: memref<?xi32>, %H: memref<2x3xi8>, %limit: i8) {
  %n = tk.dim %I[0] : memref<?xi32>
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i8
  tk.for %i in %n parallel {
    %word = memref.load %I[%i] : memref<?xi32>
    %bin = arith.index_cast %word : i32 to index
    %old = memref.generic_atomic_rmw %H[%c1, %bin] : memref<2x3xi8> {
    ^bb0(%count: i8):
      %room = arith.cmpi slt, %count, %limit : i8
      %next = scf.if %room -> i8 {
        %more = arith.addi %count, %one : i8
        scf.yield %more : i8
      } else {
        scf.yield %count : i8
      }
      memref.atomic_yield %next : i8
    }
  }
  return
}

// Each lane takes a ticket, although all lanes' operands are the same.
func.func @tickets(%Next: memref<bf16>, %T: memref<5x6xbf16>) {
  %one = arith.constant 1.0 : bf16
  tk.for %i in 5 parallel {
    tk.for %l in 6 vectorize {
      %ticket = memref.generic_atomic_rmw %Next[] : memref<bf16> {
      ^bb0(%old: bf16):
        %new = arith.addf %old, %one : bf16
        memref.atomic_yield %new : bf16
      }
      memref.store %ticket, %T[%i, %l] : memref<5x6xbf16>
    }
  }
  return
}

// Outside thread loops it happens once a block, and every thread sees its result.
func.func @once_a_block(%Scale: memref<f64>, %Y: memref<3x40xf64>) {
  %two = arith.constant 2.0 : f64
  tk.for %b in 3 blockIdx.x {
    %seen = memref.generic_atomic_rmw %Scale[] : memref<f64> {
    ^bb0(%old: f64):
      %new = arith.mulf %old, %two : f64
      memref.atomic_yield %new : f64
    }
    tk.for %t in 40 threadIdx.x { memref.store %seen, %Y[%b, %t] : memref<3x40xf64> }
  }
  return
}

// The largest magnitude, first in a thread's own storage and then in the block's.
func.func @magnitude(%X: memref<16x4xf32>, %Y: memref<f32>) {
  %zero = arith.constant 0.0 : f32
  %block = tk.alloc shared : memref<f32>
  memref.store %zero, %block[] : memref<f32>
  tk.for %t in 16 threadIdx.x {
    %own = tk.alloc local : memref<f32>
    memref.store %zero, %own[] : memref<f32>
    tk.for %k in 4 {
      %x = memref.load %X[%t, %k] : memref<16x4xf32>
      %size = math.absf %x : f32
      %0 = memref.atomic_rmw maximumf %size, %own[] : (f32, memref<f32>) -> f32
    }
    %mine = memref.load %own[] : memref<f32>
    %1 = memref.generic_atomic_rmw %block[] : memref<f32> {
    ^bb0(%old: f32):
      %new = arith.maximumf %old, %mine : f32
      memref.atomic_yield %new : f32
    }
  }
  %all = memref.load %block[] : memref<f32>
  memref.store %all, %Y[] : memref<f32>
  return
}

// On CUDA, the smallest addends take a loop in place of the instruction.
func.func @tiny_addends(%X: memref<4x2xf32>, %Y: memref<4xf32>, %Before: memref<4x2xf32>) {
  tk.for %i in 4 parallel {
    tk.for %k in 2 {
      %x = memref.load %X[%i, %k] : memref<4x2xf32>
      %old = memref.atomic_rmw addf %x, %Y[%i] : (f32, memref<4xf32>) -> f32
      memref.store %old, %Before[%i, %k] : memref<4x2xf32>
    }
  }
  return
}
