# RUN: %python %s %t
"""tk-run's =N passes one tensor for two parameters."""

import harness
import numpy as np

a, b = np.float32([1, 2, 3]), np.float32([10, 20, 30])
harness.save(a=a, b=b)
for device in harness.DEVICES:
    command = f"tk-run add.mlir --device={device} a.npy b.npy =0 --repeat 3 --check"
    for argument in 0, 2:
        harness.same(harness.result(command, argument), a + 3 * b)
harness.run("tk-run add.mlir _ =0 =1 --size N=5 --check")

harness.refused("tk-run matmul.mlir _ _ =0 --size M=4,N=4,K=4", "it is written, but overlaps")
for wrong in "=2", "=-1", "=", "=A":
    harness.refused(
        f"tk-run add.mlir a.npy b.npy {wrong}",
        f"argument 2 (C = {wrong}): =N stands for a tensor, and needs the number of an earlier one",
    )

# The copy of a cache is not even launched.
harness.write(
    "append.mlir",
    """func.func @main(%cache: tensor<900x64xf32>, %row: tensor<64xf32>) -> tensor<900x64xf32> {
      %new = tensor.insert_slice %row into %cache[2, 0] [1, 64] [1, 1]
          : tensor<64xf32> into tensor<900x64xf32>
      return %new : tensor<900x64xf32>
    }""",
)
assert " in 2 launches " in harness.run("tk-run append.mlir _ _ _ --profile")
assert " in 1 launch " in harness.run("tk-run append.mlir _ _ =0 --profile")
