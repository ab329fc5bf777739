!V = tensor<?xf32>
!I = tensor<?xi64>
!T = tensor<?x?xf32>
#each = affine_map<(i) -> (i)>
#elementwise = {indexing_maps = [#each, #each], iterator_types = ["parallel"]}

// --- Assertions ----------------------------------------------------------------------------------

// y[i] = table[links[ids[i]]], or 0 for a negative id. The first assertion guards the second's load.
func.func @chained(%ids: !I, %links: tensor<4xi64>, %table: tensor<3xf32>) -> !V {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %ids, %c0 : !I
  %e = tensor.empty(%n) : !V
  %y = linalg.generic #elementwise ins(%ids : !I) outs(%e : !V) {
  ^bb0(%id: i64, %out: f32):
    %i = arith.index_cast %id : i64 to index
    %wanted = arith.cmpi sge, %i, %c0 : index
    %link = scf.if %wanted -> i64 {
      %known = arith.cmpi slt, %i, %c4 : index
      cf.assert %known, "no such id"
      %found = tensor.extract %links[%i] : tensor<4xi64>
      scf.yield %found : i64
    } else {
      %none = arith.constant 0 : i64
      scf.yield %none : i64
    }
    %j = arith.index_cast %link : i64 to index
    %linked = arith.cmpi ult, %j, %c3 : index
    cf.assert %linked, "broken link"
    %x = tensor.extract %table[%j] : tensor<3xf32>
    %kept = arith.select %wanted, %x, %zero : f32
    linalg.yield %kept : f32
  } -> !V
  return %y : !V
}

// Nothing reads the result of the op that asserts, and over no elements it asserts nothing.
func.func @unread(%x: !T, %limits: !V, %allowed: i1) -> !T {
  %zero = arith.constant 0.0 : f32
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} ins(%limits : !V) outs(%x : !T) {
  ^bb0(%limit: f32, %out: f32):
    cf.assert %allowed, "not allowed"
    %positive = arith.cmpf ogt, %limit, %zero : f32
    cf.assert %positive, "a limit is not positive"
    linalg.yield %limit : f32
  } -> !T
  return %x : !T
}

// Follows links to a 0. This loop has no stage, so it runs on the device.
func.func @walk(%links: tensor<4xindex>, %start: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r:2 = scf.while (%at = %start, %steps = %c0) : (index, index) -> (index, index) {
    %more = arith.cmpi ne, %at, %c0 : index
    scf.condition(%more) %at, %steps : index, index
  } do {
  ^bb0(%at: index, %steps: index):
    %inside = arith.cmpi ult, %at, %c4 : index
    cf.assert %inside, "walked off"
    %next = tensor.extract %links[%at] : tensor<4xindex>
    %count = arith.addi %steps, %c1 : index
    scf.yield %next, %count : index, index
  }
  return %r#1 : index
}

func.func @doubling(%x: !V, %steps: index) -> !V {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %most = arith.constant 10.0 : f32
  %y = scf.for %i = %c0 to %steps step %c1 iter_args(%v = %x) -> !V {
    %first = tensor.extract %v[%c0] : !V
    %small = arith.cmpf olt, %first, %most : f32
    cf.assert %small, "too large"
    %twice = arith.addf %v, %v : !V
    scf.yield %twice : !V
  }
  return %y : !V
}

func.func @by_hand(%Ids: memref<?xindex>, %Y: memref<4xf32>) {
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  %n = tk.dim %Ids[0] : memref<?xindex>
  tk.for %i in %n parallel {
    %id = memref.load %Ids[%i] : memref<?xindex>
    %inside = arith.cmpi ult, %id, %c4 : index
    cf.assert %inside, "no such bin"
    %old = memref.atomic_rmw addf %one, %Y[%id] : (f32, memref<4xf32>) -> f32
  }
  return
}

// --- Loops and branches --------------------------------------------------------------------------

func.func @growing(%x: !V, %steps: index) -> !V {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %steps step %c1 iter_args(%v = %x) -> !V {
    %longer = tensor.concat dim(0) %v, %x : (!V, !V) -> !V
    scf.yield %longer : !V
  }
  return %y : !V
}

