# RUN: %python %s %t
"""What the tools say of an imported program is in that program's terms."""

import re

import numpy as np
from harness import execute, refused, result, run, same, save, write

V = "tensor<?xf32>"
SLICE = f"%y = tensor.extract_slice %a[2] [3] [1] : {V} to tensor<3xf32>"
CASES = [
    (f"%y = tensor.concat dim(0) %a, %b : ({V}, {V}) -> tensor<3xf32>", "tensor<3xf32>"),
    (f"%y = tensor.cast %a : {V} to tensor<3xf32>", "tensor<3xf32>"),
    (SLICE, "tensor<3xf32>"),
    (f"%y = arith.addf %a, %b : {V}", V),
    (
        f"""%s = arith.truncf %a : {V} to tensor<?xf8E5M2FNUZ>
        %y = arith.extf %s : tensor<?xf8E5M2FNUZ> to {V}""",
        V,
    ),
    (
        f"%u = tensor.cast %a : {V} to tensor<*xf32>\n%y = tensor.cast %b : {V} to tensor<*xf32>",
        "tensor<*xf32>",
    ),
    (
        f"""%c = tensor.concat dim(0) %a, %a : ({V}, {V}) -> {V}
        %d = tensor.concat dim(0) %a, %b : ({V}, {V}) -> {V}
        %y = arith.addf %c, %d : {V}""",
        V,
    ),
]
save(a=np.ones(4, np.float32), b=np.ones(5, np.float32))
for body, returned in CASES:
    write(
        "f.mlir",
        f"func.func @f(%a: {V}, %b: {V}) -> {returned} {{\n{body}\nreturn %y : {returned}\n}}",
    )
    process = execute("tk-run f.mlir a.npy b.npy _")
    assert process.returncode == 1 and "error: " in process.stderr, process
    assert not re.search(r"memref|buffer|linalg|scf\.|tk\.", process.stderr), process.stderr

# Bytecode starts with four bytes of magic and its version, which is doubled and has 1 added.
Z = "tensor<?x?xcomplex<f32>>"
write("same.mlir", f"func.func @f(%z: {Z}) -> {Z} {{ return %z : {Z} }}")
run("tk-opt same.mlir --emit-bytecode -o same.mlirbc")
with open("same.mlirbc", "rb") as file:
    old = file.read()
write("newer.mlirbc", old[:4] + bytes([old[4] + 2]) + old[5:])
refused(
    "tk-translate newer.mlirbc -o f.tkm", "if a newer MLIR than 22 wrote it, export text instead"
)

# tk-run reads a complex array as its pairs of floats.
z = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
for order in "CF":
    save(z=z.view(np.complex64)[..., 0].copy(order))
    same(result("tk-run same.mlirbc z.npy _", 1), z)
