// The source of a module and an export of format version 1 that hold a constant. Never make them
// again. They were made in this folder, by:
//
//   tk-translate version1_constants.mlir -o version1_constants.tkm --target=cpu:x86-64 \
//     --target=cpu:aarch64 --target=opencl
//   tk-translate version1_constants.mlir -o version1_constants.export --emit=c --target=opencl
func.func @add_steps(%X: tensor<4xi32>) -> tensor<4xi32> {
  %steps = arith.constant dense<[1, 20, 300, 4000]> : tensor<4xi32>
  %Y = arith.addi %X, %steps : tensor<4xi32>
  return %Y : tensor<4xi32>
}
