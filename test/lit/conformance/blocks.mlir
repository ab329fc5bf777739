// Hand-written GPU nests: phases, barriers, shuffles and storage.

// The second phase reads what other threads staged, in a block wider than either needs.
func.func @phases(%X: memref<?x48xf32> {tk.shape = "R,_"}, %Y: memref<?x48xf32> {tk.shape = "R,_"},
                  %T: memref<?x64xindex> {tk.shape = "R,_"}) {
  %c47 = arith.constant 47 : index
  %R = tk.dim %X[0] : memref<?x48xf32>
  tk.for %r in %R blockIdx.y {
    %s = tk.alloc shared : memref<48xf32>
    tk.for %t in 64 threadIdx.x {
      memref.store %t, %T[%r, %t] : memref<?x64xindex>
    }
    tk.for %t in 48 threadIdx.x {
      %x = memref.load %X[%r, %t] : memref<?x48xf32>
      memref.store %x, %s[%t] : memref<48xf32>
    }
    tk.for %t in 48 threadIdx.x {
      %u = arith.subi %c47, %t : index
      %x = memref.load %s[%u] : memref<48xf32>
      memref.store %x, %Y[%r, %t] : memref<?x48xf32>
    }
  }
  return
}

// A barrier in a loop with fewer threads than the block, and an extent known only at the call.
func.func @barrier(%X: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  %most = arith.constant 256 : index
  %length = tk.dim %X[0] : memref<?xf32>
  %n = arith.minsi %length, %most : index
  %last = arith.subi %n, %c1 : index
  tk.for %t in %n threadIdx.x {
    %u = arith.subi %last, %t : index
    %x = memref.load %X[%u] : memref<?xf32>
    tk.barrier
    memref.store %x, %X[%t] : memref<?xf32>
  }
  return
}

