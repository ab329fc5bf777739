// RUN: tk-opt %s --tk-prove-bounds --split-input-file --verify-diagnostics -o %t
// RUN: FileCheck %s --implicit-check-not=cf.assert --implicit-check-not=tk.sites < %t
// A second run adds nothing.
// RUN: tk-opt %t --tk-prove-bounds --split-input-file | FileCheck %s --implicit-check-not=cf.assert --implicit-check-not=tk.sites

// CHECK-LABEL: func @unrelated_extents
// CHECK:         cf.assert {{.*}} "the load at prove_bounds.mlir:[[@LINE+4]] would read past the end of A (argument 0): extent 0 must be at least B.0" {tk.proof = "bounds"}
// CHECK-NEXT:    tk.compute
func.func @unrelated_extents(%A: memref<?xf32> {tk.name = "A"}, %B: memref<?xf32> {tk.name = "B"}) {
  tk.compute "B" %B[%i] : memref<?xf32> {
    %a = memref.load %A[%i] : memref<?xf32>
    %again = memref.load %A[%i] : memref<?xf32>
    tk.yield %a : f32
  }
  return
}

// CHECK-LABEL: func @shapes_settle_it
// CHECK-NEXT:    %c2 = arith.constant 2
// CHECK-NEXT:    tk.compute
func.func @shapes_settle_it(%A: memref<?xi8> {tk.shape = "K ceildiv 2"}, %B: memref<?xi8> {tk.shape = "K"}) {
  %c2 = arith.constant 2 : index
  tk.compute "B" %B[%k] : memref<?xi8> {
    %half = arith.divui %k, %c2 : index
    %a = memref.load %A[%half] : memref<?xi8>
    tk.yield %a : i8
  }
  return
}

// CHECK-LABEL: func @guards_and_clamps
// CHECK:         cf.assert {{.*}} "an index that is compared at prove_bounds.mlir:[[@LINE+8]] would overflow 64 bits"
func.func @guards_and_clamps(%A: memref<?xf32> {tk.shape = "N"}, %B: memref<?xf32> {tk.shape = "N"}, %s: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tk.dim %A[0] : memref<?xf32>
  %last = arith.subi %n, %c1 : index
  tk.compute "B" %B[%i] : memref<?xf32> {
    %j = arith.addi %i, %s : index
    %outside = arith.cmpi uge, %j, %n : index
    %v = scf.if %outside -> f32 {
      %low = arith.maxsi %j, %c0 : index
      %edge = arith.minsi %low, %last : index
      %a = memref.load %A[%edge] : memref<?xf32>
      scf.yield %a : f32
    } else {
      %a = memref.load %A[%j] : memref<?xf32>
      scf.yield %a : f32
    }
    tk.yield %v : f32
  }
  return
}

// CHECK-LABEL: func @asserted_by_the_author
// CHECK:         cf.assert {{.*}} "too long"
func.func @asserted_by_the_author(%A: memref<8xf32>, %n: index, %v: f32) {
  %c8 = arith.constant 8 : index
  %fits = arith.cmpi sle, %n, %c8 : index
  cf.assert %fits, "too long"
  tk.for %i in %n {
    memref.store %v, %A[%i] : memref<8xf32>
  }
  return
}

// The call checks the affine index of an access that surely runs, and the kernel tests the rest.
// CHECK-LABEL: func @data
// CHECK:         cf.assert {{.*}} would read past the end of argument 1: extent 0 must be at least 1"
// CHECK:         cf.assert {{.*}} would read past the end of argument 1: extent 1 must be at least D"
// CHECK:         %[[SITES:.+]] = tk.sites "the load at prove_bounds.mlir:[[@LINE+11]] went out of bounds of argument 1 in dimension 0",
// CHECK:         %[[OK:.+]] = tk.expect %{{.+}} else %[[SITES]][0]
// CHECK:         arith.select %[[OK]]
// CHECK:         tk.expect %{{.+}} else %[[SITES]][1]
// CHECK:         tk.expect %{{.+}} else %[[SITES]][2]
// CHECK:         scf.if
// CHECK-NEXT:      memref.load
func.func @data(%I: memref<?xindex> {tk.shape = "N"}, %T: memref<?x?xf32>, %Y: memref<?x?xf32> {tk.shape = "N,D"}) {
  %c9 = arith.constant 9 : index
  tk.compute "Y" %Y[%i, %d] : memref<?x?xf32> {
    %row = memref.load %I[%i] : memref<?xindex>
    %t = memref.load %T[%row, %d] : memref<?x?xf32>
    %rare = arith.cmpi eq, %row, %c9 : index
    scf.if %rare {
      %guarded = memref.load %T[%c9, %c9] : memref<?x?xf32>
    }
    tk.for %k in %row {
      %looped = memref.load %T[%k, %c9] : memref<?x?xf32>
    }
    tk.yield %t : f32
  }
  return
}