// Doubles until the first element reaches 10, with branches.
func.func @jumps(%x: !V) -> !V {
  %c0 = arith.constant 0 : index
  %most = arith.constant 10.0 : f32
  cf.br ^test(%x : !V)
^test(%v: !V):
  %first = tensor.extract %v[%c0] : !V
  %small = arith.cmpf olt, %first, %most : f32
  cf.cond_br %small, ^body, ^done
^body:
  %twice = arith.addf %v, %v : !V
  cf.br ^test(%twice : !V)
^done:
  return %v : !V
}

// --- Extents -------------------------------------------------------------------------------------

// min(a, b), a / b rounded toward zero, (a - 10) / 4 + 3 likewise, and ceil(a * 1.5) in floats.
func.func @extents(%a: !V, %b: !V) -> (!V, !V, !V, !V) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %one = arith.constant 1.0 : f32
  %scale = arith.constant 1.5 : f64
  %m = tensor.dim %a, %c0 : !V
  %n = tensor.dim %b, %c0 : !V
  %less = arith.cmpi slt, %m, %n : index
  %least = arith.select %less, %m, %n : index
  %ratio = arith.divsi %m, %n : index
  %gap = arith.subi %m, %c10 : index
  %fours = arith.divsi %gap, %c4 : index
  %shifted = arith.addi %fours, %c3 : index
  %whole = arith.index_cast %m : index to i64
  %real = arith.sitofp %whole : i64 to f64
  %scaled = arith.mulf %real, %scale : f64
  %up = math.ceil %scaled : f64
  %back = arith.fptosi %up : f64 to i64
  %longer = arith.index_cast %back : i64 to index
  %p = tensor.splat %one[%least] : !V
  %q = tensor.splat %one[%ratio] : !V
  %r = tensor.splat %one[%shifted] : !V
  %s = tensor.splat %one[%longer] : !V
  return %p, %q, %r, %s : !V, !V, !V, !V
}

// x + positions[:len(x)]
func.func @positions(%x: !V, %table: tensor<6xf32>) -> !V {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %n = tensor.dim %x, %c0 : !V
  %m = arith.minsi %n, %c6 : index
  %part = tensor.extract_slice %table[0] [%m] [1] : tensor<6xf32> to !V
  %same = arith.cmpi eq, %n, %m : index
  cf.assert %same, "mismatched size for broadcast"
  %y = arith.addf %x, %part : !V
  return %y : !V
}

// The squares of the first few, where how many is data.
func.func @prefix(%x: tensor<8xf32>, %count: tensor<index>) -> (!V, !V) {
  %n = tensor.extract %count[] : tensor<index>
  %part = tensor.extract_slice %x[0] [%n] [1] : tensor<8xf32> to !V
  %squares = arith.mulf %part, %part : !V
  %both = tensor.concat dim(0) %squares, %squares : (!V, !V) -> !V
  return %squares, %both : !V, !V
}

// --- Element types -------------------------------------------------------------------------------

func.func @unsigned(%x: tensor<3xui8>) -> tensor<3xui8> {
  %divisors = arith.constant dense<[2, 200, 7]> : tensor<3xui8>
  %a = tensor.bitcast %x : tensor<3xui8> to tensor<3xi8>
  %b = builtin.unrealized_conversion_cast %divisors : tensor<3xui8> to tensor<3xi8>
  %q = arith.divui %a, %b : tensor<3xi8>
  %y = tensor.bitcast %q : tensor<3xi8> to tensor<3xui8>
  return %y : tensor<3xui8>
}

!Z = tensor<2xcomplex<f32>>
func.func @complex_constants(%x: !Z) -> !Z {
  %turns = arith.constant dense<[(0.0, 1.0), (2.0, -1.0)]> : !Z
  %shift = arith.constant dense<(1.0, 3.0)> : !Z
  %turned = linalg.mul ins(%x, %turns : !Z, !Z) outs(%x : !Z) -> !Z
  %y = linalg.add ins(%turned, %shift : !Z, !Z) outs(%x : !Z) -> !Z
  return %y : !Z
}

