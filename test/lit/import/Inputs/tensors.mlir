// linalg on tensors, some of it in the styles of torch-mlir and StableHLO. tensors.py has the answers.
!V = tensor<?xf32>
!M = tensor<?x?xf32>
#v = affine_map<(i) -> (i)>
#m = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#kept = affine_map<(i, j) -> (i, 0)>

// torch.nn.Linear and ReLU: a transpose, a check of extents, and weights in a resource.
func.func @linear(%x: tensor<?x3xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense_resource<weight> : tensor<2x3xf32>
  %bias = arith.constant dense<[0.5, -20.0]> : tensor<2xf32>
  %n = tensor.dim %x, %c0 : tensor<?x3xf32>
  %e = tensor.empty() : tensor<3x2xf32>
  %t = linalg.transpose ins(%w : tensor<2x3xf32>) outs(%e : tensor<3x2xf32>) permutation = [1, 0]
  %o = tensor.empty(%n) : tensor<?x2xf32>
  %f = linalg.fill ins(%zero : f32) outs(%o : tensor<?x2xf32>) -> tensor<?x2xf32>
  %p = linalg.matmul ins(%x, %t : tensor<?x3xf32>, tensor<3x2xf32>) outs(%f : tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = linalg.generic {indexing_maps = [#m, #column, #m], iterator_types = ["parallel", "parallel"]}
      ins(%p, %bias : tensor<?x2xf32>, tensor<2xf32>) outs(%o : tensor<?x2xf32>) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %s = arith.addf %a, %b : f32
    %positive = arith.cmpf ugt, %s, %zero : f32
    %r = arith.select %positive, %s, %zero : f32
    linalg.yield %r : f32
  } -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// The operand that a matmul adds to must come through unchanged.
func.func @gemm(%a: !M, %b: !M, %c: !M) -> (!M, !M, !M) {
  %p = linalg.matmul ins(%a, %b : !M, !M) outs(%c : !M) -> !M
  return %p, %c, %p : !M, !M, !M
}

// torch.max with keepdim, whose step is not associative once a NaN has come.
func.func @torch_max(%x: !M) -> (tensor<?x1xf32>, tensor<?x1xi64>) {
  %c0 = arith.constant 0 : index
  %none = arith.constant 0 : i64
  %least = arith.constant 0xFF800000 : f32
  %n = tensor.dim %x, %c0 : !M
  %ev = tensor.empty(%n) : tensor<?x1xf32>
  %ei = tensor.empty(%n) : tensor<?x1xi64>
  %fv = linalg.fill ins(%least : f32) outs(%ev : tensor<?x1xf32>) -> tensor<?x1xf32>
  %fi = linalg.fill ins(%none : i64) outs(%ei : tensor<?x1xi64>) -> tensor<?x1xi64>
  %r:2 = linalg.generic {indexing_maps = [#m, #kept, #kept], iterator_types = ["parallel", "reduction"]}
      ins(%x : !M) outs(%fv, %fi : tensor<?x1xf32>, tensor<?x1xi64>) {
  ^bb0(%in: f32, %v: f32, %i: i64):
    %j = linalg.index 1 : index
    %k = arith.index_cast %j : index to i64
    %most = arith.maximumf %in, %v : f32
    %greater = arith.cmpf ogt, %in, %v : f32
    %at = arith.select %greater, %k, %i : i64
    linalg.yield %most, %at : f32, i64
  } -> (tensor<?x1xf32>, tensor<?x1xi64>)
  return %r#0, %r#1 : tensor<?x1xf32>, tensor<?x1xi64>
}

// jnp.argmax: a private function, an iota, and a reduce of two operands.
func.func @jax_argmax(%x: tensor<5x70xf32>) -> tensor<5xi32> {
  %r = call @argmax(%x) : (tensor<5x70xf32>) -> tensor<5xi32>
  return %r : tensor<5xi32>
}
func.func private @argmax(%x: tensor<5x70xf32>) -> tensor<5xi32> {
  %least = arith.constant dense<0xFF800000> : tensor<5xf32>
  %none = arith.constant dense<0> : tensor<5xi32>
  %e = tensor.empty() : tensor<5x70xi32>
  %iota = linalg.generic {indexing_maps = [#m], iterator_types = ["parallel", "parallel"]} outs(%e : tensor<5x70xi32>) {
  ^bb0(%out: i32):
    %j = linalg.index 1 : index
    %k = arith.index_cast %j : index to i32
    linalg.yield %k : i32
  } -> tensor<5x70xi32>
  %r:2 = linalg.reduce ins(%x, %iota : tensor<5x70xf32>, tensor<5x70xi32>) outs(%least, %none : tensor<5xf32>, tensor<5xi32>)
      dimensions = [1] (%in: f32, %j: i32, %v: f32, %i: i32) {
    %greater = arith.cmpf ogt, %v, %in : f32
    %nan = arith.cmpf une, %v, %v : f32
    %keeps = arith.ori %greater, %nan : i1
    %equal = arith.cmpf oeq, %v, %in : f32
    %earlier = arith.cmpi slt, %i, %j : i32
    %tie = arith.andi %equal, %earlier : i1
    %stays = arith.ori %keeps, %tie : i1
    %most = arith.select %keeps, %v, %in : f32
    %at = arith.select %stays, %i, %j : i32
    linalg.yield %most, %at : f32, i32
  }
  return %r#1 : tensor<5xi32>
}

// Three kinds of reduction at once, none from its identity.
func.func @statistics(%x: !M, %start: !V) -> (!V, !V, !V) {
  %r:3 = linalg.generic {indexing_maps = [#m, #row, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !M) outs(%start, %start, %start : !V, !V, !V) {
  ^bb0(%in: f32, %squares: f32, %debt: f32, %most: f32):
    %a = math.fma %in, %in, %squares : f32
    %b = arith.subf %debt, %in : f32
    %c = arith.maxnumf %most, %in : f32
    linalg.yield %a, %b, %c : f32, f32, f32
  } -> (!V, !V, !V)
  return %r#0, %r#1, %r#2 : !V, !V, !V
}

// Horner's rule is no reduction that may be reordered. The result is a scalar.
func.func @horner(%x: tensor<?xi32>) -> i32 {
  %three = arith.constant 3 : i32
  %start = arith.constant dense<1> : tensor<i32>
  %r = linalg.reduce ins(%x : tensor<?xi32>) outs(%start : tensor<i32>) dimensions = [0] (%in: i32, %old: i32) {
    %a = arith.muli %old, %three : i32
    %b = arith.addi %a, %in : i32
    linalg.yield %b : i32
  }
  %s = tensor.extract %r[] : tensor<i32>
  return %s : i32
}

func.func @softmax(%x: tensor<?x?x3xf32>) -> tensor<?x?x3xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x?x3xf32>) outs(%x : tensor<?x?x3xf32>) -> tensor<?x?x3xf32>
  return %y : tensor<?x?x3xf32>
}

// Stride 2 and padding, so the result's extents are quotients. Then a pool.
func.func @conv_pool(%x: tensor<1x2x?x?xf32>, %k: tensor<3x2x3x3xf32>) -> tensor<1x3x?x?xf32> {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %least = arith.constant 0xFF800000 : f32
  %p = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%a: index, %b: index, %c: index, %d: index):
    tensor.yield %zero : f32
  } : tensor<1x2x?x?xf32> to tensor<1x2x?x?xf32>
  %ph = tensor.dim %p, %c2 : tensor<1x2x?x?xf32>
  %pw = tensor.dim %p, %c3 : tensor<1x2x?x?xf32>
  %h = affine.apply affine_map<(n) -> ((n - 3) floordiv 2 + 1)>(%ph)
  %w = affine.apply affine_map<(n) -> ((n - 3) floordiv 2 + 1)>(%pw)
  %e = tensor.empty(%h, %w) : tensor<1x3x?x?xf32>
  %f = linalg.fill ins(%zero : f32) outs(%e : tensor<1x3x?x?xf32>) -> tensor<1x3x?x?xf32>
  %y = linalg.conv_2d_nchw_fchw {strides = dense<2> : vector<2xi64>} ins(%p, %k : tensor<1x2x?x?xf32>, tensor<3x2x3x3xf32>)
      outs(%f : tensor<1x3x?x?xf32>) -> tensor<1x3x?x?xf32>
  %qh = arith.divui %h, %c2 : index
  %qw = arith.divui %w, %c2 : index
  %window = tensor.empty() : tensor<2x2xf32>
  %qe = tensor.empty(%qh, %qw) : tensor<1x3x?x?xf32>
  %qf = linalg.fill ins(%least : f32) outs(%qe : tensor<1x3x?x?xf32>) -> tensor<1x3x?x?xf32>
  %q = linalg.pooling_nchw_max {strides = dense<2> : vector<2xi64>} ins(%y, %window : tensor<1x3x?x?xf32>, tensor<2x2xf32>)
      outs(%qf : tensor<1x3x?x?xf32>) -> tensor<1x3x?x?xf32>
  return %q : tensor<1x3x?x?xf32>
}

func.func @rearrange(%x: tensor<?x6xf32>, %y: tensor<?x2xf32>) -> (!V, tensor<?x2x2xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x6xf32>
  %odd = tensor.extract_slice %x[0, 1] [%n, 3] [1, 2] : tensor<?x6xf32> to tensor<?x3xf32>
  %all = tensor.concat dim(1) %odd, %y : (tensor<?x3xf32>, tensor<?x2xf32>) -> tensor<?x5xf32>
  %flat = tensor.collapse_shape %all [[0, 1]] : tensor<?x5xf32> into !V
  %middle = tensor.extract_slice %x[0, 1] [%n, 4] [1, 1] : tensor<?x6xf32> to tensor<?x4xf32>
  %twice = arith.addf %middle, %middle : tensor<?x4xf32>
  %split = tensor.expand_shape %twice [[0], [1, 2]] output_shape [%n, 2, 2] : tensor<?x4xf32> into tensor<?x2x2xf32>
  return %flat, %split : !V, tensor<?x2x2xf32>
}

// An update leaves its operand as it was, and a scalar gives an extent.
func.func @update(%x: !V, %patch: !V, %at: index, %count: index, %value: f32) -> (!V, !V) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %patch, %c0 : !V
  %y = tensor.insert_slice %patch into %x[%at] [%n] [1] : !V into !V
  %z = tensor.insert %value into %y[%c0] : !V
  %same = tensor.splat %value[%count] : !V
  return %z, %same : !V, !V
}

func.func @lookup(%ids: tensor<?xi32>) -> (tensor<?xf16>, tensor<?xi1>) {
  %c0 = arith.constant 0 : index
  %table = arith.constant dense<[1.5, -2.0, 0.25]> : tensor<3xf16>
  %flags = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %n = tensor.dim %ids, %c0 : tensor<?xi32>
  %e = tensor.empty(%n) : tensor<?xf16>
  %g = tensor.empty(%n) : tensor<?xi1>
  %r:2 = linalg.generic {indexing_maps = [#v, #v, #v], iterator_types = ["parallel"]}
      ins(%ids : tensor<?xi32>) outs(%e, %g : tensor<?xf16>, tensor<?xi1>) {
  ^bb0(%id: i32, %a: f16, %b: i1):
    %i = arith.index_cast %id : i32 to index
    %value = tensor.extract %table[%i] : tensor<3xf16>
    %flag = tensor.extract %flags[%i] : tensor<3xi1>
    linalg.yield %value, %flag : f16, i1
  } -> (tensor<?xf16>, tensor<?xi1>)
  return %r#0, %r#1 : tensor<?xf16>, tensor<?xi1>
}

// Each step makes a new tensor from the last.
func.func @power(%a: tensor<4x4xf32>, %x: tensor<4xf32>, %steps: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %r = scf.for %s = %c0 to %steps step %c1 iter_args(%v = %x) -> tensor<4xf32> {
    %next = linalg.matvec ins(%a, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

func.func @choose(%x: !V, %negates: i1) -> !V {
  %r = scf.if %negates -> !V {
    %y = linalg.map { arith.negf } ins(%x : !V) outs(%x : !V)
    scf.yield %y : !V
  } else {
    scf.yield %x : !V
  }
  return %r : !V
}

func.func @tiled(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %r = scf.forall (%i) = (0) to (8) step (2) shared_outs(%y = %x) -> tensor<8x4xf32> {
    %part = tensor.extract_slice %y[%i, 0] [2, 4] [1, 1] : tensor<8x4xf32> to tensor<2x4xf32>
    %squares = linalg.square ins(%part : tensor<2x4xf32>) outs(%part : tensor<2x4xf32>) -> tensor<2x4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %squares into %y[%i, 0] [2, 4] [1, 1] : tensor<2x4xf32> into tensor<8x4xf32>
    }
  }
  return %r : tensor<8x4xf32>
}

func.func @packing(%x: tensor<5x6xf32>) -> (tensor<2x2x4x3xf32>, tensor<5x6xf32>) {
  %pad = arith.constant -1.0 : f32
  %e = tensor.empty() : tensor<2x2x4x3xf32>
  %p = linalg.pack %x padding_value(%pad : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 3]
      into %e : tensor<5x6xf32> -> tensor<2x2x4x3xf32>
  %q = arith.negf %p : tensor<2x2x4x3xf32>
  %u = linalg.unpack %q outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 3]
      into %x : tensor<2x2x4x3xf32> -> tensor<5x6xf32>
  return %p, %u : tensor<2x2x4x3xf32>, tensor<5x6xf32>
}

{-#
  dialect_resources: {
    builtin: { weight: "0x040000000000803F0000004000004040000080400000A0400000C040" }
  }
#-}

// Both values start from one tensor.empty, and only a branch updates the first.
func.func @insert_in_branch(%a: tensor<4xi32>, %s: tensor<2xi32>, %c: i1) -> tensor<4xi32> {
  %e = tensor.empty() : tensor<4xi32>
  %t = linalg.add ins(%a, %a : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %u = linalg.mul ins(%a, %a : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %r = scf.if %c -> tensor<4xi32> {
    %y = tensor.insert_slice %s into %t[0] [2] [1] : tensor<2xi32> into tensor<4xi32>
    scf.yield %y : tensor<4xi32>
  } else {
    scf.yield %u : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}

func.func @unwritten(%x: tensor<2xf32>, %c: i1) -> (tensor<5xf32>, tensor<5xf32>, tensor<2xf32>, tensor<2xf32>) {
  %e = tensor.empty() : tensor<5xf32>
  %low = tensor.insert_slice %x into %e[0] [2] [1] : tensor<2xf32> into tensor<5xf32>
  %gap = tensor.insert_slice %x into %low[3] [2] [1] : tensor<2xf32> into tensor<5xf32>
  %short = tensor.empty() : tensor<2xf32>
  %sum = linalg.add ins(%x, %short : tensor<2xf32>, tensor<2xf32>) outs(%short : tensor<2xf32>) -> tensor<2xf32>
  %chosen = arith.select %c, %x, %short : tensor<2xf32>
  return %e, %gap, %sum, %chosen : tensor<5xf32>, tensor<5xf32>, tensor<2xf32>, tensor<2xf32>
}

func.func @fold_prefix(%x: tensor<9xf32>) -> tensor<2x3xf32> {
  %prefix = tensor.extract_slice %x[0] [6] [1] : tensor<9xf32> to tensor<6xf32>
  %y = tensor.expand_shape %prefix [[0, 1]] output_shape [2, 3] : tensor<6xf32> into tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

func.func @idle_transpose(%x: tensor<3x2xf32>, %steps: index, %rows: index) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.cast %x : tensor<3x2xf32> to tensor<?x2xf32>
  %y = scf.for %i = %c0 to %steps step %c1 iter_args(%p = %a) -> tensor<?x2xf32> {
    %q = scf.for %j = %c0 to %steps step %c1 iter_args(%s = %p) -> tensor<?x2xf32> {
      scf.yield %a : tensor<?x2xf32>
    }
    %e = tensor.empty(%rows) : tensor<?x2xf32>
    %t = linalg.transpose ins(%q : tensor<?x2xf32>) outs(%e : tensor<?x2xf32>) permutation = [0, 1]
    scf.yield %t : tensor<?x2xf32>
  }
  return %y : tensor<?x2xf32>
}

// Only the cast tells that the parts have no elements.
func.func @no_columns(%x: tensor<?x?xf32>) -> (tensor<?x?xf32>, tensor<?x0xf32>) {
  %y = tensor.concat dim(0) %x, %x : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %z = tensor.cast %x : tensor<?x?xf32> to tensor<?x0xf32>
  return %y, %z : tensor<?x?xf32>, tensor<?x0xf32>
}

// Each slice drops its last extent of 1, and keeps the first.
func.func @drop_last(%x: tensor<2x3x2xf32>) -> (tensor<1x?xf32>, tensor<2x3x2xf32>) {
  %c3 = arith.constant 3 : index
  %row = tensor.extract_slice %x[1, 0, 1] [1, %c3, 1] [1, 1, 1] : tensor<2x3x2xf32> to tensor<1x?xf32>
  %y = tensor.insert_slice %row into %x[0, 0, 0] [1, %c3, 1] [1, 1, 6] : tensor<1x?xf32> into tensor<2x3x2xf32>
  return %row, %y : tensor<1x?xf32>, tensor<2x3x2xf32>
}

func.func @inner_choice(%x: tensor<?xf32>, %y: tensor<?xf32>, %flags: tensor<2xi1>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %outer = tensor.extract %flags[%c0] : tensor<2xi1>
  %r = scf.if %outer -> tensor<?xf32> {
    %inner = tensor.extract %flags[%c1] : tensor<2xi1>
    %s = scf.if %inner -> tensor<?xf32> {
      scf.yield %x : tensor<?xf32>
    } else {
      %negated = arith.negf %y : tensor<?xf32>
      scf.yield %negated : tensor<?xf32>
    }
    %t = arith.addf %s, %s : tensor<?xf32>
    scf.yield %t : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
