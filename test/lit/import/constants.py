# RUN: env LD_LIBRARY_PATH=%doubles %python %s %t
"""Weights travel in the module, once, and reach every device and every kind of host."""

from pathlib import Path

import numpy as np
import tk
from harness import result, run, same, save, write

WEIGHTS = tk.numbers(300, 40)
SOURCE = f"""
func.func @f(%x: tensor<40xf32>) -> tensor<300xf32> {{
  %w = arith.constant dense<"0x{WEIGHTS.tobytes().hex()}"> : tensor<300x40xf32>
  %zeros = arith.constant dense<0.0> : tensor<300xf32>
  %y = linalg.matvec ins(%w, %x : tensor<300x40xf32>, tensor<40xf32>)
      outs(%zeros : tensor<300xf32>) -> tensor<300xf32>
  return %y : tensor<300xf32>
}}"""
x = tk.numbers(40)

for device, host in [("cpu", "llvm"), ("cpu", "c"), ("opencl", None), ("cuda", None)]:
    module = tk.Module(SOURCE, device, host)
    for _ in range(2):
        y = tk.poison(300)
        module(x, y)
        same(y, WEIGHTS @ x)

write("f.mlir", SOURCE)
save(x=x)
run("tk-translate f.mlir --target=cpu --target=vulkan -o both.tkm")
assert Path("both.tkm").read_bytes().count(WEIGHTS.tobytes()) == 1
run("tk-translate f.mlir --defer -o deferred.tkm")
same(result("tk-run deferred.tkm x.npy _", 1), WEIGHTS @ x)

# Written by hand, with more constants than a caller could pass.
COUNT, TYPE = 70, "memref<2xi16>"
parameters = "".join(
    f", %W{n}: {TYPE} {{tk.constant = dense<[{n}, {n % 2}]> : tensor<2xi16>}}" for n in range(COUNT)
)
body = "".join(
    f"%w{n} = memref.load %W{n}[%i] : {TYPE}\n%s{n + 1} = arith.addi %s{n}, %w{n} : i16\n"
    for n in range(COUNT)
)
write(
    "many.mlir",
    f"""func.func @many(%s0: i16, %Y: {TYPE}{parameters}) {{
      tk.compute "Y" %Y[%i] : {TYPE} {{ {body} tk.yield %s{COUNT} : i16 }}
      return
    }}""",
)
same(result("tk-run many.mlir 1 _", 1), np.array([1 + sum(range(COUNT)), 36], np.int16))
