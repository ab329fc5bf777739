// Sorts and scatters, as torch-mlir lowers them.

// y.scatter_reduce(2, i, s, "amax", include_self=False)
func.func @scatter_reduce(%arg0: tensor<3x1x9xf32>, %arg1: tensor<3x1x5xi64>, %arg2: tensor<4x1x6xf32>) -> tensor<3x1x9xf32> {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c0_i64 = arith.constant 0 : i64
  %cst = arith.constant 0.000000e+00 : f32
  %cst_0 = arith.constant 0xFF800000 : f32
  %c0 = arith.constant 0 : index
  %0 = tensor.empty() : tensor<15x1xi64>
  %1 = linalg.fill ins(%c0_i64 : i64) outs(%0 : tensor<15x1xi64>) -> tensor<15x1xi64>
  %2 = tensor.empty() : tensor<15xf32>
  %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<15xf32>) -> tensor<15xf32>
  %4:4 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0, 0)>, affine_map<(d0) -> (d0, 0)>, affine_map<(d0) -> (d0, 0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%1, %1, %1, %3 : tensor<15x1xi64>, tensor<15x1xi64>, tensor<15x1xi64>, tensor<15xf32>) {
  ^bb0(%out: i64, %out_3: i64, %out_4: i64, %out_5: f32):
    %10 = linalg.index 0 : index
    %11 = arith.remsi %10, %c5 : index
    %12 = arith.divsi %10, %c5 : index
    %13 = arith.remsi %12, %c3 : index
    %extracted = tensor.extract %arg1[%13, %c0, %11] : tensor<3x1x5xi64>
    %extracted_6 = tensor.extract %arg2[%13, %c0, %11] : tensor<4x1x6xf32>
    %14 = arith.index_cast %13 : index to i64
    linalg.yield %14, %c0_i64, %extracted, %extracted_6 : i64, i64, i64, f32
  } -> (tensor<15x1xi64>, tensor<15x1xi64>, tensor<15x1xi64>, tensor<15xf32>)
  %5 = tensor.empty() : tensor<15x3xi64>
  %6 = linalg.fill ins(%c0_i64 : i64) outs(%5 : tensor<15x3xi64>) -> tensor<15x3xi64>
  %inserted_slice = tensor.insert_slice %4#0 into %6[0, 0] [15, 1] [1, 1] : tensor<15x1xi64> into tensor<15x3xi64>
  %inserted_slice_1 = tensor.insert_slice %4#1 into %inserted_slice[0, 1] [15, 1] [1, 1] : tensor<15x1xi64> into tensor<15x3xi64>
  %inserted_slice_2 = tensor.insert_slice %4#2 into %inserted_slice_1[0, 2] [15, 1] [1, 1] : tensor<15x1xi64> into tensor<15x3xi64>
  %7 = linalg.fill ins(%cst_0 : f32) outs(%2 : tensor<15xf32>) -> tensor<15xf32>
  %8 = tm_tensor.scatter {dimension_map = array<i64: 0, 1, 2>} unique_indices(false) ins(%7, %inserted_slice_2 : tensor<15xf32>, tensor<15x3xi64>) outs(%arg0 : tensor<3x1x9xf32>) {
  ^bb0(%arg3: f32, %arg4: f32):
    tm_tensor.yield %arg3 : f32
  } -> tensor<3x1x9xf32>
  %9 = tm_tensor.scatter {dimension_map = array<i64: 0, 1, 2>} unique_indices(false) ins(%4#3, %inserted_slice_2 : tensor<15xf32>, tensor<15x3xi64>) outs(%8 : tensor<3x1x9xf32>) {
  ^bb0(%arg3: f32, %arg4: f32):
    %10 = arith.maximumf %arg3, %arg4 : f32
    tm_tensor.yield %10 : f32
  } -> tensor<3x1x9xf32>
  return %9 : tensor<3x1x9xf32>
}

