# RUN: %python %s %t
"""A process uses its MLIR contexts again, and no compilation leaves a trace for the next."""

from pathlib import Path

import tk
from harness import run, write

WEIGHTS = """
func.func @f() -> tensor<4xi32> {{
  %w = arith.constant dense_resource<w> : tensor<4xi32>
  return %w : tensor<4xi32>
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{}" }} }} #-}}"""
STRUCT = """
func.func private @g(!llvm.struct<"pair", ({0}, {0})>)
func.func @f() {{
  return
}}"""
IMPORTED = """
func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}"""
add = Path("add.mlir").read_text()
assert "arith.addf %a, %b" in add
cases = [
    (add, "cuda"),
    (add, "vulkan"),
    (IMPORTED, "cpu"),
    (add, "cpu"),
    (IMPORTED, "rocm"),
    (add.replace("arith.addf %a, %b", "math.tanh %a"), "rocm"),
    (add, "opencl"),
    (WEIGHTS.format("01" * 16), "cpu"),
    (WEIGHTS.format("02" * 16), "cpu"),
    (STRUCT.format("i32"), "cpu"),
    (STRUCT.format("f32"), "cpu"),
]
for source, target in cases:
    write("kernel.mlir", source)
    run(f"tk-translate kernel.mlir --target={target} -o fresh.tkm")
    assert tk.compile_source(source, target) == Path("fresh.tkm").read_bytes(), (source, target)

# More than one context's worth: each message goes once, to the compilation that it is about.
for n in range(70):
    try:
        tk.compile_source(f"func.func @f() {{\n  return %x{n} : i32\n}}", "cpu")
    except tk.Refused as error:
        assert str(error).count("error:") == 1 and f"%x{n} " in str(error), error
    else:
        raise AssertionError(n)
