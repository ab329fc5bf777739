# RUN: %venv %s %t
"""A cache that is an argument and a result: the same tensor for both, or two."""

import numpy as np
import tkernel
from harness import same
from support import raises

CACHE, ROW = "tensor<2x?x4xf32>", "tensor<4xf32>"
INTO = f"[1, 1, 4] [1, 1, 1] : {ROW} into {CACHE}"
FROM = f"[1, 1, 4] [1, 1, 1] : {CACHE} to {ROW}"


def layers(read_from):
    """Two layers share a stacked cache, and the second stores what it makes of row 0."""
    return f"""
    func.func @main(%cache: {CACHE}, %key: {ROW}, %at: index) -> ({CACHE}, {ROW}) {{
      %one = tensor.insert_slice %key into %cache[0, %at, 0] {INTO}
      %row = tensor.extract_slice {read_from}[0, 0, 0] {FROM}
      %next = arith.addf %row, %key : {ROW}
      %two = tensor.insert_slice %next into %one[1, %at, 0] {INTO}
      return %two, %next : {CACHE}, {ROW}
    }}"""


OLD = np.arange(2 * 5 * 4, dtype="float32").reshape(2, 5, 4)
KEY = np.float32([100, 200, 300, 400])


def check(module, device, first_row, in_place):
    for at in 0, 3:
        expected = OLD.copy()
        expected[0, at] = KEY
        expected[1, at] = first_row(expected) + KEY
        cache, key = tkernel.tensor(OLD, device), tkernel.tensor(KEY, device)
        result = cache if in_place else tkernel.tensor(np.full_like(OLD, np.nan), device)
        row = tkernel.empty(4, "float32", device)
        module(cache, key, at, result, row)
        same(result.numpy(), expected)
        same(row.numpy(), expected[1, at])
        same(cache.numpy(), expected if in_place else OLD)


module = tkernel.compile(layers("%one"), ["cpu", "vulkan"], cache=False)
modules = [(module, "cpu"), (module, "vulkan")]
for host in "llvm", "c":
    module.export(f"{host}.so", target="cpu", host=host)
    modules.append((tkernel.load(f"{host}.so"), "cpu"))
for each, device in modules:
    for in_place in True, False:
        check(each, device, lambda new: new[0, 0], in_place)

# Each layer's slice is taken out and updated, and the result is their stack.
STACK, LAYER = "tensor<2x5x4xf32>", "tensor<1x5x4xf32>"
SLICE, PLACE = (
    f"[1, 5, 4] [1, 1, 1] : {STACK} to {LAYER}",
    f"[1, 1, 4] [1, 1, 1] : {ROW} into {LAYER}",
)
module = tkernel.compile(
    f"""
    func.func @main(%cache: {STACK}, %key: {ROW}, %at: index) -> ({STACK}, {ROW}) {{
      %first = tensor.extract_slice %cache[0, 0, 0] {SLICE}
      %second = tensor.extract_slice %cache[1, 0, 0] {SLICE}
      %one = tensor.insert_slice %key into %first[0, %at, 0] {PLACE}
      %row = tensor.extract_slice %one[0, 0, 0] [1, 1, 4] [1, 1, 1] : {LAYER} to {ROW}
      %next = arith.addf %row, %key : {ROW}
      %two = tensor.insert_slice %next into %second[0, %at, 0] {PLACE}
      %both = tensor.concat dim(0) %one, %two : ({LAYER}, {LAYER}) -> {STACK}
      return %both, %next : {STACK}, {ROW}
    }}""",
    ["cpu", "vulkan"],
    cache=False,
)
for device in "cpu", "vulkan":
    for in_place in True, False:
        check(module, device, lambda new: new[0, 0], in_place)

# A function that reads the old cache after the update needs both.
module = tkernel.compile(layers("%cache"), cache=False)
check(module, "cpu", lambda new: OLD[0, 0], False)
with raises(tkernel.ArgumentError, "it is written, but overlaps argument 0"):
    check(module, "cpu", lambda new: OLD[0, 0], True)