// y.scatter_add(0, i, s)
func.func @scatter_add(%arg0: tensor<9x?xf32>, %arg1: tensor<?x?xi64>, %arg2: tensor<?x?xf32>) -> tensor<9x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c0_i64 = arith.constant 0 : i64
  %cst = arith.constant 0.000000e+00 : f32
  %dim = tensor.dim %arg1, %c0 : tensor<?x?xi64>
  %dim_0 = tensor.dim %arg1, %c1 : tensor<?x?xi64>
  %0 = arith.muli %dim, %dim_0 : index
  %1 = tensor.empty(%0) : tensor<?x1xi64>
  %2 = linalg.fill ins(%c0_i64 : i64) outs(%1 : tensor<?x1xi64>) -> tensor<?x1xi64>
  %3 = tensor.empty(%0) : tensor<?xf32>
  %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<?xf32>) -> tensor<?xf32>
  %5:3 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0, 0)>, affine_map<(d0) -> (d0, 0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%2, %2, %4 : tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xf32>) {
  ^bb0(%out: i64, %out_2: i64, %out_3: f32):
    %9 = linalg.index 0 : index
    %10 = arith.remsi %9, %dim_0 : index
    %11 = arith.divsi %9, %dim_0 : index
    %12 = arith.remsi %11, %dim : index
    %extracted = tensor.extract %arg1[%12, %10] : tensor<?x?xi64>
    %extracted_4 = tensor.extract %arg2[%12, %10] : tensor<?x?xf32>
    %13 = arith.index_cast %10 : index to i64
    linalg.yield %extracted, %13, %extracted_4 : i64, i64, f32
  } -> (tensor<?x1xi64>, tensor<?x1xi64>, tensor<?xf32>)
  %6 = tensor.empty(%0) : tensor<?x2xi64>
  %7 = linalg.fill ins(%c0_i64 : i64) outs(%6 : tensor<?x2xi64>) -> tensor<?x2xi64>
  %inserted_slice = tensor.insert_slice %5#0 into %7[0, 0] [%0, 1] [1, 1] : tensor<?x1xi64> into tensor<?x2xi64>
  %inserted_slice_1 = tensor.insert_slice %5#1 into %inserted_slice[0, 1] [%0, 1] [1, 1] : tensor<?x1xi64> into tensor<?x2xi64>
  %8 = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false) ins(%5#2, %inserted_slice_1 : tensor<?xf32>, tensor<?x2xi64>) outs(%arg0 : tensor<9x?xf32>) {
  ^bb0(%arg3: f32, %arg4: f32):
    %9 = arith.addf %arg4, %arg3 : f32
    tm_tensor.yield %9 : f32
  } -> tensor<9x?xf32>
  return %8 : tensor<9x?xf32>
}

// x.topk(5)
func.func @top_k(%arg0: tensor<?x?xf32>) -> (tensor<?x5xf32>, tensor<?x5xi64>) {
  %c0_i64 = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %dim = tensor.dim %arg0, %c0 : tensor<?x?xf32>
  %dim_0 = tensor.dim %arg0, %c1 : tensor<?x?xf32>
  %0 = tensor.empty(%dim, %dim_0) : tensor<?x?xi64>
  %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} outs(%0 : tensor<?x?xi64>) {
  ^bb0(%out: i64):
    %9 = linalg.index 1 : index
    %10 = arith.index_cast %9 : index to i64
    linalg.yield %10 : i64
  } -> tensor<?x?xi64>
  %2:2 = tm_tensor.sort dimension(1) outs(%arg0, %1 : tensor<?x?xf32>, tensor<?x?xi64>) {
  ^bb0(%arg1: f32, %arg2: f32, %arg3: i64, %arg4: i64):
    %9 = arith.cmpf oge, %arg1, %arg2 : f32
    tm_tensor.yield %9 : i1
  } -> tensor<?x?xf32>, tensor<?x?xi64>
  %dim_1 = tensor.dim %2#0, %c1 : tensor<?x?xf32>
  %3 = arith.index_cast %dim_1 : index to i64
  %4 = arith.minsi %3, %c0_i64 : i64
  %5 = arith.index_cast %4 : i64 to index
  %dim_2 = tensor.dim %2#0, %c0 : tensor<?x?xf32>
  %extracted_slice = tensor.extract_slice %2#0[0, %5] [%dim_2, 5] [1, 1] : tensor<?x?xf32> to tensor<?x5xf32>
  %dim_3 = tensor.dim %2#1, %c1 : tensor<?x?xi64>
  %6 = arith.index_cast %dim_3 : index to i64
  %7 = arith.minsi %6, %c0_i64 : i64
  %8 = arith.index_cast %7 : i64 to index
  %dim_4 = tensor.dim %2#1, %c0 : tensor<?x?xi64>
  %extracted_slice_5 = tensor.extract_slice %2#1[0, %8] [%dim_4, 5] [1, 1] : tensor<?x?xi64> to tensor<?x5xi64>
  return %extracted_slice, %extracted_slice_5 : tensor<?x5xf32>, tensor<?x5xi64>
}