// The scratch is used again for each row, and every thread reads all of it.
func.func @all_reduce(%X: memref<?x16xf32> {tk.shape = "R,_"}, %Y: memref<?x16xf32> {tk.shape = "R,_"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  %R = tk.dim %X[0] : memref<?x16xf32>
  %s = tk.alloc shared : memref<16xf32>
  tk.for %r in %R {
    tk.for %t in 16 threadIdx.x {
      %x = memref.load %X[%r, %t] : memref<?x16xf32>
      memref.store %x, %s[%t] : memref<16xf32>
    }
    tk.for %t in 16 threadIdx.x {
      %sum = scf.for %u = %c0 to %c16 step %c1 iter_args(%a = %zero) -> f32 {
        %x = memref.load %s[%u] : memref<16xf32>
        %b = arith.addf %a, %x : f32
        scf.yield %b : f32
      }
      memref.store %sum, %Y[%r, %t] : memref<?x16xf32>
    }
  }
  return
}

// A single 1 in any lane must reach every thread, through scratch that 128 threads use for each row.
func.func @tree_for_each_row(%X: memref<?x128xf32> {tk.shape = "R,_"}, %Y: memref<?x128xf32> {tk.shape = "R,_"}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %R = tk.dim %X[0] : memref<?x128xf32>
  %s = tk.alloc shared : memref<128xf32>
  tk.for %r in %R {
    tk.for %t in 128 threadIdx.x {
      %x = memref.load %X[%r, %t] : memref<?x128xf32>
      memref.store %x, %s[%t] : memref<128xf32>
    }
    tk.for %level in 7 {
      %half = arith.shrui %c64, %level : index
      tk.for %t in %half threadIdx.x {
        %u = arith.addi %t, %half : index
        %a = memref.load %s[%t] : memref<128xf32>
        %b = memref.load %s[%u] : memref<128xf32>
        %c = arith.addf %a, %b : f32
        memref.store %c, %s[%t] : memref<128xf32>
      }
    }
    tk.for %t in 128 threadIdx.x {
      %sum = memref.load %s[%c0] : memref<128xf32>
      memref.store %sum, %Y[%r, %t] : memref<?x128xf32>
    }
  }
  return
}

// Each thread's local storage lasts from one phase to the next.
func.func @local_across_phases(%X: memref<4x6xf32>, %Y: memref<4x6xf32>) {
  %zero = arith.constant 0.0 : f32
  tk.for %b in 1 blockIdx.x {
    %mine = tk.alloc local : memref<f32>
    memref.store %zero, %mine[] : memref<f32>
    tk.for %k in 3 {
      tk.for %y in 4 threadIdx.y {
        tk.for %x in 6 threadIdx.x {
          %a = memref.load %mine[] : memref<f32>
          %v = memref.load %X[%y, %x] : memref<4x6xf32>
          %s = arith.addf %a, %v : f32
          memref.store %s, %mine[] : memref<f32>
        }
      }
    }
    tk.for %y in 4 threadIdx.y {
      tk.for %x in 6 threadIdx.x {
        %a = memref.load %mine[] : memref<f32>
        memref.store %a, %Y[%y, %x] : memref<4x6xf32>
      }
    }
  }
  return
}

// A butterfly whose value is carried through a loop around the shuffle.
func.func @butterfly(%X: memref<128xf16>, %Y: memref<128xf16>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c6 = arith.constant 6 : i32
  tk.for %t in 128 threadIdx.x {
    %x = memref.load %X[%t] : memref<128xf16>
    %sum = scf.for %step = %c0 to %c6 step %c1 iter_args(%a = %x) -> f16 : i32 {
      %mask = arith.shli %c1, %step : i32
      %other = tk.shuffle xor %a, %mask width 64 : f16
      %b = arith.addf %a, %other : f16
      scf.yield %b : f16
    }
    memref.store %sum, %Y[%t] : memref<128xf16>
  }
  return
}

func.func @shifts(%X: memref<16xi32>, %Up: memref<16xi32>, %Down: memref<16xi32>) {
  %c3 = arith.constant 3 : i32
  tk.for %t in 16 threadIdx.x {
    %x = memref.load %X[%t] : memref<16xi32>
    %wide = arith.index_cast %x : i32 to index
    %moved = tk.shuffle up %wide, %c3 width 8 : index
    %up = arith.index_cast %moved : index to i32
    %down = tk.shuffle down %x, %c3 width 8 : i32
    memref.store %up, %Up[%t] : memref<16xi32>
    memref.store %down, %Down[%t] : memref<16xi32>
  }
  return
}

// Code outside the thread loops takes effect once, and every thread sees its result.
func.func @once_a_block(%Count: memref<i32>, %Total: memref<i32>, %Seen: memref<5x40xi32>) {
  %one = arith.constant 1 : i32
  tk.for %b in 5 blockIdx.x {
    %ticket = memref.atomic_rmw addi %one, %Count[] : (i32, memref<i32>) -> i32
    tk.for %t in 40 threadIdx.x {
      memref.store %ticket, %Seen[%b, %t] : memref<5x40xi32>
      %unused = memref.atomic_rmw addi %one, %Total[] : (i32, memref<i32>) -> i32
    }
  }
  return
}

// More blocks and more threads than any device has along these axes.
func.func @oversized(%Y: memref<70000x2xi8>, %Z: memref<3x5000xi8>) {
  %one = arith.constant 1 : i8
  tk.for %b in 70000 blockIdx.z {
    tk.for %t in 2 threadIdx.x {
      %y = memref.load %Y[%b, %t] : memref<70000x2xi8>
      %z = arith.addi %y, %one : i8
      memref.store %z, %Y[%b, %t] : memref<70000x2xi8>
    }
  }
  tk.for %t in 5000 threadIdx.z {
    tk.for %b in 3 blockIdx.x {
      %y = memref.load %Z[%b, %t] : memref<3x5000xi8>
      %z = arith.addi %y, %one : i8
      memref.store %z, %Z[%b, %t] : memref<3x5000xi8>
    }
  }
  return
}
