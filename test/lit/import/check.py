# RUN: %python %s %t
"""tk-run --check on imported functions, whose reference is upstream's own lowering."""

import numpy as np
from harness import refused, result, run, same, save, write

UPSTREAM = "check: the reference is upstream's lowering"


def check(source, arguments="", says=UPSTREAM):
    write("f.mlir", source)
    report = run(f"tk-run f.mlir --check {arguments}")
    assert report.splitlines()[-1].startswith(says) and (says != UPSTREAM or "but" not in report), (
        report
    )


def total(element):
    x, y = f"tensor<?x{element}>", f"tensor<{element}>"
    return f"""func.func @f(%x: {x}, %start: {y}) -> {y} {{
  %y = linalg.reduce {{ arith.addf }} ins(%x : {x}) outs(%start : {y}) dimensions = [0]
  return %y : {y}
}}"""


# The importer adds a reduction's first value last, which here loses the 1. Its own output, with no
# schedule, agrees with that. Only a reference that does not share it can tell.
write("f.mlir", total("f64"))
save(x=np.array([-1e20, 1]), start=np.array(1e20))
run("tk-opt f.mlir --tk-from-linalg -o imported.mlir")
assert "reference" not in run("tk-run imported.mlir x.npy start.npy _ --check")
refused("tk-run f.mlir x.npy start.npy _ --check", "result[] is 0, but the reference is 1")

# Sums that would stop growing in their own type, in linalg and in loops.
save(x=np.ones(5000, np.float16), start=np.zeros((), np.float16))
check(total("f16"), "x.npy start.npy _")
check(total("bf16"), "_:1..2 _ _ --size x.0=5000")
check(
    """func.func @f(%x: tensor<?xf16>) -> tensor<?xf16> {
  %y = linalg.softmax dimension(0) ins(%x : tensor<?xf16>) outs(%x : tensor<?xf16>) -> tensor<?xf16>
  return %y : tensor<?xf16>
}""",
    "_:0..0 _ --size x.0=100000",
)
NESTS = """func.func @f(%x: memref<5000xf16>, %y: memref<f16>) -> f16 {
  %zero = arith.constant 0.0 : f16
  %sum = affine.for %i = 0 to 5000 iter_args(%old = %zero) -> f16 {
    %a = affine.load %x[%i] : memref<5000xf16>
    %b = affine.load %y[] : memref<f16>
    %c = arith.addf %b, %a : f16
    affine.store %c, %y[] : memref<f16>
    %new = arith.addf %old, %a : f16
    EXTRA
    affine.yield %new : f16
  }
  return %sum : f16
}"""
for extra, expected in ("", 5000), ("affine.store %new, %y[] : memref<f16>", 2048):
    write("f.mlir", NESTS.replace("EXTRA", extra))
    same(result("tk-run f.mlir x.npy start.npy _ --check", 2), np.float16(expected))

# Weights, state, scalars, a tensor that is not written, and a division whose result is not used.
weights = np.arange(4096, dtype=np.int32)
check(
    f"""!T = tensor<4096xi32>
ml_program.global private mutable @seen(dense<1> : !T) : !T
func.func @f(%x: !T, %scale: bf16) -> (!T, !T, bf16) {{
  %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : !T
  %old = ml_program.global_load @seen : !T
  %new = arith.addi %old, %w : !T
  ml_program.global_store @seen = %new : !T
  %zeros = tensor.empty() : !T
  %quotient = arith.divsi %w, %x : !T
  %is_zero = arith.cmpi eq, %x, %zeros : !T
  %y = arith.select %is_zero, %old, %quotient : tensor<4096xi1>, !T
  %small = math.expm1 %scale : bf16
  %negative = arith.negf %scale : bf16
  %signed = math.copysign %small, %negative : bf16
  return %y, %old, %signed : !T, !T, bf16
}}""",
    "_:0..3 1e-9 _ _ _ --repeat 3",
)

# What upstream cannot lower is named.
check(
    """func.func @f(%x: tensor<9xf32>) -> tensor<9xf32> {
  %negated = arith.negf %x : tensor<9xf32>
  %y = tm_tensor.sort dimension(0) outs(%negated : tensor<9xf32>) {
  ^bb0(%a: f32, %b: f32):
    %before = arith.cmpf ole, %a, %b : f32
    tm_tensor.yield %before : i1
  } -> tensor<9xf32>
  return %y : tensor<9xf32>
}""",
    says=f"{UPSTREAM}, but tk's for tm_tensor.sort",
)
MIXED = """func.func @f(%x: memref<8xELEMENT>, %y: memref<8xELEMENT>) {
  memref.copy %x, %y : memref<8xELEMENT> to memref<8xELEMENT>
  tk.for %i in 4 KIND {
    %a = memref.load %y[%i] : memref<8xELEMENT>
    %b = arith.addf %a, %a : ELEMENT
    memref.store %b, %y[%i] : memref<8xELEMENT>
  }
  return
}"""
SHARES = "check: the reference shares tk's importer, since upstream's lowering fails: f.mlir:"
for element, kind, says in [
    ("f32", "parallel", f"{UPSTREAM}, but tk's for its own ops"),
    ("f32", "threadIdx.x", f"{SHARES}3:3: it has no lowering for this tk.for"),
    ("vector<3xf32>", "", f"{SHARES}1:1: it lays out vector<3xf32> in another way"),
]:
    check(MIXED.replace("ELEMENT", element).replace("KIND", kind), says=says)
check(
    """func.func @f(%y: memref<2xf32>,
    %w: memref<2xf32> {tk.constant = dense<[1.0, 2.0]> : tensor<2xf32>}) {
  memref.copy %w, %y : memref<2xf32> to memref<2xf32>
  return
}""",
    says=f"{SHARES}1:1: it knows no tk.constant or tk.state",
)
check(
    """func.func @f(%x: memref<?xf32>, %m: index, %n: index) {
  %y = memref.expand_shape %x [[0, 1]] output_shape [%m, %n] : memref<?xf32> into memref<?x?xf32>
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%y : memref<?x?xf32>)
  return
}""",
    "_ 2 3",
    f"{SHARES}2:8: it cannot split an extent in two dynamic ones",
)
check(
    """func.func @f(%x: tensor<5xf32>, %tile: index, %e: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %y = linalg.pack %x padding_value(%zero : f32) inner_dims_pos = [0] inner_tiles = [%tile] into %e
    : tensor<5xf32> -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}""",
    "_ 2 _ _ --size e.0=3,e.1=2",
    f"{UPSTREAM}, but tk's for linalg.pack",
)
