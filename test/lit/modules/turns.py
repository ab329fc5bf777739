# RUN: %python %s
"""Threads that update a module's state or a static slot lose none of their updates."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tk
from callbacks import registered

# Each function counts its calls, and does slow work between reading the count and writing it.
WORK = """
  %n = tk.dim %A[0] : memref<?xi32>
  tk.for %i in %n parallel { memref.store %old, %A[%i] : memref<?xi32> }
  %one = arith.constant 1 : i32
  %first = arith.constant 0 : index
  %copy = memref.load %A[%first] : memref<?xi32>
  %new = arith.addi %copy, %one : i32
"""
SOURCE = f"""
memref.global "private" @count : memref<i32> = dense<0>
func.func @state(%A: memref<?xi32>) {{
  %count = memref.get_global @count : memref<i32>
  %old = memref.load %count[] : memref<i32>
  {WORK}
  memref.store %new, %count[] : memref<i32>
  tk.call "after"() : () -> ()
  return
}}
func.func @slot(%A: memref<?xi32>) {{
  %slot = tk.static_handle : !llvm.ptr
  %old = llvm.load %slot : !llvm.ptr -> i32
  {WORK}
  llvm.store %new, %slot : i32, !llvm.ptr
  tk.call "after"() : () -> ()
  return
}}"""
CALLS = 200
module = tk.Module(SOURCE, "cpu")


def count(function):
    seen = np.empty(1 << 20, np.int32)
    module.call_in_place(seen, function=function)
    return int(seen[0])


with ThreadPoolExecutor(4) as pool:
    with registered(after=lambda: None):
        for function in ("state", "slot"):
            assert sorted(pool.map(count, [function] * CALLS)) == list(range(CALLS)), function

    def call_again_from_callback(function, again):
        pending, inner = [again], []

        def after():
            if pending:
                inner.append(pending.pop()(function))

        with registered(after=after):
            assert (count(function), inner) == (CALLS, [CALLS + 1])

    call_again_from_callback("state", count)
    call_again_from_callback("slot", lambda function: pool.submit(count, function).result(60))