// Multiplies %z by its first element, twice.
func.func @complex_loop(%z: !Z) -> (complex<f32>, !Z) {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %n = tensor.dim %z, %c0 : !Z
  %one = complex.constant [1.0 : f32, 0.0 : f32] : complex<f32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%product = %one, %v = %z) -> (complex<f32>, !Z) {
    %first = tensor.extract %v[%c0] : !Z
    %next = complex.mul %product, %first : complex<f32>
    %all = tensor.splat %first : !Z
    %scaled = linalg.mul ins(%v, %all : !Z, !Z) outs(%v : !Z) -> !Z
    scf.yield %next, %scaled : complex<f32>, !Z
  }
  return %r#0, %r#1 : complex<f32>, !Z
}

// The greater of (a * b) % 7 and b.
func.func @indices(%a: index, %narrow: i8) -> i32 {
  %seven = index.constant 7
  %b = index.castu %narrow : i8 to index
  %product = index.mul %a, %b
  %rest = index.remu %product, %seven
  %greater = index.cmp sgt(%rest, %b)
  %most = arith.select %greater, %rest, %b : index
  %y = index.casts %most : index to i32
  return %y : i32
}

func.func @long_softmax(%x: tensor<?xf16>) -> tensor<?xf16> {
  %y = linalg.softmax dimension(0) ins(%x : tensor<?xf16>) outs(%x : tensor<?xf16>) -> tensor<?xf16>
  return %y : tensor<?xf16>
}

// --- tm_tensor and iree_linalg_ext ---------------------------------------------------------------

func.func @descending(%x: !V, %labels: !I) -> (!V, !I) {
  %y:2 = tm_tensor.sort dimension(0) outs(%x, %labels : !V, !I) {
  ^bb0(%p: f32, %q: f32, %i: i64, %j: i64):
    %first = arith.cmpf oge, %p, %q : f32
    tm_tensor.yield %first : i1
  } -> !V, !I
  return %y#0, %y#1 : !V, !I
}

func.func @exclusive(%x: !T, %start: !V) -> (!T, !V) {
  %y:2 = iree_linalg_ext.scan dimension(0) inclusive(false) ins(%x : !T) outs(%x, %start : !T, !V) {
  ^bb0(%sum: f32, %next: f32):
    %s = arith.subf %sum, %next : f32
    iree_linalg_ext.yield %s : f32
  } -> !T, !V
  return %y#0, %y#1 : !T, !V
}

// Of several updates to one row, the last stays.
func.func @repeated(%x: !T, %rows: tensor<?x1xi32>, %updates: !T) -> !T {
  %y = tm_tensor.scatter <{dimension_map = array<i64: 0>}> unique_indices(false) ins(%updates, %rows : !T, tensor<?x1xi32>) outs(%x : !T) {
  ^bb0(%new: f32, %old: f32):
    tm_tensor.yield %new : f32
  } -> !T
  return %y : !T
}

func.func @gather(%x: tensor<5x3xf32>, %rows: tensor<2x2xi32>) -> tensor<2x2x3xf32> {
  %e = tensor.empty() : tensor<2x2x3xf32>
  %y = iree_linalg_ext.gather dimension_map = [0] ins(%x, %rows : tensor<5x3xf32>, tensor<2x2xi32>) outs(%e : tensor<2x2x3xf32>) -> tensor<2x2x3xf32>
  return %y : tensor<2x2x3xf32>
}

// The same in both spellings, but that IREE's has a scale of its own and its values transposed.
!Q = tensor<2x3x4xf32>
!K = tensor<2x5x4xf32>
!M = tensor<2x3x5xi1>
func.func @attention(%q: !Q, %k: !K, %v: !K, %vt: tensor<2x4x5xf32>, %mask: !M) -> (!Q, !Q) {
  %scale = arith.constant 0.25 : f32
  %y = tm_tensor.attention ins(%q, %k, %v, %mask : !Q, !K, !K, !M) outs(%q : !Q) -> !Q
  %z = iree_linalg_ext.attention {indexing_maps = [affine_map<(b, m, d, j, n) -> (b, m, d)>, affine_map<(b, m, d, j, n) -> (b, j, d)>, affine_map<(b, m, d, j, n) -> (b, n, j)>, affine_map<(b, m, d, j, n) -> ()>, affine_map<(b, m, d, j, n) -> (b, m, n)>]} ins(%q, %k, %vt, %scale : !Q, !K, tensor<2x4x5xf32>, f32) outs(%q : !Q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !Q
  return %y, %z : !Q, !Q
}
