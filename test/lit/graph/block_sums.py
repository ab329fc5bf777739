# RUN: %python %s %t
"""Sums of blocks that a second stage scales are computed in that stage, and never stored."""

from harness import run, write

BYTE = "%w = memref.load %W[%j, %b, %e] : !W"
NIBBLE = """%place = arith.remui %e, %c16 : index
    %byte = memref.load %W[%j, %b, %place] : !W
    %is_low = arith.cmpi ult, %e, %c16 : index
    %low = arith.andi %byte, %c15 : i8
    %high = arith.shrui %byte, %c4 : i8
    %code = arith.select %is_low, %low, %high : i8
    %w = arith.subi %code, %c8 : i8"""
INTEGERS = """%wide_x = arith.extsi %x : i8 to i32
    %wide_w = arith.extsi %w : i8 to i32
    %p = arith.muli %wide_x, %wide_w : i32"""
FLOATS = """%wide_w = arith.sitofp %w : i8 to f32
    %p = arith.mulf %x, %wide_w : f32"""


def product(rows, depth, weight, kind):
    is_float = kind == "f32"
    return f"""
!X = memref<{rows}x5x{depth}x{"f32" if is_float else "i8"}>
!W = memref<19x5x{16 if weight == NIBBLE else depth}xi8>
!D = memref<{rows}x19x5x{kind}>
!Y = memref<{rows}x19xf32>
func.func @product(%X: !X, %W: !W, %S: memref<19x5xf32>, %Y: !Y) {{
  %c16 = arith.constant 16 : index
  %c4 = arith.constant 4 : i8
  %c8 = arith.constant 8 : i8
  %c15 = arith.constant 15 : i8
  %D = tk.alloc : !D
  tk.compute "D" %D[%i, %j, %b] reduce add(%e in {depth}) : !D {{
    %x = memref.load %X[%i, %b, %e] : !X
    {weight}
    {FLOATS if is_float else INTEGERS}
    tk.yield %p : {kind}
  }}
  tk.compute "Y" %Y[%i, %j] reduce add(%b in 5) : !Y {{
    %d = memref.load %D[%i, %j, %b] : !D
    {"" if is_float else "%sum = arith.sitofp %d : i32 to f32"}
    %s = memref.load %S[%j, %b] : memref<19x5xf32>
    %term = arith.mulf {"%d" if is_float else "%sum"}, %s : f32
    tk.yield %term : f32
  }}
  return
}}"""


for *form, stages in (
    (1, 32, NIBBLE, "i32", 1),
    (9, 15, BYTE, "i32", 1),
    (2, 66, BYTE, "i32", 2),
    (16, 32, NIBBLE, "f32", 1),
    (15, 32, BYTE, "f32", 2),
):
    write("product.mlir", product(*form))
    target = "=target=cpu:x86-64-v3"
    text = run(f"tk-opt product.mlir --tk-inline-stages{target} --tk-find-dots{target}")
    assert text.count("tk.compute") == stages and ("tk.dot" in text) == ("i32" in form), text
    run("tk-run product.mlir --check _:-128..128 _:-128..128 _ _")