// The store may run when n <= 4 too, and is in bounds then: no error.
// CHECK-LABEL: func @guard_with_data
// CHECK:         cf.assert {{.*}} would write past the end of argument 0: extent 0 must be at least n"
func.func @guard_with_data(%A: memref<4xi1>, %n: index {tk.name = "n"}) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %flag = memref.load %A[%c0] : memref<4xi1>
  tk.for %i in %n {
    %inside = arith.cmpi slt, %i, %c4 : index
    %skip = arith.andi %flag, %inside : i1
    scf.if %skip {
    } else {
      memref.store %flag, %A[%i] : memref<4xi1>
    }
  }
  return
}

// CHECK-LABEL: func @products
// CHECK:         cf.assert {{.*}} would write past the end of argument 2: extent 0 must be at least (N * M)"
func.func @products(%A: memref<?x?xf32> {tk.shape = "M,N"}, %B: memref<?xf32> {tk.shape = "N*M"}, %C: memref<?xf32>) {
  %flat = memref.collapse_shape %A [[0, 1]] : memref<?x?xf32> into memref<?xf32>
  %count = tk.dim %flat[0] : memref<?xf32>
  tk.for %i in %count {
    %a = memref.load %flat[%i] : memref<?xf32>
    memref.store %a, %B[%i] : memref<?xf32>
    memref.store %a, %C[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @temporary_and_atomic
// CHECK:         cf.assert {{.*}} "the atomic at prove_bounds.mlir:[[@LINE+5]] would write before the start of the temporary from prove_bounds.mlir:[[@LINE+4]] in dimension 0, as it does when at < 0"
// CHECK:         cf.assert {{.*}} would write past the end of the temporary from {{.*}}: extent 0 must be at least at + 1"
func.func @temporary_and_atomic(%n: index {tk.name = "n"}, %at: i32 {tk.name = "at"}) {
  %i = arith.index_cast %at : i32 to index
  %T = tk.alloc(%n) : memref<?xi32>
  %old = memref.atomic_rmw addi %at, %T[%i] : (i32, memref<?xi32>) -> i32
  return
}

// A narrow index wraps, and a hash is not affine.
// CHECK-LABEL: func @wrapping
// CHECK:         tk.sites "the store at prove_bounds.mlir:[[@LINE+10]] went out of bounds of argument 0 in dimension 0"{{$}}
func.func @wrapping(%A: memref<256xf32>, %n: index, %v: f32) {
  %golden = arith.constant -7046029254386353131 : index
  %c56 = arith.constant 56 : index
  tk.for %i in %n {
    %byte = arith.index_cast %i : index to i8
    %j = arith.index_castui %byte : i8 to index
    memref.store %v, %A[%j] : memref<256xf32>
    %mixed = arith.muli %i, %golden : index
    %k = arith.shrui %mixed, %c56 : index
    memref.store %v, %A[%k] : memref<256xf32>
  }
  return
}

// CHECK-LABEL: func @overflowing_i32
// CHECK:         cf.assert {{.*}} would write before the start of argument 0 in dimension 0, as it does when N > 2147483648"
func.func @overflowing_i32(%A: memref<?xf32> {tk.shape = "N"}, %v: f32) {
  %n = tk.dim %A[0] : memref<?xf32>
  tk.for %i in %n {
    %narrow = arith.index_cast %i : index to i32
    %j = arith.index_cast %narrow : i32 to index
    memref.store %v, %A[%j] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @lanes
// CHECK:         cf.assert {{.*}} would write past the end of argument 1: extent 0 must be at least 4 * ((N + 3) / 4)"
func.func @lanes(%A: memref<?xf32> {tk.shape = "N"}, %B: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %zeros = arith.constant dense<0.0> : vector<4xf32>
  %n = tk.dim %A[0] : memref<?xf32>
  scf.for %i = %c0 to %n step %c4 {
    %left = arith.subi %n, %i : index
    %live = vector.create_mask %left : vector<4xi1>
    %a = vector.maskedload %A[%i], %live, %zeros : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.store %a, %B[%i] : memref<?xf32>, vector<4xf32>
  }
  return
}

// CHECK-LABEL: func @views
// CHECK:         cf.assert {{.*}} "the view at prove_bounds.mlir:[[@LINE+6]] would reach past the end of argument 0: extent 0 must be at least 2 * M + 2"
// CHECK:         cf.assert {{.*}} would reach past the end of argument 1: extent 0 must be at least 8"
// CHECK:         cf.assert {{.*}} would reach past the end of argument 2: extent 0 must be at least 4 * M"
// CHECK:         cf.assert {{.*}} would reach past the end of argument 3, as it does when M > 3"
func.func @views(%A: memref<?xf32>, %B: memref<?xf32>, %C: memref<?xf32>, %D: memref<?x4xf32> {tk.shape = "4,_"}, %E: memref<?xf32> {tk.shape = "M"}) {
  %m = tk.dim %E[0] : memref<?xf32>
  %a = memref.subview %A[3] [%m] [2] : memref<?xf32> to memref<?xf32, strided<[2], offset: 3>>
  %b = memref.cast %B : memref<?xf32> to memref<8xf32>
  %c = memref.expand_shape %C [[0, 1]] output_shape [%m, 4] : memref<?xf32> into memref<?x4xf32>
  %d = memref.reinterpret_cast %D to offset: [1], sizes: [%m, 5], strides: [5, 1] : memref<?x4xf32> to memref<?x5xf32, strided<[5, 1], offset: 1>>
  return
}

// CHECK-LABEL: func @two_outputs
// CHECK:         cf.assert {{.*}} "stage \22both\22 at prove_bounds.mlir:[[@LINE+2]] needs outputs of one shape: extent 0 of argument 1 must equal that of argument 0"
func.func @two_outputs(%A: memref<?xf32>, %B: memref<?xf32>, %v: f32) {
  tk.compute "both" %A[%i], %B[%i] : memref<?xf32>, memref<?xf32> {
    tk.yield %v, %v : f32, f32
  }
  return
}

// CHECK-LABEL: func @scheduled_already
func.func @scheduled_already(%A: memref<4xf32>, %n: index, %v: f32) attributes {tk.signature = {}} {
  memref.store %v, %A[%n] : memref<4xf32>
  return
}

// -----

func.func @one_too_far(%A: memref<?xf32> {tk.name = "A", tk.shape = "N"}, %B: memref<?xf32> {tk.shape = "N"}) {
  %c1 = arith.constant 1 : index
  tk.compute "B" %B[%i] : memref<?xf32> {
    %j = arith.addi %i, %c1 : index
    // expected-error @+1 {{the load would read past the end of A (argument 0) in dimension 0, in every call that runs it}}
    %a = memref.load %A[%j] : memref<?xf32>
    tk.yield %a : f32
  }
  return
}

func.func @before_a_view(%A: memref<8x8xf32>, %v: f32) {
  %minus = arith.constant -1 : index
  %row = memref.subview %A[1, 0] [1, 8] [1, 1] : memref<8x8xf32> to memref<8xf32, strided<[1], offset: 8>>
  // expected-error-re @+1 {{the store would write before the start of the view from {{.*}} of argument 0 in dimension 0}}
  memref.store %v, %row[%minus] : memref<8xf32, strided<[1], offset: 8>>
  return
}

func.func @gathered_lanes(%A: memref<9xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %three = arith.constant dense<3> : vector<4xindex>
  %all = vector.constant_mask [4] : vector<4xi1>
  %rest = vector.broadcast %v : f32 to vector<4xf32>
  %lanes = vector.step : vector<4xindex>
  %at = arith.muli %lanes, %three : vector<4xindex>
  // expected-error @+1 {{the load would read past the end of argument 0 in dimension 0}}
  %a = vector.gather %A[%c0] [%at], %all, %rest : memref<9xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  return
}

func.func @unequal_outputs(%A: memref<?xf32> {tk.shape = "N"}, %B: memref<?xf32> {tk.shape = "N+1"}, %v: f32) {
  // expected-error @+1 {{stage "both" needs outputs of one shape: extent 0 of argument 1 must equal that of argument 0}}
  tk.compute "both" %A[%i], %B[%i] : memref<?xf32>, memref<?xf32> {
    tk.yield %v, %v : f32, f32
  }
  return
}

func.func @huge_divisor(%A: memref<?xf32>, %n: index, %v: f32) {
  %c30 = arith.constant 30 : index
  tk.for %i in %n {
    %j = arith.shrsi %n, %c30 : index
    %k = arith.shrsi %j, %c30 : index
    %l = arith.addi %k, %i : index
    %m = arith.subi %l, %j : index
    // expected-error @+1 {{checking this for bounds at the call needs a divisor above the limit of 2^39}}
    memref.store %v, %A[%m] : memref<?xf32>
  }
  return
}

// Each remainder of a value that may be negative doubles the cases.
func.func @bound_too_hard(%n: index, %s: index) {
  %c97 = arith.constant 97 : index
  %c89 = arith.constant 89 : index
  tk.for %i in %n {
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
    // expected-error @+1 {{checking this for bounds takes more than isl's limit of 2000000 operations}}
    tk.for %j in %x6 {
    }
  }
  return
}

// -----
// An index that is too much for isl is tested by the kernel, and the next is proved as usual.
// CHECK-LABEL: func @index_too_hard
// CHECK:         cf.assert {{.*}} past the end of argument 1: extent 0 must be at least arg2"
// CHECK:         tk.sites
// CHECK:         %[[OK:.+]] = tk.expect
// CHECK-NEXT:    scf.if %[[OK]]
// CHECK-NEXT:      memref.store %arg4, %arg0
func.func @index_too_hard(%A: memref<?xf32>, %B: memref<?xf32>, %n: index, %s: index, %v: f32) {
  %c97 = arith.constant 97 : index
  %c89 = arith.constant 89 : index
  tk.for %i in %n {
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
    memref.store %v, %B[%i] : memref<?xf32>
  }
  return
}

// -----
// A product is checked where its factor is greatest, which here the guard decides.
// CHECK-LABEL: func @flat_in_tiles
// CHECK: cf.assert {{.*}} would overflow in its index into argument 0 in dimension 0, as it does when
// CHECK: cf.assert {{.*}} before the start {{.*}} when ((arg1 - 1) * arg2) < 0"
// CHECK: cf.assert {{.*}} must be at least arg2 + ((arg1 - 1) * arg2)"
// CHECK: cf.assert {{.*}} must be at least arg2"
func.func @flat_in_tiles(%A: memref<?xf32>, %M: index, %N: index, %v: f32) {
  %c8 = arith.constant 8 : index
  %tiles = arith.ceildivsi %M, %c8 : index
  tk.for %tile in %tiles {
    tk.for %row in 8 {
      %first = arith.muli %tile, %c8 : index
      %i = arith.addi %first, %row : index
      %inside = arith.cmpi slt, %i, %M : index
      scf.if %inside {
        tk.for %j in %N {
          %start = arith.muli %i, %N : index
          %at = arith.addi %start, %j : index
          memref.store %v, %A[%at] : memref<?xf32>
        }
      }
    }
  }
  return
}

// Neither a quotient and its remainder nor a loop over a grid needs a test in the kernel.
// CHECK-LABEL: func @unravelled
// CHECK: cf.assert {{.*}} "the loop at prove_bounds.mlir:[[@LINE+9]] needs a positive step"
// CHECK: cf.assert {{.*}} would divide by zero in its index into argument 1 in dimension 0, as it does when N == 0
// CHECK: cf.assert {{.*}} would write before the start of argument 1
// CHECK: cf.assert {{.*}} would write past the end of argument 1: extent 0 must be at least ((L - 1) / N) + 1"
// CHECK: cf.assert {{.*}} would write past the end of argument 1: extent 0 must be at least 1"
func.func @unravelled(%A: memref<?xf32> {tk.shape = "L"}, %B: memref<?x?xf32> {tk.shape = "M,N"}, %step: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %count = tk.dim %A[0] : memref<?xf32>
  %n = tk.dim %B[1] : memref<?x?xf32>
  scf.for %i = %c0 to %count step %step {
    memref.store %v, %A[%i] : memref<?xf32>
  }
  tk.for %i in %count {
    %row = arith.divui %i, %n : index
    %column = arith.remui %i, %n : index
    memref.store %v, %B[%row, %column] : memref<?x?xf32>
  }
  return
}

// The author's own test, or clamp, is understood.
// CHECK-LABEL: func @tested_by_the_author
func.func @tested_by_the_author(%I: memref<i32>, %A: memref<?xf32>, %B: memref<9xf32>, %v: f32) {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %n = tk.dim %A[0] : memref<?xf32>
  %loaded = memref.load %I[] : memref<i32>
  %at = arith.index_cast %loaded : i32 to index
  %fits = arith.cmpi ult, %at, %n : index
  scf.if %fits {
    memref.store %v, %A[%at] : memref<?xf32>
  }
  %low = arith.maxsi %loaded, %c0 : i32
  %clamped = arith.minsi %low, %c8 : i32
  %edge = arith.index_cast %clamped : i32 to index
  memref.store %v, %B[%edge] : memref<9xf32>
  return
}

// This one passes the greatest index, whose successor wraps.
// CHECK-LABEL: func @test_that_overflows
// CHECK: tk.sites
func.func @test_that_overflows(%I: memref<index>, %A: memref<?xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tk.dim %A[0] : memref<?xf32>
  %at = memref.load %I[] : memref<index>
  %next = arith.addi %at, %c1 : index
  %low = arith.cmpi sge, %at, %c0 : index
  %high = arith.cmpi sle, %next, %n : index
  %fits = arith.andi %low, %high : i1
  scf.if %fits {
    memref.store %v, %A[%at] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @opted_out
func.func @opted_out(%I: memref<4xindex>, %A: memref<?xf32>, %B: memref<4xf32>, %v: f32) {
  tk.compute "B" %B[%i] : memref<4xf32> {
    %at = memref.load %I[%i] : memref<4xindex>
    %a = memref.load %A[%at] : memref<?xf32>
    tk.yield %a : f32
  } attributes {tk.unchecked}
  tk.for %i in 4 {
    %at = memref.load %I[%i] : memref<4xindex>
    memref.store %v, %A[%at] {tk.unchecked} : memref<?xf32>
  }
  return
}

// For the least n, n - 2 is the greatest.
// CHECK-LABEL: func @wrapping_extent
// CHECK: cf.assert {{.*}} "a bound of the loop at prove_bounds.mlir:[[@LINE+4]] would overflow 64 bits"
func.func @wrapping_extent(%n: index) {
  %c2 = arith.constant 2 : index
  %inner = arith.subi %n, %c2 : index
  tk.for %i in %inner {
  }
  return
}

// -----
// What needs no solver: each choice lies between %c and %last, and the view is a reshape.
// CHECK-LABEL: func @by_structure
func.func @by_structure(%X: memref<?x?xf32> {tk.shape = "R,C"}, %Y: memref<?x?xf32> {tk.shape = "2*R,C"}) {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %R = tk.dim %X[0] : memref<?x?xf32>
  %C = tk.dim %X[1] : memref<?x?xf32>
  %last = arith.subi %C, %one : index
  %pair = arith.muli %C, %two : index
  %V = memref.reinterpret_cast %Y to offset: [0], sizes: [2, %R, %C], strides: [%C, %pair, 1] : memref<?x?xf32> to memref<2x?x?xf32, strided<[?, ?, 1]>>
  tk.compute "V" %V[%h, %r, %c] : memref<2x?x?xf32, strided<[?, ?, 1]>> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %is_nan = arith.cmpf uno, %x, %x : f32
    %first = arith.select %is_nan, %last, %c : index
    %y = memref.load %X[%r, %first] : memref<?x?xf32>
    %is_less = arith.cmpf olt, %x, %y : f32
    %second = arith.select %is_less, %first, %c : index
    %z = memref.load %X[%r, %second] : memref<?x?xf32>
    tk.yield %z : f32
  }
  return
}
