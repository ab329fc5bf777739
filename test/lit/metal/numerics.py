# RUN: %python %s %t
"""Arithmetic and math in Metal source that is compiled as C++."""

import itertools
import sys

import accuracy
import arithmetic
import as_cpp
import constants
import harness
import host
import numpy as np
from numpy.testing import assert_array_equal


def check_math(device):
    """The scripts of ../math, but for their f64, and with a call that does not need tk-run."""

    def call(cases, inputs, target):
        results = np.zeros_like(inputs[0])
        device.load(harness.source(cases, inputs.shape[2], lanes=1))(*inputs, results)
        return results

    checks = [check for check in arithmetic.all_checks("metal") if "f64" not in check[0].body]
    arithmetic.all_checks = lambda target: checks
    accuracy.CHECKS = [check for check in accuracy.CHECKS if check[1] != harness.F64]
    for script in (
        lambda: arithmetic.main("metal", call),
        lambda: accuracy.main("metal", 200, call),
        lambda: constants.main("metal", "f16", "f32", call=call),
    ):
        try:
            script()
        except SystemExit as end:
            assert not end.code


def check_narrow_chains(device, unsigned, signed):
    """C++ promotes bytes and shorts to int, so a result must be cut before the next op reads it."""
    kind = f"i{8 * unsigned().itemsize}"
    edges = np.array([0, 1, 3, 127, 128, 255, 32767, 32768, 65535]).astype(unsigned)
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    producers = {"addi %a, %b": a + b, "subi %a, %b": a - b, "muli %a, %b": a * b}
    producers |= {"shli %a, %k": a << 3, "xori %a, %ones": ~a}
    producers["shrsi %a, %k"] = (a.view(signed) >> 3).view(unsigned)
    consumers = {
        "shrui %x, %k": lambda x: x >> 3,
        "shrsi %x, %k": lambda x: x.view(signed) >> 3,
        "divui %x, %k": lambda x: x // 3,
        "divsi %x, %k": lambda x: np.trunc(x.view(signed) / 3).astype(signed),
        "remui %x, %k": lambda x: x % 3,
        "remsi %x, %k": lambda x: np.fmod(x.view(signed), 3),
        "muli %x, %b": lambda x: x * b,
        "minui %x, %b": lambda x: np.minimum(x, b),
        "maxsi %x, %b": lambda x: np.maximum(x.view(signed), b.view(signed)),
        "cmpi eq, %x, %k": lambda x: x == 3,
        "cmpi ne, %x, %ones": lambda x: ~x != 0,
        "cmpi ult, %x, %b": lambda x: x < b,
        "cmpi sge, %x, %b": lambda x: x.view(signed) >= b.view(signed),
    }
    pairs = list(itertools.product(producers, consumers))
    inputs, outputs = f"memref<{a.size}x{kind}>", f"memref<{len(pairs)}x{a.size}xi32>"
    # Each pair loads for itself, so that no result has two uses, which would give it a variable.
    steps = "".join(
        f"""
        tk.for %_ in 1 {{
          %a = memref.load %A[%t] : {inputs}
          %b = memref.load %B[%t] : {inputs}
          %x = arith.{producer} : {kind}
          %y = arith.{consumer} : {kind}
          %wide = arith.extui %y : {"i1" if "cmpi" in consumer else kind} to i32
          %row = arith.constant {row} : index
          memref.store %wide, %Y[%row, %t] : {outputs}
          memref.store %a, %A[%t] : {inputs}
          tk.barrier
        }}"""
        for row, (producer, consumer) in enumerate(pairs)
    )
    y = np.zeros((len(pairs), a.size), np.int32)
    device.load(f"""
    func.func @chains(%A: {inputs}, %B: {inputs}, %Y: {outputs}) {{
      %k = arith.constant 3 : {kind}
      %ones = arith.constant -1 : {kind}
      tk.for %t in {a.size} threadIdx.x {{{steps}
      }}
      return
    }}""")(a, b, y)
    for got, (producer, consumer) in zip(y, pairs, strict=True):
        expected = consumers[consumer](producers[producer]).astype(unsigned)
        assert_array_equal(got, expected, err_msg=f"{consumer} of {producer}, in {kind}")


device = host.Device(as_cpp.Compiler(sys.argv[1]))
check_narrow_chains(device, np.uint8, np.int8)
check_narrow_chains(device, np.uint16, np.int16)
check_math(device)
