# RUN: %python %s cpu vulkan
"""No fusion, folding or setup carries an access ahead of the assertion that guards it."""

import sys

import numpy as np
import tk
from callbacks import refusal
from tk import numbers, poison

IDS, TABLE, ROWS = "tensor<64xi64>", "tensor<4x16xf32>", "tensor<64x16xf32>"
FAR = 1 << 40


def lookup(ids):
    """`ids` defines %ids, which is a result too, so that it is not simply inlined."""
    values = numbers(4, 16).tolist()
    return f"""
func.func @f(%given: {IDS}) -> ({ROWS}, {IDS}) {{
  %table = arith.constant dense<{values}> : {TABLE}
  %c4 = arith.constant 4 : index
  {ids}
  %y = tensor.generate {{
  ^bb0(%i: index, %j: index):
    %id = tensor.extract %ids[%i] : {IDS}
    %row = arith.index_cast %id : i64 to index
    %known = arith.cmpi ult, %row, %c4 : index
    cf.assert %known, "no such row"
    %x = tensor.extract %table[%row, %j] : {TABLE}
    tensor.yield %x : f32
  }} : {ROWS}
  return %y, %ids : {ROWS}, {IDS}
}}"""


for device in sys.argv[1:]:
    given, y, ids = np.arange(64) % 2, poison(64, 16), poison(64, dtype=np.int64)
    computed = tk.Module(lookup(f"%ids = arith.addi %given, %given : {IDS}"), device)
    computed(given, y, ids)
    np.testing.assert_array_equal(y, numbers(4, 16)[2 * given])
    given[40] = FAR
    constant = tk.Module(lookup(f"%ids = arith.constant dense<{given.tolist()}> : {IDS}"), device)
    for kernel in computed, constant:
        with refusal("no such row"):
            kernel(given, y, ids)
