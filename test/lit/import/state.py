# RUN: env LD_LIBRARY_PATH=%doubles %python %s %t
"""Mutable globals are the module's state: shared by its functions, and kept for each device."""

import numpy as np
import tk
from callbacks import refusal
from harness import run, same, write

SOURCE = """
!row = tensor<4xf32>
ml_program.global private mutable @a(dense<[1.0, 2.0, 3.0, 4.0]> : !row) : !row
ml_program.global private mutable @b(dense<[1.0, 2.0, 3.0, 4.0]> : !row) : !row
ml_program.global private mutable @never_stored(dense<[10.0, 20.0, 30.0, 40.0]> : !row) : !row
ml_program.global private mutable @cache : tensor<3x4xf32>
ml_program.global private mutable @calls(7 : i32) : i32
memref.global "private" @total : memref<4xf32> = dense<0.5>

func.func @peek() -> (!row, !row) {
  %a = ml_program.global_load @a : !row
  %b = ml_program.global_load @b : !row
  return %a, %b : !row, !row
}

// What was loaded keeps its value after the store.
func.func @step() -> (!row, i32) {
  %a = ml_program.global_load @a : !row
  %step = ml_program.global_load @never_stored : !row
  %next = arith.addf %a, %step : !row
  ml_program.global_store @a = %next : !row
  %calls = ml_program.global_load @calls : i32
  %one = arith.constant 1 : i32
  %more = arith.addi %calls, %one : i32
  ml_program.global_store @calls = %more : i32
  return %a, %calls : !row, i32
}

func.func @swap() {
  %a = ml_program.global_load @a : !row
  %b = ml_program.global_load @b : !row
  ml_program.global_store @a = %b : !row
  ml_program.global_store @b = %a : !row
  return
}

func.func @reverse() {
  %a = ml_program.global_load @a : !row
  %empty = tensor.empty() : !row
  %reversed = linalg.generic {indexing_maps = [affine_map<(i) -> (3 - i)>, affine_map<(i) -> (i)>],
                              iterator_types = ["parallel"]} ins(%a : !row) outs(%empty : !row) {
  ^bb0(%x: f32, %unused: f32):
    linalg.yield %x : f32
  } -> !row
  ml_program.global_store @a = %reversed : !row
  return
}

// The second update is of the value, and must not reach the state.
func.func @append(%at: index, %row: !row) -> tensor<3x4xf32> {
  %old = ml_program.global_load @cache : tensor<3x4xf32>
  %new = tensor.insert_slice %row into %old[%at, 0] [1, 4] [1, 1] : !row into tensor<3x4xf32>
  ml_program.global_store @cache = %new : tensor<3x4xf32>
  %corner = arith.constant 0 : index
  %mark = arith.constant -1.0 : f32
  %marked = tensor.insert %mark into %new[%at, %corner] : tensor<3x4xf32>
  return %marked : tensor<3x4xf32>
}

// Its second stage is what refuses a short Y.
func.func @accumulate(%X: memref<4xf32>, %Y: memref<?xf32>) {
  %total = memref.get_global @total : memref<4xf32>
  linalg.add ins(%X, %total : memref<4xf32>, memref<4xf32>) outs(%total : memref<4xf32>)
  tk.for %i in 4 {
    %t = memref.load %total[%i] : memref<4xf32>
    memref.store %t, %Y[%i] : memref<?xf32>
  }
  return
}"""
FIRST = np.array([1, 2, 3, 4], np.float32)


def check(module):
    a, b, calls = tk.poison(4), tk.poison(4), tk.poison(dtype=np.int32)
    for n in range(2):
        module(a, calls, function="step")
        same(a, FIRST * (1 + 10 * n))
        assert calls == 7 + n
    module(function="reverse")
    module(function="swap")
    module(a, b, function="peek")
    same(a, FIRST)
    same(b, 21 * FIRST[::-1])

    cache, seen = np.zeros((3, 4), np.float32), tk.poison(3, 4)
    for at in (2, 0):
        module(at, FIRST + at, seen, function="append")
        cache[at] = FIRST + at
        expected = cache.copy()
        expected[at, 0] = -1
        same(seen, expected)
        with refusal("past the end"):
            module(3, FIRST, seen, function="append")

    for n in (1, 2):
        module(FIRST, a, function="accumulate")
        same(a, 0.5 + n * FIRST)
        with refusal("past the end of Y"):
            module(FIRST, tk.poison(3), function="accumulate")


for device, host in [
    ("cpu", None),
    ("cpu", "llvm"),
    *((d, None) for d in ("vulkan", "opencl", "cuda", "rocm")),
]:
    check(tk.Module(SOURCE, device, host))

# Appending copies none of the cache, and what nothing stores to is a constant.
write("state.mlir", SOURCE)
imported = run("tk-opt state.mlir --tk-from-linalg")
append = imported[imported.index("@append") : imported.index("@accumulate")]
writes = [line for line in append.splitlines() if "tk.compute" in line and " %arg3[" in line]
assert not writes, append
assert "tk.constant = dense<[1.000000e+01" in imported
