# RUN: %python %s %t
"""Tensors of 4-bit elements: rows of odd length, views, stores from many threads, and constants."""

import numpy as np
from harness import refused, result, run, same, save, write

random = np.random.default_rng(0)
DEVICES = ["cpu", "vulkan", "opencl", "sim", "sim --target rocm"]


def wrapped(x):
    return ((x.astype(int) + 8) % 16 - 8).astype("i1")


def module(name, source):
    """Compiles once for each device, and gives a function that runs one of its functions on all."""
    write(f"{name}.mlir", source)
    targets = " ".join(f"--target {each}" for each in ("cpu", "vulkan", "opencl"))
    run(f"tk-translate {name}.mlir {targets} -o {name}.tkm")

    def check(function, arguments, output, expected, devices=DEVICES):
        for device in devices:
            file = f"{name}.mlir" if "sim" in device else f"{name}.tkm"
            command = f"tk-run {file} --function {function} {arguments} --device {device}"
            same(result(command, output), expected)

    return check


M, ANY = "memref<?x?xi4>", "memref<?x?xi4, strided<[?, ?], offset: ?>>"
SHAPE = '{tk.shape = "R,C"}'
check = module(
    "rows",
    f"""
func.func @add(%X: {M} {SHAPE}, %Y: {M} {SHAPE}, %v: i4) {{
  tk.compute "Y" %Y[%i, %j] : {M} {{
    %x = memref.load %X[%i, %j] : {M}
    %y = memref.load %Y[%i, %j] : {M}
    %s = arith.addi %x, %y : i4
    %t = arith.addi %s, %v : i4
    tk.yield %t : i4
  }}
  return
}}""",
)
for shape in [(5, 38), (3, 7), (0, 3)]:
    x, y = random.integers(-8, 8, (2, *shape), "i1")
    save(x=x, y=y)
    check("add", "x.npy y.npy 15", "Y", wrapped(x + y - 1), DEVICES[: 5 if shape[0] else 1])
check("add", "x.npy =0 1", "Y", x, ["cpu"])

