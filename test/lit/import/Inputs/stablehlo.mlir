// JAX's StableHLO, as iree-opt --iree-stablehlo-input-transformation-pipeline leaves it.

#scan = affine_map<(d0) -> (d0)>
#scan1 = affine_map<(d0, d1) -> (d1)>
#scan2 = affine_map<(d0, d1) -> (d0, d1)>
func.func @scan(%arg0: tensor<6x4xf32>, %arg1: tensor<4x4xf32>) -> (tensor<4xf32>, tensor<6x4xf32>) {
  %cst = arith.constant 0.000000e+00 : f32
  %c5 = arith.constant 5 : index
  %c0 = arith.constant 0 : index
  %cst_0 = arith.constant dense<0.000000e+00> : tensor<4xf32>
  %cst_1 = arith.constant dense<0.000000e+00> : tensor<6x4xf32>
  %c0_i32 = arith.constant 0 : i32
  %c6_i32 = arith.constant 6 : i32
  %c1_i32 = arith.constant 1 : i32
  %0:2 = scf.for %arg2 = %c0_i32 to %c6_i32 step %c1_i32 iter_args(%arg3 = %cst_0, %arg4 = %cst_1) -> (tensor<4xf32>, tensor<6x4xf32>)  : i32 {
    %1 = arith.index_cast %arg2 : i32 to index
    %2 = arith.maxsi %1, %c0 : index
    %3 = arith.minsi %2, %c5 : index
    %extracted_slice = tensor.extract_slice %arg0[%3, 0] [1, 4] [1, 1] : tensor<6x4xf32> to tensor<1x4xf32>
    %collapsed = tensor.collapse_shape %extracted_slice [[0, 1]] : tensor<1x4xf32> into tensor<4xf32>
    %4 = tensor.empty() : tensor<4xf32>
    %5 = linalg.fill ins(%cst : f32) outs(%4 : tensor<4xf32>) -> tensor<4xf32>
    %6 = linalg.vecmat ins(%arg3, %arg1 : tensor<4xf32>, tensor<4x4xf32>) outs(%5 : tensor<4xf32>) -> tensor<4xf32>
    %7 = tensor.empty() : tensor<4xf32>
    %8 = linalg.generic {indexing_maps = [#scan, #scan, #scan], iterator_types = ["parallel"]} ins(%6, %collapsed : tensor<4xf32>, tensor<4xf32>) outs(%7 : tensor<4xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %16 = arith.addf %in, %in_2 : f32
      linalg.yield %16 : f32
    } -> tensor<4xf32>
    %9 = tensor.empty() : tensor<4xf32>
    %10 = linalg.generic {indexing_maps = [#scan, #scan], iterator_types = ["parallel"]} ins(%8 : tensor<4xf32>) outs(%9 : tensor<4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %16 = math.tanh %in : f32
      linalg.yield %16 : f32
    } -> tensor<4xf32>
    %11 = tensor.empty() : tensor<1x4xf32>
    %12 = linalg.generic {indexing_maps = [#scan1, #scan2], iterator_types = ["parallel", "parallel"]} ins(%arg3 : tensor<4xf32>) outs(%11 : tensor<1x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<1x4xf32>
    %13 = arith.index_cast %arg2 : i32 to index
    %14 = arith.maxsi %13, %c0 : index
    %15 = arith.minsi %14, %c5 : index
    %inserted_slice = tensor.insert_slice %12 into %arg4[%15, 0] [1, 4] [1, 1] : tensor<1x4xf32> into tensor<6x4xf32>
    scf.yield %10, %inserted_slice : tensor<4xf32>, tensor<6x4xf32>
  }
  return %0#0, %0#1 : tensor<4xf32>, tensor<6x4xf32>
}

#while = affine_map<(d0) -> (d0)>
#while1 = affine_map<(d0) -> ()>
#while2 = affine_map<() -> ()>
func.func @while(%arg0: tensor<5xf32>) -> (tensor<5xf32>, tensor<5xf32>, tensor<i32>) {
  %c1_i32 = arith.constant 1 : i32
  %cst = arith.constant 1.500000e+00 : f32
  %cst_0 = arith.constant 1.000000e+02 : f32
  %cst_1 = arith.constant 0.000000e+00 : f32
  %cst_2 = arith.constant dense<0> : tensor<i32>
  %0:3 = scf.while (%arg1 = %arg0, %arg2 = %arg0, %arg3 = %cst_2) : (tensor<5xf32>, tensor<5xf32>, tensor<i32>) -> (tensor<5xf32>, tensor<5xf32>, tensor<i32>) {
    %1 = tensor.empty() : tensor<5xf32>
    %2 = linalg.generic {indexing_maps = [#while, #while], iterator_types = ["parallel"]} ins(%arg1 : tensor<5xf32>) outs(%1 : tensor<5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %8 = math.absf %in : f32
      linalg.yield %8 : f32
    } -> tensor<5xf32>
    %3 = tensor.empty() : tensor<f32>
    %4 = linalg.fill ins(%cst_1 : f32) outs(%3 : tensor<f32>) -> tensor<f32>
    %5 = linalg.generic {indexing_maps = [#while, #while1], iterator_types = ["reduction"]} ins(%2 : tensor<5xf32>) outs(%4 : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      %8 = arith.addf %out, %in : f32
      linalg.yield %8 : f32
    } -> tensor<f32>
    %6 = tensor.empty() : tensor<i1>
    %7 = linalg.generic {indexing_maps = [#while2, #while2], iterator_types = []} ins(%5 : tensor<f32>) outs(%6 : tensor<i1>) {
    ^bb0(%in: f32, %out: i1):
      %8 = arith.cmpf olt, %in, %cst_0 : f32
      linalg.yield %8 : i1
    } -> tensor<i1>
    %extracted = tensor.extract %7[] : tensor<i1>
    scf.condition(%extracted) %arg1, %arg2, %arg3 : tensor<5xf32>, tensor<5xf32>, tensor<i32>
  } do {
  ^bb0(%arg1: tensor<5xf32>, %arg2: tensor<5xf32>, %arg3: tensor<i32>):
    %1 = tensor.empty() : tensor<5xf32>
    %2 = linalg.generic {indexing_maps = [#while, #while], iterator_types = ["parallel"]} ins(%arg1 : tensor<5xf32>) outs(%1 : tensor<5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %7 = arith.mulf %in, %cst : f32
      linalg.yield %7 : f32
    } -> tensor<5xf32>
    %3 = tensor.empty() : tensor<5xf32>
    %4 = linalg.generic {indexing_maps = [#while, #while, #while], iterator_types = ["parallel"]} ins(%2, %arg2 : tensor<5xf32>, tensor<5xf32>) outs(%3 : tensor<5xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %7 = arith.addf %in, %in_3 : f32
      linalg.yield %7 : f32
    } -> tensor<5xf32>
    %5 = tensor.empty() : tensor<i32>
    %6 = linalg.generic {indexing_maps = [#while2, #while2], iterator_types = []} ins(%arg3 : tensor<i32>) outs(%5 : tensor<i32>) {
    ^bb0(%in: i32, %out: i32):
      %7 = arith.addi %in, %c1_i32 : i32
      linalg.yield %7 : i32
    } -> tensor<i32>
    scf.yield %4, %arg1, %6 : tensor<5xf32>, tensor<5xf32>, tensor<i32>
  }
  return %0#0, %0#1, %0#2 : tensor<5xf32>, tensor<5xf32>, tensor<i32>
}

#sort = affine_map<(d0, d1) -> (d0, d1)>
func.func @sort(%arg0: tensor<5x11xf32>) -> (tensor<5x11xf32>, tensor<5x11xi32>) {
  %c2147483647_i32 = arith.constant 2147483647 : i32
  %c0_i32 = arith.constant 0 : i32
  %cst = arith.constant 0x7FC00000 : f32
  %cst_0 = arith.constant 0.000000e+00 : f32
  %0 = tensor.empty() : tensor<5x11xf32>
  %1 = iree_linalg_ext.sort dimension(0) is_stable(true) ins(%arg0 : tensor<5x11xf32>) outs(%0 : tensor<5x11xf32>) {
  ^bb0(%arg1: f32, %arg2: f32):
    %7 = arith.cmpf oeq, %arg1, %cst_0 : f32
    %8 = arith.select %7, %cst_0, %arg1 : f32
    %9 = arith.cmpf une, %arg1, %arg1 : f32
    %10 = arith.select %9, %cst, %8 : f32
    %11 = arith.cmpf oeq, %arg2, %cst_0 : f32
    %12 = arith.select %11, %cst_0, %arg2 : f32
    %13 = arith.cmpf une, %arg2, %arg2 : f32
    %14 = arith.select %13, %cst, %12 : f32
    %15 = arith.bitcast %10 : f32 to i32
    %16 = arith.cmpi slt, %15, %c0_i32 : i32
    %17 = arith.subi %c2147483647_i32, %15 : i32
    %18 = arith.select %16, %17, %15 : i32
    %19 = arith.bitcast %14 : f32 to i32
    %20 = arith.cmpi slt, %19, %c0_i32 : i32
    %21 = arith.subi %c2147483647_i32, %19 : i32
    %22 = arith.select %20, %21, %19 : i32
    %23 = arith.cmpi slt, %18, %22 : i32
    iree_linalg_ext.yield %23 : i1
  } -> tensor<5x11xf32>
  %2 = tensor.empty() : tensor<5x11xi32>
  %3 = linalg.generic {indexing_maps = [#sort], iterator_types = ["parallel", "parallel"]} outs(%2 : tensor<5x11xi32>) {
  ^bb0(%out: i32):
    %7 = linalg.index 1 : index
    %8 = arith.index_cast %7 : index to i32
    linalg.yield %8 : i32
  } -> tensor<5x11xi32>
  %4 = tensor.empty() : tensor<5x11xf32>
  %5 = tensor.empty() : tensor<5x11xi32>
  %6:2 = iree_linalg_ext.sort dimension(1) ins(%arg0, %3 : tensor<5x11xf32>, tensor<5x11xi32>) outs(%4, %5 : tensor<5x11xf32>, tensor<5x11xi32>) {
  ^bb0(%arg1: f32, %arg2: f32, %arg3: i32, %arg4: i32):
    %7 = arith.cmpf oeq, %arg1, %cst_0 : f32
    %8 = arith.select %7, %cst_0, %arg1 : f32
    %9 = arith.cmpf une, %arg1, %arg1 : f32
    %10 = arith.select %9, %cst, %8 : f32
    %11 = arith.cmpf oeq, %arg2, %cst_0 : f32
    %12 = arith.select %11, %cst_0, %arg2 : f32
    %13 = arith.cmpf une, %arg2, %arg2 : f32
    %14 = arith.select %13, %cst, %12 : f32
    %15 = arith.bitcast %10 : f32 to i32
    %16 = arith.cmpi slt, %15, %c0_i32 : i32
    %17 = arith.subi %c2147483647_i32, %15 : i32
    %18 = arith.select %16, %17, %15 : i32
    %19 = arith.bitcast %14 : f32 to i32
    %20 = arith.cmpi slt, %19, %c0_i32 : i32
    %21 = arith.subi %c2147483647_i32, %19 : i32
    %22 = arith.select %20, %21, %19 : i32
    %23 = arith.cmpi slt, %18, %22 : i32
    %24 = arith.cmpf oeq, %arg2, %cst_0 : f32
    %25 = arith.select %24, %cst_0, %arg2 : f32
    %26 = arith.cmpf une, %arg2, %arg2 : f32
    %27 = arith.select %26, %cst, %25 : f32
    %28 = arith.cmpf oeq, %arg1, %cst_0 : f32
    %29 = arith.select %28, %cst_0, %arg1 : f32
    %30 = arith.cmpf une, %arg1, %arg1 : f32
    %31 = arith.select %30, %cst, %29 : f32
    %32 = arith.bitcast %27 : f32 to i32
    %33 = arith.cmpi slt, %32, %c0_i32 : i32
    %34 = arith.subi %c2147483647_i32, %32 : i32
    %35 = arith.select %33, %34, %32 : i32
    %36 = arith.bitcast %31 : f32 to i32
    %37 = arith.cmpi slt, %36, %c0_i32 : i32
    %38 = arith.subi %c2147483647_i32, %36 : i32
    %39 = arith.select %37, %38, %36 : i32
    %40 = arith.cmpi slt, %35, %39 : i32
    %41 = arith.xori %23, %40 : i1
    %42 = arith.cmpi slt, %arg3, %arg4 : i32
    %43 = arith.select %41, %23, %42 : i1
    iree_linalg_ext.yield %43 : i1
  } -> tensor<5x11xf32>, tensor<5x11xi32>
  return %1, %6#1 : tensor<5x11xf32>, tensor<5x11xi32>
}

func.func @topk(%arg0: tensor<4x20xf32>) -> (tensor<4x3xf32>, tensor<4x3xi32>) {
  %c2147483647_i32 = arith.constant 2147483647 : i32
  %cst = arith.constant 0xFF800000 : f32
  %0 = tensor.empty() : tensor<4x3xf32>
  %1 = tensor.empty() : tensor<4x3xi32>
  %2 = linalg.fill ins(%cst : f32) outs(%0 : tensor<4x3xf32>) -> tensor<4x3xf32>
  %3 = linalg.fill ins(%c2147483647_i32 : i32) outs(%1 : tensor<4x3xi32>) -> tensor<4x3xi32>
  %4:2 = iree_linalg_ext.topk dimension(1) ins(%arg0 : tensor<4x20xf32>) outs(%2, %3 : tensor<4x3xf32>, tensor<4x3xi32>) {
  ^bb0(%arg1: f32, %arg2: f32):
    %5 = arith.cmpf ogt, %arg1, %arg2 : f32
    iree_linalg_ext.yield %5 : i1
  } -> tensor<4x3xf32>, tensor<4x3xi32>
  return %4#0, %4#1 : tensor<4x3xf32>, tensor<4x3xi32>
}

#scatter = affine_map<(d0) -> (d0)>
func.func @scatter(%arg0: tensor<5x4xf32>, %arg1: tensor<9xi32>, %arg2: tensor<9x4xf32>) -> (tensor<5x4xf32>, tensor<5x4xf32>) {
  %c5_i32 = arith.constant 5 : i32
  %c0_i32 = arith.constant 0 : i32
  %cst = arith.constant dense<[[1], [9]]> : tensor<2x1xi32>
  %0 = tensor.empty() : tensor<9xi1>
  %1 = linalg.generic {indexing_maps = [#scatter, #scatter], iterator_types = ["parallel"]} ins(%arg1 : tensor<9xi32>) outs(%0 : tensor<9xi1>) {
  ^bb0(%in: i32, %out: i1):
    %8 = arith.cmpi slt, %in, %c0_i32 : i32
    linalg.yield %8 : i1
  } -> tensor<9xi1>
  %2 = tensor.empty() : tensor<9xi32>
  %3 = linalg.generic {indexing_maps = [#scatter, #scatter], iterator_types = ["parallel"]} ins(%arg1 : tensor<9xi32>) outs(%2 : tensor<9xi32>) {
  ^bb0(%in: i32, %out: i32):
    %8 = arith.addi %in, %c5_i32 : i32
    linalg.yield %8 : i32
  } -> tensor<9xi32>
  %4 = tensor.empty() : tensor<9xi32>
  %5 = linalg.generic {indexing_maps = [#scatter, #scatter, #scatter, #scatter], iterator_types = ["parallel"]} ins(%1, %3, %arg1 : tensor<9xi1>, tensor<9xi32>, tensor<9xi32>) outs(%4 : tensor<9xi32>) {
  ^bb0(%in: i1, %in_0: i32, %in_1: i32, %out: i32):
    %8 = arith.select %in, %in_0, %in_1 : i32
    linalg.yield %8 : i32
  } -> tensor<9xi32>
  %expanded = tensor.expand_shape %5 [[0, 1]] output_shape [9, 1] : tensor<9xi32> into tensor<9x1xi32>
  %6 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%arg2, %expanded : tensor<9x4xf32>, tensor<9x1xi32>) outs(%arg0 : tensor<5x4xf32>) {
  ^bb0(%arg3: f32, %arg4: f32):
    %8 = arith.addf %arg4, %arg3 : f32
    iree_linalg_ext.yield %8 : f32
  } -> tensor<5x4xf32>
  %extracted_slice = tensor.extract_slice %arg2[0, 0] [2, 4] [1, 1] : tensor<9x4xf32> to tensor<2x4xf32>
  %7 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%extracted_slice, %cst : tensor<2x4xf32>, tensor<2x1xi32>) outs(%arg0 : tensor<5x4xf32>) {
  ^bb0(%arg3: f32, %arg4: f32):
    iree_linalg_ext.yield %arg3 : f32
  } -> tensor<5x4xf32>
  return %6, %7 : tensor<5x4xf32>, tensor<5x4xf32>
}

#fft = affine_map<(d0, d1) -> (d1)>
#fft1 = affine_map<(d0, d1) -> (d0, d1)>
func.func @fft(%arg0: tensor<3x16xf32>) -> (tensor<3x9xf32>, tensor<3x9xf32>) {
  %cst = arith.constant dense<[-0.000000e+00, -0.382683426, -0.707106769, -0.923879504, -1.000000e+00, -0.923879504, -0.707106769, -0.382683426]> : tensor<8xf32>
  %cst_0 = arith.constant dense<[1.000000e+00, 0.923879504, 0.707106769, 0.382683426, 6.12323426E-17, -0.382683426, -0.707106769, -0.923879504]> : tensor<8xf32>
  %c4 = arith.constant 4 : index
  %cst_1 = arith.constant dense<[-0.000000e+00, -0.707106769, -1.000000e+00, -0.707106769]> : tensor<4xf32>
  %cst_2 = arith.constant dense<[1.000000e+00, 0.707106769, 6.12323426E-17, -0.707106769]> : tensor<4xf32>
  %c3 = arith.constant 3 : index
  %cst_3 = arith.constant dense<[-0.000000e+00, -1.000000e+00]> : tensor<2xf32>
  %cst_4 = arith.constant dense<[1.000000e+00, 6.12323426E-17]> : tensor<2xf32>
  %c2 = arith.constant 2 : index
  %cst_5 = arith.constant dense<-0.000000e+00> : tensor<1xf32>
  %cst_6 = arith.constant dense<1.000000e+00> : tensor<1xf32>
  %c1 = arith.constant 1 : index
  %cst_7 = arith.constant dense<[0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15]> : tensor<16xi64>
  %cst_8 = arith.constant 0.000000e+00 : f32
  %0 = tensor.empty() : tensor<3x16xf32>
  %1 = tensor.empty() : tensor<3x16xf32>
  %2:2 = linalg.generic {indexing_maps = [#fft, #fft1, #fft1], iterator_types = ["parallel", "parallel"]} ins(%cst_7 : tensor<16xi64>) outs(%0, %1 : tensor<3x16xf32>, tensor<3x16xf32>) {
  ^bb0(%in: i64, %out: f32, %out_10: f32):
    %15 = linalg.index 0 : index
    %16 = arith.index_cast %in : i64 to index
    %extracted = tensor.extract %arg0[%15, %16] : tensor<3x16xf32>
    linalg.yield %extracted, %cst_8 : f32, f32
  } -> (tensor<3x16xf32>, tensor<3x16xf32>)
  %3:2 = iree_linalg_ext.fft ins(%c1, %cst_6, %cst_5 : index, tensor<1xf32>, tensor<1xf32>) outs(%2#0, %2#1 : tensor<3x16xf32>, tensor<3x16xf32>) : tensor<3x16xf32>, tensor<3x16xf32>
  %4:2 = iree_linalg_ext.fft ins(%c2, %cst_4, %cst_3 : index, tensor<2xf32>, tensor<2xf32>) outs(%3#0, %3#1 : tensor<3x16xf32>, tensor<3x16xf32>) : tensor<3x16xf32>, tensor<3x16xf32>
  %5:2 = iree_linalg_ext.fft ins(%c3, %cst_2, %cst_1 : index, tensor<4xf32>, tensor<4xf32>) outs(%4#0, %4#1 : tensor<3x16xf32>, tensor<3x16xf32>) : tensor<3x16xf32>, tensor<3x16xf32>
  %6:2 = iree_linalg_ext.fft ins(%c4, %cst_0, %cst : index, tensor<8xf32>, tensor<8xf32>) outs(%5#0, %5#1 : tensor<3x16xf32>, tensor<3x16xf32>) : tensor<3x16xf32>, tensor<3x16xf32>
  %extracted_slice = tensor.extract_slice %6#0[0, 0] [3, 9] [1, 1] : tensor<3x16xf32> to tensor<3x9xf32>
  %extracted_slice_9 = tensor.extract_slice %6#1[0, 0] [3, 9] [1, 1] : tensor<3x16xf32> to tensor<3x9xf32>
  %7 = tensor.empty() : tensor<3x9xf32>
  %8 = linalg.generic {indexing_maps = [#fft1, #fft1], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice : tensor<3x9xf32>) outs(%7 : tensor<3x9xf32>) {
  ^bb0(%in: f32, %out: f32):
    %15 = arith.mulf %in, %in : f32
    linalg.yield %15 : f32
  } -> tensor<3x9xf32>
  %9 = tensor.empty() : tensor<3x9xf32>
  %10 = linalg.generic {indexing_maps = [#fft1, #fft1], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_9 : tensor<3x9xf32>) outs(%9 : tensor<3x9xf32>) {
  ^bb0(%in: f32, %out: f32):
    %15 = arith.mulf %in, %in : f32
    linalg.yield %15 : f32
  } -> tensor<3x9xf32>
  %11 = tensor.empty() : tensor<3x9xf32>
  %12 = linalg.generic {indexing_maps = [#fft1, #fft1, #fft1], iterator_types = ["parallel", "parallel"]} ins(%8, %10 : tensor<3x9xf32>, tensor<3x9xf32>) outs(%11 : tensor<3x9xf32>) {
  ^bb0(%in: f32, %in_10: f32, %out: f32):
    %15 = arith.addf %in, %in_10 : f32
    linalg.yield %15 : f32
  } -> tensor<3x9xf32>
  %13 = tensor.empty() : tensor<3x9xf32>
  %14 = linalg.generic {indexing_maps = [#fft1, #fft1], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<3x9xf32>) outs(%13 : tensor<3x9xf32>) {
  ^bb0(%in: f32, %out: f32):
    %15 = math.sqrt %in : f32
    linalg.yield %15 : f32
  } -> tensor<3x9xf32>
  return %extracted_slice, %14 : tensor<3x9xf32>, tensor<3x9xf32>
}

#complex = affine_map<(d0, d1) -> (d0, d1)>
#complex1 = affine_map<(d0, d1) -> (d0)>
#complex2 = affine_map<(d0, d1) -> (d1, d0)>
func.func @complex(%arg0: tensor<3x4xcomplex<f32>>, %arg1: tensor<3x4xcomplex<f32>>) -> (tensor<3x4xcomplex<f32>>, tensor<3x4xf32>, tensor<3xcomplex<f32>>, tensor<3x3xcomplex<f32>>) {
  %cst = arith.constant 0.000000e+00 : f32
  %cst_0 = complex.constant [0.000000e+00 : f32, 0.000000e+00 : f32] : complex<f32>
  %0 = tensor.empty() : tensor<3x4xf32>
  %1 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<3x4xcomplex<f32>>) outs(%0 : tensor<3x4xf32>) {
  ^bb0(%in: complex<f32>, %out: f32):
    %93 = complex.re %in : complex<f32>
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %2 = tensor.empty() : tensor<3x4xf32>
  %3 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<3x4xcomplex<f32>>) outs(%2 : tensor<3x4xf32>) {
  ^bb0(%in: complex<f32>, %out: f32):
    %93 = complex.re %in : complex<f32>
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %4 = tensor.empty() : tensor<3x4xf32>
  %5 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%1, %3 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%4 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %6 = tensor.empty() : tensor<3x4xf32>
  %7 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<3x4xcomplex<f32>>) outs(%6 : tensor<3x4xf32>) {
  ^bb0(%in: complex<f32>, %out: f32):
    %93 = complex.im %in : complex<f32>
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %8 = tensor.empty() : tensor<3x4xf32>
  %9 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<3x4xcomplex<f32>>) outs(%8 : tensor<3x4xf32>) {
  ^bb0(%in: complex<f32>, %out: f32):
    %93 = complex.im %in : complex<f32>
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %10 = tensor.empty() : tensor<3x4xf32>
  %11 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%7, %9 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%10 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %12 = tensor.empty() : tensor<3x4xf32>
  %13 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%5, %11 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%12 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.subf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %14 = tensor.empty() : tensor<3x4xf32>
  %15 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%1, %9 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%14 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %16 = tensor.empty() : tensor<3x4xf32>
  %17 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%7, %3 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%16 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %18 = tensor.empty() : tensor<3x4xf32>
  %19 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%15, %17 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%18 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.addf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %20 = tensor.empty() : tensor<3x4xf32>
  %21 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<3x4xf32>) outs(%20 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = math.cos %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %22 = tensor.empty() : tensor<3x4xf32>
  %23 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<3x4xf32>) outs(%22 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = math.exp %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %24 = tensor.empty() : tensor<3x4xf32>
  %25 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%21, %23 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%24 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %26 = tensor.empty() : tensor<3x4xf32>
  %27 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<3x4xf32>) outs(%26 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = math.sin %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %28 = tensor.empty() : tensor<3x4xf32>
  %29 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%27, %23 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%28 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %30 = tensor.empty() : tensor<3x4xf32>
  %31 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%13, %25 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%30 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.addf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %32 = tensor.empty() : tensor<3x4xf32>
  %33 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%19, %29 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%32 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.addf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %34 = tensor.empty() : tensor<3x4xcomplex<f32>>
  %35 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%31, %33 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%34 : tensor<3x4xcomplex<f32>>) {
  ^bb0(%in: f32, %in_1: f32, %out: complex<f32>):
    %93 = complex.create %in, %in_1 : complex<f32>
    linalg.yield %93 : complex<f32>
  } -> tensor<3x4xcomplex<f32>>
  %36 = tensor.empty() : tensor<3x4xf32>
  %37 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<3x4xf32>) outs(%36 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = arith.mulf %in, %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %38 = tensor.empty() : tensor<3x4xf32>
  %39 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<3x4xf32>) outs(%38 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = arith.mulf %in, %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %40 = tensor.empty() : tensor<3x4xf32>
  %41 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%37, %39 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%40 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.addf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %42 = tensor.empty() : tensor<3x4xf32>
  %43 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%41 : tensor<3x4xf32>) outs(%42 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = math.sqrt %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %44 = tensor.empty() : tensor<3x4xf32>
  %45 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<3x4xf32>) outs(%44 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = arith.negf %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %46 = tensor.empty() : tensor<3x4xf32>
  %47 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%7, %45 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%46 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %48 = tensor.empty() : tensor<3x4xf32>
  %49 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%5, %47 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%48 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.subf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %50 = tensor.empty() : tensor<3x4xf32>
  %51 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%1, %45 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%50 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.mulf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %52 = tensor.empty() : tensor<3x4xf32>
  %53 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%51, %17 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%52 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.addf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %54 = tensor.empty() : tensor<3x4xf32>
  %55 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<3x4xf32>) outs(%54 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = arith.mulf %in, %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %56 = tensor.empty() : tensor<3x4xf32>
  %57 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<3x4xf32>) outs(%56 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %93 = arith.mulf %in, %in : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %58 = tensor.empty() : tensor<3x4xf32>
  %59 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%55, %57 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%58 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.addf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %60 = tensor.empty() : tensor<3x4xf32>
  %61 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%49, %59 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%60 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.divf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %62 = tensor.empty() : tensor<3x4xf32>
  %63 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%53, %59 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%62 : tensor<3x4xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.divf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x4xf32>
  %64 = tensor.empty() : tensor<3x4xcomplex<f32>>
  %65 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%61, %63 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%64 : tensor<3x4xcomplex<f32>>) {
  ^bb0(%in: f32, %in_1: f32, %out: complex<f32>):
    %93 = complex.create %in, %in_1 : complex<f32>
    linalg.yield %93 : complex<f32>
  } -> tensor<3x4xcomplex<f32>>
  %66 = tensor.empty() : tensor<3xcomplex<f32>>
  %67 = linalg.fill ins(%cst_0 : complex<f32>) outs(%66 : tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  %68 = linalg.generic {indexing_maps = [#complex, #complex1], iterator_types = ["parallel", "reduction"]} ins(%65 : tensor<3x4xcomplex<f32>>) outs(%67 : tensor<3xcomplex<f32>>) {
  ^bb0(%in: complex<f32>, %out: complex<f32>):
    %93 = complex.re %out : complex<f32>
    %94 = complex.re %in : complex<f32>
    %95 = arith.addf %93, %94 : f32
    %96 = complex.im %out : complex<f32>
    %97 = complex.im %in : complex<f32>
    %98 = arith.addf %96, %97 : f32
    %99 = complex.create %95, %98 : complex<f32>
    linalg.yield %99 : complex<f32>
  } -> tensor<3xcomplex<f32>>
  %69 = tensor.empty() : tensor<4x3xcomplex<f32>>
  %70 = linalg.generic {indexing_maps = [#complex2, #complex], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<3x4xcomplex<f32>>) outs(%69 : tensor<4x3xcomplex<f32>>) {
  ^bb0(%in: complex<f32>, %out: complex<f32>):
    linalg.yield %in : complex<f32>
  } -> tensor<4x3xcomplex<f32>>
  %71 = tensor.empty() : tensor<4x3xf32>
  %72 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%70 : tensor<4x3xcomplex<f32>>) outs(%71 : tensor<4x3xf32>) {
  ^bb0(%in: complex<f32>, %out: f32):
    %93 = complex.re %in : complex<f32>
    linalg.yield %93 : f32
  } -> tensor<4x3xf32>
  %73 = tensor.empty() : tensor<4x3xf32>
  %74 = linalg.generic {indexing_maps = [#complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%70 : tensor<4x3xcomplex<f32>>) outs(%73 : tensor<4x3xf32>) {
  ^bb0(%in: complex<f32>, %out: f32):
    %93 = complex.im %in : complex<f32>
    linalg.yield %93 : f32
  } -> tensor<4x3xf32>
  %75 = tensor.empty() : tensor<3x3xf32>
  %76 = linalg.fill ins(%cst : f32) outs(%75 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %77 = linalg.matmul ins(%1, %72 : tensor<3x4xf32>, tensor<4x3xf32>) outs(%76 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %78 = tensor.empty() : tensor<3x3xf32>
  %79 = linalg.fill ins(%cst : f32) outs(%78 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %80 = linalg.matmul ins(%7, %74 : tensor<3x4xf32>, tensor<4x3xf32>) outs(%79 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %81 = tensor.empty() : tensor<3x3xf32>
  %82 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%77, %80 : tensor<3x3xf32>, tensor<3x3xf32>) outs(%81 : tensor<3x3xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.subf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x3xf32>
  %83 = tensor.empty() : tensor<3x3xf32>
  %84 = linalg.fill ins(%cst : f32) outs(%83 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %85 = linalg.matmul ins(%1, %74 : tensor<3x4xf32>, tensor<4x3xf32>) outs(%84 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %86 = tensor.empty() : tensor<3x3xf32>
  %87 = linalg.fill ins(%cst : f32) outs(%86 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %88 = linalg.matmul ins(%7, %72 : tensor<3x4xf32>, tensor<4x3xf32>) outs(%87 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %89 = tensor.empty() : tensor<3x3xf32>
  %90 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%85, %88 : tensor<3x3xf32>, tensor<3x3xf32>) outs(%89 : tensor<3x3xf32>) {
  ^bb0(%in: f32, %in_1: f32, %out: f32):
    %93 = arith.addf %in, %in_1 : f32
    linalg.yield %93 : f32
  } -> tensor<3x3xf32>
  %91 = tensor.empty() : tensor<3x3xcomplex<f32>>
  %92 = linalg.generic {indexing_maps = [#complex, #complex, #complex], iterator_types = ["parallel", "parallel"]} ins(%82, %90 : tensor<3x3xf32>, tensor<3x3xf32>) outs(%91 : tensor<3x3xcomplex<f32>>) {
  ^bb0(%in: f32, %in_1: f32, %out: complex<f32>):
    %93 = complex.create %in, %in_1 : complex<f32>
    linalg.yield %93 : complex<f32>
  } -> tensor<3x3xcomplex<f32>>
  return %35, %43, %68, %92 : tensor<3x4xcomplex<f32>>, tensor<3x4xf32>, tensor<3xcomplex<f32>>, tensor<3x3xcomplex<f32>>
}
