// An assertion on an extent by way of a float, as in a dynamic std().
func.func @assert_float_extent(%X: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f64
  %n = tensor.dim %X, %c0 : tensor<?xf32>
  %i = arith.index_cast %n : index to i64
  %f = arith.sitofp %i : i64 to f64
  %g = arith.addf %f, %one : f64
  %ok = arith.cmpf uge, %g, %one : f64
  cf.assert %ok, "too few elements"
  return %X : tensor<?xf32>
}

// A loop written with branches.
func.func @branches(%start: i32) -> i32 {
  %five = arith.constant 5 : i32
  cf.br ^again(%start : i32)
^again(%v: i32):
  %w = arith.addi %v, %v : i32
  %go = arith.cmpi slt, %w, %five : i32
  cf.cond_br %go, ^again(%w : i32), ^done
^done:
  return %w : i32
}

// torch-mlir's cache.index_copy(1, position, key).
#cache_update = affine_map<(d0) -> (d0)>
#cache_update1 = affine_map<(d0, d1, d2) -> (d0, d1)>
#cache_update2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#cache_update3 = affine_map<(d0, d1, d2) -> (d1)>
#cache_update4 = affine_map<(d0, d1, d2) -> (d2)>
func.func @cache_update(%arg0: tensor<2x8x4xf32>, %arg1: tensor<1xi64>, %arg2: tensor<2x1x4xf32>) -> tensor<2x8x4xf32> {
  %0 = tensor.empty() : tensor<4xi64>
  %1 = linalg.generic {indexing_maps = [#cache_update], iterator_types = ["parallel"]} outs(%0 : tensor<4xi64>) {
  ^bb0(%out: i64):
    %9 = linalg.index 0 : index
    %10 = arith.index_cast %9 : index to i64
    linalg.yield %10 : i64
  } -> tensor<4xi64>
  %2 = tensor.empty() : tensor<2xi64>
  %3 = linalg.generic {indexing_maps = [#cache_update], iterator_types = ["parallel"]} outs(%2 : tensor<2xi64>) {
  ^bb0(%out: i64):
    %9 = linalg.index 0 : index
    %10 = arith.index_cast %9 : index to i64
    linalg.yield %10 : i64
  } -> tensor<2xi64>
  %4 = tensor.empty() : tensor<2x1x4xi64>
  %expanded = tensor.expand_shape %3 [[0, 1]] output_shape [2, 1] : tensor<2xi64> into tensor<2x1xi64>
  %5 = linalg.generic {indexing_maps = [#cache_update1, #cache_update2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<2x1xi64>) outs(%4 : tensor<2x1x4xi64>) {
  ^bb0(%in: i64, %out: i64):
    linalg.yield %in : i64
  } -> tensor<2x1x4xi64>
  %collapsed = tensor.collapse_shape %5 [[0, 1, 2]] : tensor<2x1x4xi64> into tensor<8xi64>
  %6 = linalg.generic {indexing_maps = [#cache_update3, #cache_update2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg1 : tensor<1xi64>) outs(%4 : tensor<2x1x4xi64>) {
  ^bb0(%in: i64, %out: i64):
    linalg.yield %in : i64
  } -> tensor<2x1x4xi64>
  %collapsed_0 = tensor.collapse_shape %6 [[0, 1, 2]] : tensor<2x1x4xi64> into tensor<8xi64>
  %7 = linalg.generic {indexing_maps = [#cache_update4, #cache_update2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<4xi64>) outs(%4 : tensor<2x1x4xi64>) {
  ^bb0(%in: i64, %out: i64):
    linalg.yield %in : i64
  } -> tensor<2x1x4xi64>
  %collapsed_1 = tensor.collapse_shape %7 [[0, 1, 2]] : tensor<2x1x4xi64> into tensor<8xi64>
  %expanded_2 = tensor.expand_shape %collapsed [[0, 1]] output_shape [8, 1] : tensor<8xi64> into tensor<8x1xi64>
  %expanded_3 = tensor.expand_shape %collapsed_0 [[0, 1]] output_shape [8, 1] : tensor<8xi64> into tensor<8x1xi64>
  %expanded_4 = tensor.expand_shape %collapsed_1 [[0, 1]] output_shape [8, 1] : tensor<8xi64> into tensor<8x1xi64>
  %concat = tensor.concat dim(1) %expanded_2, %expanded_3, %expanded_4 : (tensor<8x1xi64>, tensor<8x1xi64>, tensor<8x1xi64>) -> tensor<8x3xi64>
  %collapsed_5 = tensor.collapse_shape %arg2 [[0, 1, 2]] : tensor<2x1x4xf32> into tensor<8xf32>
  %expanded_6 = tensor.expand_shape %collapsed_5 [[0, 1, 2, 3]] output_shape [8, 1, 1, 1] : tensor<8xf32> into tensor<8x1x1x1xf32>
  %8 = tm_tensor.scatter {dimension_map = array<i64: 0, 1, 2>} unique_indices(true) ins(%expanded_6, %concat : tensor<8x1x1x1xf32>, tensor<8x3xi64>) outs(%arg0 : tensor<2x8x4xf32>) {
  ^bb0(%arg3: f32, %arg4: f32):
    tm_tensor.yield %arg3 : f32
  } -> tensor<2x8x4xf32>
  return %8 : tensor<2x8x4xf32>
}

// Rotary embedding as a complex product, as torch-mlir lowers it.
#complex_product = affine_map<(d0, d1) -> (d0, d1)>
#complex_product1 = affine_map<(d0, d1, d2) -> (d0, d1)>
#complex_product2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
func.func @complex_product(%arg0: tensor<4x8x2xf32>, %arg1: tensor<4x8x2xf32>) -> tensor<4x8x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = tensor.empty() : tensor<4x8xcomplex<f32>>
  %1 = linalg.generic {indexing_maps = [#complex_product], iterator_types = ["parallel", "parallel"]} outs(%0 : tensor<4x8xcomplex<f32>>) {
  ^bb0(%out: complex<f32>):
    %6 = linalg.index 0 : index
    %7 = linalg.index 1 : index
    %extracted = tensor.extract %arg0[%6, %7, %c0] : tensor<4x8x2xf32>
    %extracted_0 = tensor.extract %arg0[%6, %7, %c1] : tensor<4x8x2xf32>
    %8 = complex.create %extracted, %extracted_0 : complex<f32>
    linalg.yield %8 : complex<f32>
  } -> tensor<4x8xcomplex<f32>>
  %2 = linalg.generic {indexing_maps = [#complex_product], iterator_types = ["parallel", "parallel"]} outs(%0 : tensor<4x8xcomplex<f32>>) {
  ^bb0(%out: complex<f32>):
    %6 = linalg.index 0 : index
    %7 = linalg.index 1 : index
    %extracted = tensor.extract %arg1[%6, %7, %c0] : tensor<4x8x2xf32>
    %extracted_0 = tensor.extract %arg1[%6, %7, %c1] : tensor<4x8x2xf32>
    %8 = complex.create %extracted, %extracted_0 : complex<f32>
    linalg.yield %8 : complex<f32>
  } -> tensor<4x8xcomplex<f32>>
  %3 = linalg.generic {indexing_maps = [#complex_product, #complex_product, #complex_product], iterator_types = ["parallel", "parallel"]} ins(%1, %2 : tensor<4x8xcomplex<f32>>, tensor<4x8xcomplex<f32>>) outs(%0 : tensor<4x8xcomplex<f32>>) {
  ^bb0(%in: complex<f32>, %in_0: complex<f32>, %out: complex<f32>):
    %6 = complex.mul %in, %in_0 : complex<f32>
    linalg.yield %6 : complex<f32>
  } -> tensor<4x8xcomplex<f32>>
  %4 = tensor.empty() : tensor<4x8x2xf32>
  %5 = linalg.generic {indexing_maps = [#complex_product1, #complex_product2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%3 : tensor<4x8xcomplex<f32>>) outs(%4 : tensor<4x8x2xf32>) {
  ^bb0(%in: complex<f32>, %out: f32):
    %6 = complex.re %in : complex<f32>
    %7 = complex.im %in : complex<f32>
    %8 = linalg.index 2 : index
    %9 = arith.cmpi eq, %8, %c0 : index
    %10 = arith.select %9, %6, %7 : f32
    linalg.yield %10 : f32
  } -> tensor<4x8x2xf32>
  return %5 : tensor<4x8x2xf32>
}

// An empty operand.
func.func @concat_empty(%a: tensor<4xf32>, %b: tensor<0xf32>) -> tensor<4xf32> {
  %r = tensor.concat dim(0) %a, %b : (tensor<4xf32>, tensor<0xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// torch-mlir's cumsum, which the masks of GPT-2 and Llama use.
func.func @cumsum(%x: tensor<1x4xi64>) -> tensor<1x4xi64> {
  %o = arith.constant dense<0> : tensor<1x4xi64>
  %a = arith.constant dense<0> : tensor<1xi64>
  %y:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%x : tensor<1x4xi64>) outs(%o, %a : tensor<1x4xi64>, tensor<1xi64>) {
  ^bb0(%p: i64, %q: i64):
    %s = arith.addi %p, %q : i64
    tm_tensor.yield %s : i64
  } -> tensor<1x4xi64>, tensor<1xi64>
  return %y#0 : tensor<1x4xi64>
}

// An embedding as torch-mlir lowers it.
func.func @embedding_assert(%ids: tensor<2xi64>, %table: tensor<4x8xf32>) -> tensor<2x8xf32> {
  %c4 = arith.constant 4 : index
  %e = tensor.empty() : tensor<2x8xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<2xi64>) outs(%e : tensor<2x8xf32>) {
  ^bb0(%id: i64, %o: f32):
    %i = arith.index_cast %id : i64 to index
    %j = linalg.index 1 : index
    %ok = arith.cmpi slt, %i, %c4 : index
    cf.assert %ok, "index must be smaller than dim size"
    %x = tensor.extract %table[%i, %j] : tensor<4x8xf32>
    linalg.yield %x : f32
  } -> tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// X[1:], with its length clamped at 0.
func.func @result_extent(%X: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %X, %c0 : tensor<?xf32>
  %m = arith.subi %n, %c1 : index
  %k = arith.maxsi %m, %c0 : index
  %y = tensor.extract_slice %X[1] [%k] [1] : tensor<?xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// torch-mlir's x.topk(3).values.
#top_k = affine_map<(d0, d1) -> (d0, d1)>
func.func @top_k(%arg0: tensor<2x8xf32>) -> tensor<2x3xf32> {
  %0 = tensor.empty() : tensor<2x8xi64>
  %1 = linalg.generic {indexing_maps = [#top_k], iterator_types = ["parallel", "parallel"]} outs(%0 : tensor<2x8xi64>) {
  ^bb0(%out: i64):
    %3 = linalg.index 1 : index
    %4 = arith.index_cast %3 : index to i64
    linalg.yield %4 : i64
  } -> tensor<2x8xi64>
  %2:2 = tm_tensor.sort dimension(1) outs(%arg0, %1 : tensor<2x8xf32>, tensor<2x8xi64>) {
  ^bb0(%arg1: f32, %arg2: f32, %arg3: i64, %arg4: i64):
    %3 = arith.cmpf oge, %arg1, %arg2 : f32
    tm_tensor.yield %3 : i1
  } -> tensor<2x8xf32>, tensor<2x8xi64>
  %extracted_slice = tensor.extract_slice %2#0[0, 0] [2, 3] [1, 1] : tensor<2x8xf32> to tensor<2x3xf32>
  return %extracted_slice : tensor<2x3xf32>
}

// A sum whose length falls in each iteration.
func.func @triangular_sum(%X: tensor<12xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %six = arith.constant 6 : i64
  %z = arith.constant 0 : i64
  %s = scf.for %i = %c0 to %c6 step %c1 iter_args(%a = %z) -> i64 {
    %w = arith.index_cast %i : index to i64
    %m = arith.subi %six, %w : i64
    %n = arith.index_cast %m : i64 to index
    %t = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> i64 {
      %v = tensor.extract %X[%j] : tensor<12xi64>
      %u = arith.addi %b, %v : i64
      scf.yield %u : i64
    }
    scf.yield %t : i64
  }
  return %s : i64
}

// x, prev = x + prev, x.
func.func @two_step_recurrence(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %prev = %b) -> (tensor<4xf32>, tensor<4xf32>) {
    %e = tensor.empty() : tensor<4xf32>
    %s = linalg.add ins(%x, %prev : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %s, %x : tensor<4xf32>, tensor<4xf32>
  }
  return %r#0 : tensor<4xf32>
}

// The only loop of StableHLO and TOSA.
func.func @while_tensor(%a: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.while (%x = %a, %i = %c0) : (tensor<4xf32>, index) -> (tensor<4xf32>, index) {
    %go = arith.cmpi slt, %i, %c3 : index
    scf.condition(%go) %x, %i : tensor<4xf32>, index
  } do {
  ^bb0(%x: tensor<4xf32>, %i: index):
    %e = tensor.empty() : tensor<4xf32>
    %s = linalg.add ins(%x, %a : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
    %j = arith.addi %i, %c1 : index
    scf.yield %s, %j : tensor<4xf32>, index
  }
  return %r#0 : tensor<4xf32>
}

// An update on one side of a branch.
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

// A loop over part of a static extent.
func.func @loop_over_prefix(%A: memref<4xf32>) {
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 3 {
    affine.store %one, %A[%i] : memref<4xf32>
  }
  return
}
