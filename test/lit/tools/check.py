# RUN: %python %s %t
"""--check passes what rounding explains, and fails the rest."""

import numpy as np
from harness import DEVICES, INCREMENT, refused, result, run, same, save, write


def scaled_by_sum(element, conversion):
    """Y = X * sum(S). The schedule sums S by columns, which loses what the reference keeps."""
    y = f"memref<?x{element}>"
    return f"""
    func.func @f(%S: memref<2x2xf32>, %X: memref<?xf32> {{tk.shape = "N"}},
                 %Y: {y} {{tk.name = "Y", tk.shape = "N"}}) {{
      %sum = tk.alloc : memref<f32>
      tk.compute "sum" %sum[] reduce add(%i in 2, %j in 2) : memref<f32> {{
        %s = memref.load %S[%i, %j] : memref<2x2xf32>
        tk.yield %s : f32
      }}
      tk.compute "Y" %Y[%n] : {y} {{
        %s = memref.load %sum[] : memref<f32>
        %x = memref.load %X[%n] : memref<?xf32>
        %p = arith.mulf %x, %s : f32
        %y = {conversion} %p : f32 to {element}
        tk.yield %y : {element}
      }}
      return
    }}
    tk.schedule @f for "cpu" {{
      %i, %j = tk.loops "sum"
      tk.reorder %j, %i
    }}"""


write("f32.mlir", scaled_by_sum("f32", "arith.bitcast"))
write("f16.mlir", scaled_by_sum("f16", "arith.truncf"))
write("i32.mlir", scaled_by_sum("i32", "arith.fptosi"))
save(
    half=np.float32([[1e9, -1e9], [1, 1]]),  # 1 by columns, and 2 in truth
    nearly=np.float32([[1e9, -1e9], [1, 1e6]]),  # 1000000 and 1000001
    overflow=np.float32([[3e38, -3e38], [3e38, 0]]),  # inf and 3e38
    invalid=np.float32([[3e38, -np.inf], [3e38, 0]]),  # NaN and -inf
    exact=np.float32([[1, 0], [0, 0]]),
    x=np.float32([0, 1, 3, 2]),
    one=np.float32([1]),
    tiny=np.full(1000, 1e-6, np.float32),
    special=np.float32([np.nan, np.inf, -np.inf, 1]),
)

refused(
    "tk-run f32.mlir half.npy x.npy _ --check --bench --save 2=out.npy",
    "check: Y differs in 3 of 4 elements (rtol 0.0001, atol 0.0004)\n"
    "  first: Y[1] is 1, but the reference is 2 (off by 1)\n"
    "  worst: Y[2] is 3, but the reference is 6 (off by 3)\n"
    "tk-run: error: check failed: f differs from its reference\n",
)

# Small values, like those of a long softmax, are held to their own scale.
refused("tk-run f32.mlir half.npy tiny.npy _ --check", "Y[0] is 1e-06, but the reference is 2e-06")
refused("tk-run f16.mlir half.npy tiny.npy _ --check", "differs in 1000 of 1000 elements")

# In 16 bits, a row far above the others has a scale of its own, and does not lend it to them.
write(
    "rows.mlir",
    """!T = memref<3x16xf16>
    func.func @f(%S: memref<3x16x2x2xf32>, %Y: !T {tk.name = "Y"}) {
      %sum = tk.alloc : memref<3x16xf32>
      tk.compute "sum" %sum[%r, %c] reduce add(%i in 2, %j in 2) : memref<3x16xf32> {
        %s = memref.load %S[%r, %c, %i, %j] : memref<3x16x2x2xf32>
        tk.yield %s : f32
      }
      tk.compute "Y" %Y[%r, %c] : !T {
        %s = memref.load %sum[%r, %c] : memref<3x16xf32>
        %y = arith.truncf %s : f32 to f16
        tk.yield %y : f16
      }
      return
    }
    tk.schedule @f for "cpu" {
      %r, %c, %i, %j = tk.loops "sum"
      tk.reorder %j, %i
    }""",
)
terms = np.ones((2, 3, 16, 2, 2), np.float32)
terms[:, 0] = 4000
terms[0, 0, 0] = terms[1, 1, 0] = [[1e9, -1e9], [1, 1]]
save(in_large_row=terms[0], in_small_row=terms[1])
run("tk-run rows.mlir in_large_row.npy _ --check")
refused("tk-run rows.mlir in_small_row.npy _ --check", "Y[1, 0] is 1, but the reference is 2")

assert run("tk-run f32.mlir nearly.npy one.npy _ --check").startswith(
    "check: Y ok, largest error 1 "
)
refused("tk-run f32.mlir nearly.npy one.npy _ --check --rtol 0", "(rtol 0, atol 0)")
run("tk-run f32.mlir half.npy x.npy _ --check --rtol 0.5 --atol 0")
run("tk-run f32.mlir half.npy x.npy _ --check --rtol 0 --atol 3")
refused("tk-run f32.mlir half.npy x.npy _ --check --rtol 0 --atol 2.5", "differs in 1 of 4")

# No tolerance covers an integer, an infinity or a NaN.
LAX = "--check --rtol 10 --atol 1e300"
refused(f"tk-run i32.mlir nearly.npy one.npy _ {LAX}", "is 1000000, but the reference is 1000001")
refused(f"tk-run f32.mlir overflow.npy one.npy _ {LAX}", "is inf, but the reference is 3e+38")
refused(f"tk-run f32.mlir invalid.npy one.npy _ {LAX}", "is nan, but the reference is -inf")
assert run("tk-run i32.mlir exact.npy x.npy _ --check") == "check: Y ok, largest error 0\n"
assert "1 of 4 elements are NaN in both" in run("tk-run f32.mlir exact.npy special.npy _ --check")

# Long sums pass in whatever order a device takes them, though their terms cancel.
write(
    "sum.mlir",
    """
func.func @sum(%X: memref<?x?xf32> {tk.shape = "R,C"}, %Y: memref<?xf32> {tk.shape = "R"}) {
  %C = tk.dim %X[1] : memref<?x?xf32>
  tk.compute "Y" %Y[%r] reduce add(%c in %C) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    tk.yield %x : f32
  }
  return
}""",
)
for device in DEVICES:
    for sizes in ["R=1,C=4000000", "R=1,C=4000000 _:0..1 _", "R=1000,C=4096"]:
        run(f"tk-run sum.mlir --device {device} --check --size {sizes}")

# The reference starts from the same input, and is called as often.
write("increment.mlir", INCREMENT)
for device in DEVICES:
    command = f"tk-run increment.mlir x.npy --device {device} --repeat 3 --check"
    same(result(command, 0), np.float32([3, 4, 6, 5]))

# Every written argument is compared.
write(
    "two.mlir",
    """
func.func @two(%A: memref<f32>, %B: memref<f32>, %C: memref<f32>) {
  %a = memref.load %A[] : memref<f32>
  memref.store %a, %B[] : memref<f32>
  memref.store %a, %C[] : memref<f32>
  return
}""",
)
lines = run("tk-run two.mlir --check").splitlines()
assert [line.split(",")[0] for line in lines] == ["check: B ok", "check: C ok"]
