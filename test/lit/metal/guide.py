# RUN: %python %s %t
"""What a host must do besides dispatching, as the guide says; and what the stand-in catches."""

import sys

import as_cpp
import host
import numpy as np
import tk
from numpy.testing import assert_allclose, assert_array_equal, assert_raises, assert_raises_regex
from tk import numbers, poison

device = host.Device(as_cpp.Compiler(sys.argv[1]))


def check_constants(count, form):
    """Small ones are printed in the signature, and large ones follow the program."""
    weights, codes, bits = numbers(count), numbers(count, high=8, dtype=np.int8), numbers(count) > 0
    elements = {"f32": form(weights), "i4": codes.tolist(), "i1": str(bits.tolist()).lower()}
    constants = "".join(
        f"%{kind} = arith.constant dense<{text}> : tensor<{count}x{kind}>\n"
        for kind, text in elements.items()
    )
    floats, same = f"tensor<{count}xf32>", ", ".join(["affine_map<(i) -> (i)>"] * 4)
    x, y = numbers(count, low=0), poison(count)
    device.load(f"""
    func.func @f(%x: {floats}) -> {floats} {{
      {constants}
      %once = linalg.exp ins(%f32 : {floats}) outs(%f32 : {floats}) -> {floats}
      %y = linalg.generic {{indexing_maps = [{same}], iterator_types = ["parallel"]}}
          ins(%once, %i4, %i1 : {floats}, tensor<{count}xi4>, tensor<{count}xi1>)
          outs(%x : {floats}) {{
      ^bb0(%w: f32, %code: i4, %bit: i1, %old: f32):
        %wide = arith.sitofp %code : i4 to f32
        %chosen = arith.select %bit, %w, %wide : f32
        %new = arith.mulf %old, %chosen : f32
        linalg.yield %new : f32
      }} -> {floats}
      return %y : {floats}
    }}""")(x, y)
    assert_allclose(y, x * np.where(bits, np.exp(weights), codes), rtol=1e-6)


def check_state():
    counting = """
    func.func @{}(%Y: memref<3xi32>) {{
      %total = memref.get_global @total : memref<3xi32>
      tk.for %i in 3 threadIdx.x {{
        %old = memref.load %total[%i] : memref<3xi32>
        %new = arith.{} %old, %old : i32
        memref.store %new, %total[%i] : memref<3xi32>
        memref.store %new, %Y[%i] : memref<3xi32>
      }}
      return
    }}"""
    total = 'memref.global "private" @total : memref<3xi32> = dense<10>'
    module = device.load(
        total + counting.format("twice", "addi") + counting.format("square", "muli")
    )
    y = poison(3, dtype=np.int32)
    for function, expected in ("twice", 20), ("square", 400), ("twice", 800):
        module(y, function=function)
        assert_array_equal(y, expected)


def check_nibbles():
    module = device.load("""
    func.func @f(%X: memref<?xi4> {tk.shape = "N"}, %Y: memref<?xi4> {tk.shape = "N"}) {
      tk.compute "Y" %Y[%i] : memref<?xi4> {
        %x = memref.load %X[%i] : memref<?xi4>
        %y = arith.addi %x, %x : i4
        tk.yield %y : i4
      }
      return
    }""")
    x, y = np.arange(256, dtype=np.uint8), poison(256, dtype=np.uint8)
    module(x, y)
    assert_array_equal(y, x << 1 & 0xEE)


def check_host_ops():
    module = device.load("""
    func.func @f(%X: memref<i32>, %Y: memref<?xi64>) {
      %slot = tk.static_handle : !llvm.ptr
      tk.once {
        %x = memref.load %X[] : memref<i32>
        %made = tk.call "make"(%x) : (i32) -> i64
        llvm.store %made, %slot : i64, !llvm.ptr
      }
      %kept = llvm.load %slot : !llvm.ptr -> i64
      %workers = tk.workers
      %count = arith.index_cast %workers : index to i64
      tk.compute "Y" %Y[%i] : memref<?xi64> {
        %y = arith.addi %kept, %count : i64
        tk.yield %y : i64
      }
      return
    }""")
    module.callbacks["make"], y = lambda x: x << 40, poison(5, dtype=np.int64)
    for x in -3, 7:
        module(np.array(x, np.int32), y)
        assert_array_equal(y, (-3 << 40) + host.WORKERS)


def check_in_place():
    module = device.load("""
    func.func @f(%cache: tensor<?xf32>, %new: tensor<2xf32>) -> tensor<?xf32> {
      %updated = tensor.insert_slice %new into %cache[1] [2] [1] : tensor<2xf32> into tensor<?xf32>
      return %updated : tensor<?xf32>
    }""")
    cache, new, y = numbers(300), poison(2), numbers(300, low=0)
    expected = [cache[0], *new, *cache[3:]]
    for result in y, cache:
        module(cache, new, result)
        assert_array_equal(result, expected)


GATHER = """
func.func @f(%X: memref<64xf32>, %I: memref<64xi32>, %Y: memref<64xf32>) {
  %staged = tk.alloc shared : memref<64xf32>
  tk.for %t in 64 threadIdx.x {
    %x = memref.load %X[%t] : memref<64xf32>
    memref.store %x, %staged[%t] : memref<64xf32>
  }
  tk.for %t in 64 threadIdx.x {
    %word = memref.load %I[%t] : memref<64xi32>
    %i = arith.index_cast %word : i32 to index
    %x = memref.load %staged[%i] : memref<64xf32>
    memref.store %x, %Y[%t] : memref<64xf32>
  }
  return
}"""


def check_faults_and_planted_errors():
    source = tk.compile_source(GATHER, "metal", "metal").decode()
    x, order = numbers(64), np.arange(64, dtype=np.int32)[::-1].copy()

    def run(old="", new="", order=order):
        text, y = source.replace(old, new), poison(64)
        host.Source(text, device.compiler.load(text))(x, order, y)
        assert_array_equal(y, x[::-1])

    run()
    assert_raises_regex(tk.Refused, "the load at kernel.mlir:11 went out of", run, order=order + 1)
    barrier = "threadgroup_barrier("
    assert_raises_regex(AssertionError, "not equal", run, barrier, "(void)(")
    assert_raises(as_cpp.Diverged, run, barrier, f"if (gl_LocalInvocationID.x) {barrier}")
    assert_raises_regex(AssertionError, "not equal", run, "groups of 64 by", "groups of 32 by")


check_constants(5, lambda weights: weights.tolist())
check_constants(301, lambda weights: weights.tolist())
check_constants(40001, lambda weights: f'"0x{weights.tobytes().hex()}"')
check_state()
check_nibbles()
check_in_place()
check_host_ops()
check_faults_and_planted_errors()
