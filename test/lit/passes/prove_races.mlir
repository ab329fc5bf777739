// RUN: tk-opt %s --tk-prove-races --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=cf.assert

// CHECK-LABEL: func @shifted
// CHECK:         cf.assert {{.*}} "the parallel loop at prove_races.mlir:[[@LINE+2]] has a race on A (argument 0): in one iteration the store at prove_races.mlir:[[@LINE+5]] writes an element that the load at prove_races.mlir:[[@LINE+4]] reads in another, when {{.*}}shift{{.*}}" {tk.proof = "races"}
func.func @shifted(%A: memref<?xf32> {tk.name = "A"}, %n: index {tk.name = "n"}, %shift: index {tk.name = "shift"}) {
  tk.for %i in %n parallel {
    %j = arith.addi %i, %shift : index
    %a = memref.load %A[%i] : memref<?xf32>
    memref.store %a, %A[%j] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @rows_that_may_meet
// CHECK:         cf.assert {{.*}} writes in another, when m > 4"
func.func @rows_that_may_meet(%A: memref<?xf32>, %n: index, %m: index {tk.name = "m"}, %v: f32) {
  %c4 = arith.constant 4 : index
  tk.for %i in %n blockIdx.x {
    tk.for %j in %m threadIdx.x {
      %row = arith.muli %i, %c4 : index
      %at = arith.addi %row, %j : index
      memref.store %v, %A[%at] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: func @scatters
// CHECK-NEXT:    tk.for %{{.+}} in %{{[a-z0-9]+}} {
// CHECK:         tk.for %{{.+}} parallel {
// CHECK:         tk.for %{{.+}} parallel {
func.func @scatters(%I: memref<?xindex>, %Y: memref<?xf32> {tk.name = "Y"}, %n: index, %v: f32) {
  // expected-warning-re @+1 {{the parallel loop runs in order, because it is not proved free of races on Y (argument 1): in one iteration the store at {{.*}} may write an element that the store at {{.*}} writes in another; if it never does, write `attributes {tk.independent}` after the loop}}
  tk.for %i in %n parallel {
    %to = memref.load %I[%i] : memref<?xindex>
    memref.store %v, %Y[%to] : memref<?xf32>
  }
  tk.for %i in %n parallel {
    %to = memref.load %I[%i] : memref<?xindex>
    memref.store %v, %Y[%to] : memref<?xf32>
  } attributes {tk.independent}
  tk.for %i in %n parallel {
    %to = memref.load %I[%i] : memref<?xindex>
    %old = memref.atomic_rmw addf %v, %Y[%to] : (f32, memref<?xf32>) -> f32
  }
  return
}

// Each of these is proved for every call, so it has no second copy.
// CHECK-LABEL: func @not_affine
// CHECK-NOT:     else
// CHECK:         return
func.func @not_affine(%A: memref<?xf32>, %B: memref<?x?xf32>, %P: memref<index>, %l: index, %m: index, %v: f32) {
  %n = tk.dim %B[1] : memref<?x?xf32>
  tk.for %i in %l parallel {
    tk.for %j in %m parallel {
      tk.for %k in %n vectorize {
        %plane = arith.muli %i, %m : index
        %row = arith.addi %plane, %j : index
        %start = arith.muli %row, %n : index
        %at = arith.addi %start, %k : index
        %a = memref.load %A[%at] : memref<?xf32>
        memref.store %a, %A[%at] : memref<?xf32>
      }
    }
  }
  tk.for %i in %l parallel {
    %row = arith.divui %i, %n : index
    %column = arith.remui %i, %n : index
    memref.store %v, %B[%row, %column] : memref<?x?xf32>
  }
  %workers = tk.workers
  tk.for %w in %workers parallel {
    scf.for %i = %w to %l step %workers {
      memref.store %v, %A[%i] : memref<?xf32>
    }
  }
  tk.for %i in %l parallel {
    %start = memref.load %P[] : memref<index>
    %at = arith.addi %start, %i : index
    memref.store %v, %A[%at] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @tree_sum
// CHECK:         threadIdx.x
func.func @tree_sum(%S: memref<256xf32>) {
  %c128 = arith.constant 128 : index
  tk.for %t in 256 threadIdx.x {
    tk.for %round in 8 {
      %half = arith.shrui %c128, %round : index
      %works = arith.cmpi slt, %t, %half : index
      scf.if %works {
        %partner = arith.addi %t, %half : index
        %s = memref.load %S[%partner] : memref<256xf32>
        memref.store %s, %S[%t] : memref<256xf32>
      }
      tk.barrier
    }
  }
  return
}

// Every thread carries the same stride.
// CHECK-LABEL: func @halving
// CHECK:         threadIdx.x
func.func @halving(%S: memref<256xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  tk.for %t in 256 threadIdx.x {
    %last = scf.while (%next = %c128) : (index) -> index {
      %more = arith.cmpi sgt, %next, %c0 : index
      scf.condition(%more) %next : index
    } do {
    ^bb0(%half: index):
      %works = arith.cmpi slt, %t, %half : index
      scf.if %works {
        %partner = arith.addi %t, %half : index
        %s = memref.load %S[%partner] : memref<256xf32>
        memref.store %s, %S[%t] : memref<256xf32>
      }
      tk.barrier
      %less = arith.shrui %half, %c1 : index
      scf.yield %less : index
    }
  }
  return
}

// The rows are apart if n is at least 100.
// CHECK-LABEL: func @order_by_the_call
// CHECK:         scf.if
// CHECK-NEXT:      tk.for %{{.+}} in 99 parallel {
// CHECK:         } else {
// CHECK-NEXT:      tk.for %{{.+}} in 99 {
func.func @order_by_the_call(%A: memref<?xf32>, %n: index, %v: f32) {
  tk.for %i in 99 parallel {
    tk.for %j in 100 {
      %start = arith.muli %i, %n : index
      %at = arith.addi %start, %j : index
      memref.store %v, %A[%at] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: func @threads_that_meet
// CHECK:         cf.assert {{.*}} "the threadIdx.x loop at prove_races.mlir:[[@LINE+2]] is not proved free of races on argument 0: {{.*}} writes in another, when n == 0"
func.func @threads_that_meet(%A: memref<?xf32>, %n: index {tk.name = "n"}, %v: f32) {
  tk.for %t in 32 threadIdx.x {
    %at = arith.muli %t, %n : index
    memref.store %v, %A[%at] : memref<?xf32>
    tk.barrier
  }
  return
}

// CHECK-LABEL: func @private_storage
func.func @private_storage(%v: f32) {
  %S = tk.alloc shared : memref<32xf32>
  tk.for %b in 8 blockIdx.x {
    %L = tk.alloc local : memref<f32>
    tk.for %t in 32 threadIdx.x {
      %T = tk.alloc : memref<f32>
      memref.store %v, %T[] : memref<f32>
      memref.store %v, %L[] : memref<f32>
      memref.store %v, %S[%t] : memref<32xf32>
    }
  }
  return
}

// CHECK-LABEL: func @phases
func.func @phases(%v: f32) {
  %c3 = arith.constant 3 : index
  %lane = arith.constant 0 : i32
  %S = tk.alloc shared : memref<4x4xf32>
  tk.for %y in 4 threadIdx.y {
    tk.for %x in 4 threadIdx.x {
      memref.store %v, %S[%y, %x] : memref<4x4xf32>
    }
    tk.for %x in 4 threadIdx.x {
      tk.for %round in 5 {
        %across = memref.load %S[%x, %y] : memref<4x4xf32>
        %first = tk.shuffle idx %across, %lane width 4 : f32
        tk.barrier
        memref.store %first, %S[%y, %x] : memref<4x4xf32>
        tk.barrier
      }
    }
  }
  return
}

!half = memref<?xf32, strided<[1], offset: ?>>
!even = memref<?xf32, strided<[2]>>
!odd = memref<?xf32, strided<[2], offset: 1>>
// CHECK-LABEL: func @disjoint_slices
func.func @disjoint_slices(%A: memref<?xf32>, %n: index) {
  %upper = memref.subview %A[%n] [%n] [1] : memref<?xf32> to !half
  %even = memref.subview %A[0] [%n] [2] : memref<?xf32> to !even
  %odd = memref.subview %A[1] [%n] [2] : memref<?xf32> to !odd
  tk.compute "copy" %upper[%i] : !half {
    %a = memref.load %A[%i] : memref<?xf32>
    tk.yield %a : f32
  }
  tk.compute "swap" %even[%i], %odd[%i] : !even, !odd {
    %e = memref.load %even[%i] : !even
    %o = memref.load %odd[%i] : !odd
    tk.yield %o, %e : f32, f32
  }
  return
}

// CHECK-LABEL: func @slices_that_may_overlap
// CHECK:         cf.assert {{.*}} "stage \22two\22 at prove_races.mlir:[[@LINE+4]] defines an element of argument 0 twice: its outputs overlap, when
func.func @slices_that_may_overlap(%A: memref<?xf32>, %n: index, %a: index, %b: index, %v: f32) {
  %first = memref.subview %A[%a] [%n] [1] : memref<?xf32> to !half
  %second = memref.subview %A[%b] [%n] [1] : memref<?xf32> to !half
  tk.compute "two" %first[%i], %second[%i] : !half, !half {
    tk.yield %v, %v : f32, f32
  }
  return
}

// -----

func.func @carried(%A: memref<?xf32> {tk.name = "A"}, %n: index) {
  %c3 = arith.constant 3 : index
  // expected-error-re @+1 {{the vectorize loop has a race on A (argument 0): in one iteration the store at {{.*}} writes an element that the load at {{.*}} reads in another}}
  tk.for %i in %n vectorize {
    %j = arith.addi %i, %c3 : index
    // expected-note @+1 {{the other iteration reads it here}}
    %a = memref.load %A[%i] : memref<?xf32>
    memref.store %a, %A[%j] : memref<?xf32>
  }
  return
}

// The row is data, but the same in every iteration.
func.func @same_unknown_row(%I: memref<index>, %Y: memref<?x?xf32>, %n: index, %v: f32) {
  %c2 = arith.constant 2 : index
  %row = memref.load %I[] : memref<index>
  // expected-error @+1 {{the parallel loop has a race on argument 1}}
  tk.for %i in %n parallel {
    %j = arith.divui %i, %c2 : index
    // expected-note @+1 {{the other iteration writes it here}}
    memref.store %v, %Y[%row, %j] : memref<?x?xf32>
  }
  return
}

func.func @atomic_and_load(%H: memref<f32>, %v: f32) {
  // expected-error @+1 {{in one iteration the atomic at}}
  tk.for %i in 2 blockIdx.x {
    %old = memref.atomic_rmw addf %v, %H[] : (f32, memref<f32>) -> f32
    tk.barrier
    // expected-note @+1 {{reads it here}}
    %h = memref.load %H[] : memref<f32>
  }
  return
}

// The next round's store is not kept from this round's load.
func.func @one_barrier_short(%v: f32) {
  %c31 = arith.constant 31 : index
  // expected-error @+1 {{the threadIdx.x loop has a race on the temporary from}}
  tk.for %t in 32 threadIdx.x {
    %S = tk.alloc shared : memref<32xf32>
    %mirror = arith.subi %c31, %t : index
    tk.for %round in 2 {
      memref.store %v, %S[%t] : memref<32xf32>
      tk.barrier
      // expected-note @+1 {{reads it here}}
      %s = memref.load %S[%mirror] : memref<32xf32>
    }
  }
  return
}

func.func @through_reshapes(%A: memref<4x8xf32>) {
  %flat = memref.collapse_shape %A [[0, 1]] : memref<4x8xf32> into memref<32xf32>
  %tall = memref.expand_shape %flat [[0, 1]] output_shape [8, 4] : memref<32xf32> into memref<8x4xf32>
  // expected-error @+1 {{the parallel loop has a race on argument 0}}
  tk.for %i in 4 parallel {
    tk.for %j in 4 {
      // expected-note @+1 {{reads it here}}
      %a = memref.load %tall[%i, %j] : memref<8x4xf32>
      memref.store %a, %A[%i, %j] : memref<4x8xf32>
    }
  }
  return
}

func.func @transposed_in_place(%A: memref<?x?xf32> {tk.shape = "N,N"}) {
  %T = memref.transpose %A (i, j) -> (j, i) : memref<?x?xf32> to memref<?x?xf32, strided<[1, ?]>>
  // expected-error-re @+1 {{stage "A" may read of its output only the element that it defines, but the load at {{.*}} reads another of those in argument 0}}
  tk.compute "A" %A[%i, %j] : memref<?x?xf32> {
    // expected-note @+1 {{it is read here}}
    %a = memref.load %T[%i, %j] : memref<?x?xf32, strided<[1, ?]>>
    tk.yield %a : f32
  }
  return
}

func.func @overlapping_outputs(%A: memref<8xf32>, %v: f32) {
  %low = memref.subview %A[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
  %high = memref.subview %A[3] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 3>>
  // expected-error @+1 {{stage "two" defines an element of argument 0 twice: its outputs overlap}}
  tk.compute "two" %low[%i], %high[%i] : memref<4xf32, strided<[1]>>, memref<4xf32, strided<[1], offset: 3>> {
    tk.yield %v, %v : f32, f32
  }
  return
}

func.func @sliding_output(%A: memref<8xf32>, %v: f32) {
  %windows = memref.reinterpret_cast %A to offset: [0], sizes: [4, 2], strides: [1, 1] : memref<8xf32> to memref<4x2xf32, strided<[1, 1]>>
  // expected-error @+1 {{stage "W" defines an element of argument 0 twice}}
  tk.compute "W" %windows[%i, %j] : memref<4x2xf32, strided<[1, 1]>> {
    tk.yield %v : f32
  }
  return
}

// The barrier may be passed by.
func.func @barrier_in_a_branch(%S: memref<32xf32>, %flag: i1, %v: f32) {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{the threadIdx.x loop cannot run in order, because its threads meet or keep local storage, and it is not proved free of races on argument 0}}
  tk.for %t in 32 threadIdx.x {
    memref.store %v, %S[%t] : memref<32xf32>
    scf.if %flag {
      tk.barrier
    }
    %s = memref.load %S[%c0] : memref<32xf32>
  }
  return
}

func.func @gather_in_place(%A: memref<8xf32>, %I: memref<4xindex>) {
  %low = memref.subview %A[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
  // expected-error-re @+1 {{stage "low" has no order, and is not proved free of races on argument 0: {{.*}} write `attributes {tk.independent}` after the stage}}
  tk.compute "low" %low[%i] : memref<4xf32, strided<[1]>> {
    %at = memref.load %I[%i] : memref<4xindex>
    %a = memref.load %A[%at] : memref<8xf32>
    tk.yield %a : f32
  }
  return
}

// Each thread carries a start of its own.
func.func @carried_apart(%S: memref<256xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  // expected-error @+1 {{the threadIdx.x loop cannot run in order}}
  tk.for %t in 32 threadIdx.x {
    %last = scf.for %round = %c0 to %c8 step %c1 iter_args(%start = %c8) -> index {
      %at = arith.addi %start, %t : index
      memref.store %v, %S[%at] : memref<256xf32>
      tk.barrier
      %back = arith.subi %c8, %t : index
      scf.yield %back : index
    }
  }
  return
}

// -----
// Each remainder of a value that may be negative doubles the cases, until isl gives up.
// CHECK-LABEL: func @too_hard
// CHECK:         tk.for %{{.+}} in %arg1 {
func.func @too_hard(%A: memref<?xf32>, %n: index, %s: index, %v: f32) {
  %c97 = arith.constant 97 : index
  %c89 = arith.constant 89 : index
  // expected-warning @+1 {{the parallel loop runs in order, because it is not proved free of races on argument 0}}
  tk.for %i in %n parallel {
    %x0 = arith.addi %i, %s : index
    %r0 = arith.remsi %x0, %c97 : index
    %x1 = arith.subi %r0, %n : index
    %r1 = arith.remsi %x1, %c89 : index
    %x2 = arith.subi %r1, %x0 : index
    %r2 = arith.remsi %x2, %c97 : index
    %x3 = arith.subi %r2, %x1 : index
    %r3 = arith.remsi %x3, %c89 : index
    %x4 = arith.subi %r3, %x2 : index
    %r4 = arith.remsi %x4, %c97 : index
    %x5 = arith.subi %r4, %x3 : index
    %r5 = arith.remsi %x5, %c89 : index
    %x6 = arith.subi %r5, %x4 : index
    memref.store %v, %A[%x6] : memref<?xf32>
  }
  return
}
