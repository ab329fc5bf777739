# RUN: %python %s %t
"""Stages stop fusing before their kernel would take more arguments than its target allows."""

import numpy as np
import tk
from harness import run

KIND = "tensor<?x8xf32>"


def sum_of(count):
    parameters = ", ".join(f"%x{n}: {KIND}" for n in range(count))
    steps = "".join(
        f"%s{n} = arith.addf {f'%s{n - 1}' if n > 1 else '%x0'}, %x{n} : {KIND}\n"
        for n in range(1, count)
    )
    return f"func.func @sum({parameters}) -> {KIND} {{\n{steps}return %s{count - 1} : {KIND}\n}}"


terms = np.arange(300 * 3 * 8, dtype=np.float32).reshape(300, 3, 8)
total = tk.poison(3, 8)
tk.Module(sum_of(300), "cpu")(*terms, total)
np.testing.assert_array_equal(total, terms.sum(axis=0))

metal = run("tk-translate - --emit=metal -o -", input=sum_of(40).encode())
assert metal.count("kernel void") == 2, metal