S, PART = "memref<6x10xi4>", "memref<2x3xi4, strided<[20, 1], offset: 13>>"
ROW, PAIRS = "memref<10xi4, strided<[1], offset: ?>>", "memref<30xvector<2xi4>>"
table = random.integers(-8, 8, 15, "i1")
check = module(
    "views",
    f"""
func.func @loop(%X: {S}) {{
  %flat = memref.collapse_shape %X [[0, 1]] : {S} into memref<60xi4>
  tk.for %i in 59 parallel {{
    %x = memref.load %flat[%i] : memref<60xi4>
    %y = arith.muli %x, %x : i4
    memref.store %y, %flat[%i] : memref<60xi4>
  }}
  return
}}
func.func @part(%X: {S}, %Y: {S}) {{
  %part = memref.subview %Y[1, 3] [2, 3] [2, 1] : {S} to {PART}
  %T = memref.transpose %X (i, j) -> (j, i) : {S} to memref<10x6xi4, strided<[1, 10]>>
  tk.compute "part" %part[%i, %j] reduce max(%k in 2) onto : {PART} {{
    %r = arith.addi %i, %k : index
    %x = memref.load %T[%r, %j] : memref<10x6xi4, strided<[1, 10]>>
    tk.yield %x : i4
  }}
  return
}}
func.func @append(%At: memref<index>, %X: memref<10xi8>, %Y: {S}) {{
  %at = memref.load %At[] : memref<index>
  %row = memref.subview %Y[%at, 0] [1, 10] [1, 1] : {S} to {ROW}
  tk.compute "row" %row[%j] : {ROW} {{
    %x = memref.load %X[%j] : memref<10xi8>
    %y = arith.trunci %x : i8 to i4
    tk.yield %y : i4
  }}
  return
}}
func.func @strided(%X: {ANY} {SHAPE}, %Y: {ANY} {SHAPE}) {{
  tk.compute "Y" %Y[%i, %j] : {ANY} {{
    %x = memref.load %X[%i, %j] : {ANY}
    tk.yield %x : i4
  }}
  return
}}
func.func @pairs(%X: memref<60xi4>, %Y: {PAIRS}) {{
  tk.compute "Y" %Y[%i] : {PAIRS} {{
    %j = arith.addi %i, %i : index
    %x = vector.load %X[%j] : memref<60xi4>, vector<2xi4>
    %y = vector.shuffle %x, %x [1, 0] : vector<2xi4>, vector<2xi4>
    tk.yield %y : vector<2xi4>
  }}
  return
}}
func.func @constants(%x: tensor<15xi4>) -> tensor<15xf32> {{
  %table = arith.constant dense<{table.tolist()}> : tensor<15xi4>
  %reals = arith.constant dense<[{", ".join(["0.5", "-6.0", "3.0"] * 5)}]> : tensor<15xf4E2M1FN>
  %scales = arith.constant dense<[{", ".join(["0.25", "448.0", "1.0"] * 5)}]> : tensor<15xf8E4M3FN>
  %sum = arith.addi %x, %table : tensor<15xi4>
  %a = arith.sitofp %sum : tensor<15xi4> to tensor<15xf32>
  %b = arith.extf %reals : tensor<15xf4E2M1FN> to tensor<15xf32>
  %c = arith.extf %scales : tensor<15xf8E4M3FN> to tensor<15xf32>
  %ab = arith.mulf %a, %b : tensor<15xf32>
  %y = arith.mulf %ab, %c : tensor<15xf32>
  return %y : tensor<15xf32>
}}""",
)
x, y = random.integers(-8, 8, (2, 6, 10), "i1")
save(x=x, y=y, flat=x.ravel(), at=np.int64(4), row=x[0], short=x.ravel()[:15], odd=x[:, :7])
check("loop", "x.npy", "X", np.append(wrapped(x * x).ravel()[:-1], x[-1, -1]).reshape(6, 10))
expected = y.copy()
expected[1:4:2, 3:6] = np.maximum.reduce([y[1:4:2, 3:6], x.T[:2, :3], x.T[1:3, :3]])
check("part", "x.npy y.npy", "Y", expected, DEVICES[:2])
check("append", "at.npy row.npy y.npy", "Y", np.vstack([y[:4], x[0], y[5]]), DEVICES[:2])
check("strided", "odd.npy _", "Y", x[:, :7], DEVICES[:2])
check("pairs", "flat.npy _", "Y", x.reshape(30, 2)[:, ::-1], DEVICES[:2])
expected = wrapped(x.ravel()[:15] + table) * np.float32([0.125, -2688, 3] * 5)
check("constants", "short.npy _", "result", expected, DEVICES[:2])
assert "check: result ok" in run("tk-run views.mlir --function constants --check")

# A resource may hold its elements in either way, and a splat fills its bytes.
T = "memref<5xi4>"
write(
    "weights.mlir",
    f"""
func.func @f(%Y: memref<5xi4>, %A: {T} {{tk.constant = dense_resource<padded> : tensor<5xi4>}},
             %B: {T} {{tk.constant = dense_resource<packed> : tensor<5xi4>}},
             %C: {T} {{tk.state = dense<3> : tensor<5xi4>}}) {{
  tk.compute "Y" %Y[%i] : {T} {{
    %a = memref.load %A[%i] : {T}
    %b = memref.load %B[%i] : {T}
    %c = memref.load %C[%i] : {T}
    %ab = arith.muli %a, %b : i4
    %y = arith.addi %ab, %c : i4
    tk.yield %y : i4
  }}
  return
}}
{{-# dialect_resources: {{ builtin: {{
  padded: "0x01000000010203040F", packed: "0x01000000213405"
}} }} #-}}
""",
)
same(result("tk-run weights.mlir", "Y"), wrapped(np.int8([1, 4, 12, 12, -5]) + 3))

save(wide=np.full((1, 2), 16, "u1"))
refused("tk-run rows.tkm wide.npy _ 0", "element [0, 0] is 16, which has more than 4 bits")
refused("tk-run rows.tkm x.npy y.npy 16", "expected an i4, from -8 to 15, but got 16")
