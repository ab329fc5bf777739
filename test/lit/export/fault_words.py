# RUN: env LD_LIBRARY_PATH=%doubles %python %s
"""A kernel's failed check under each host: ahead of a callback, and in a setup."""

import numpy as np
import tk
from callbacks import registered

SOURCE = """
memref.global "private" constant @table : memref<2xi32> = dense<[0, 2]>
func.func @calling(%I: memref<2xi32>, %Y: memref<2xi32>) {
  tk.for %i in 2 parallel {
    %word = memref.load %I[%i] : memref<2xi32>
    %j = arith.index_cast %word : i32 to index
    %y = memref.load %I[%j] : memref<2xi32>
    memref.store %y, %Y[%i] : memref<2xi32>
  }
  tk.call "after"() : () -> ()
  return
}
func.func @prepared(%Y: memref<2xi32>) {
  %table = memref.get_global @table : memref<2xi32>
  %T = tk.alloc : memref<2xi32>
  tk.for %i in 2 parallel {
    %word = memref.load %table[%i] : memref<2xi32>
    %j = arith.index_cast %word : i32 to index
    %t = memref.load %table[%j] : memref<2xi32>
    memref.store %t, %T[%i] : memref<2xi32>
  }
  tk.call "after"() : () -> ()
  tk.for %i in 2 parallel {
    %t = memref.load %T[%i] : memref<2xi32>
    memref.store %t, %Y[%i] : memref<2xi32>
  }
  return
}"""


def refusal(call, *arguments, function):
    try:
        call(*arguments, function=function)
    except tk.Refused as error:
        return str(error)
    raise AssertionError(f"{function} did not fail")


def check(device, host):
    module, y, reached = tk.Module(SOURCE, device, host), np.zeros(2, np.int32), []
    with registered(after=lambda: reached.append(True)):
        message = refusal(module, np.int32([1, 2]), y, function="calling")
        assert "the load at kernel.mlir:7 went out of bounds" in message, message
        for _ in range(2):
            message = refusal(module, y, function="prepared")
            assert "setting up: " in message and "kernel.mlir:19" in message, message
        assert not reached
        module(np.int32([1, 0]), y, function="calling")
    assert y.tolist() == [0, 1] and reached == [True]


for host in ("llvm", "c"):
    check("cpu", host)
    check("rocm", host)
check("sim-cuda", None)
