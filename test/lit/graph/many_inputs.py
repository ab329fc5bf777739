# RUN: %python %s %t
"""Programs with hundreds of inputs. Stages stop fusing before a kernel takes too many."""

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

# However many parts a concatenation has, they fit it by construction.
count = 150
parts = ", ".join(f"%x{n}" for n in range(count))
joined = f"""func.func @joined({parts.replace(",", f": {KIND},")}: {KIND}) -> {KIND} {{
  %all = tensor.concat dim(0) {parts} : ({", ".join([KIND] * count)}) -> {KIND}
  return %all : {KIND}
}}"""
proved = run("tk-opt --tk-from-linalg --tk-prove-bounds --tk-prove-written", input=joined.encode())
assert proved.count("memref.subview") == count and "tk.proof" not in proved, proved

metal = run("tk-translate - --emit=metal -o -", input=sum_of(40).encode())
kernels = [line for line in metal.splitlines() if line.startswith("kernel void")]
assert 2 <= len(kernels) <= 3 and all(line.count("[[buffer(") <= 31 for line in kernels), kernels
