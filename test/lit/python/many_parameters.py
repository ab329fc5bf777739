# RUN: %venv %s %t
"""A function of thousands of parameters, by every way in."""

import numpy as np
import tkernel
import tvm_ffi
from harness import result, run, same, write
from support import raises

# Y{k} = X{k} + X{k + 1000}, for 12 of the outputs: those work in place.
INPUTS, OUTPUTS, T = 3000, 12, "memref<?xi32>"
parameters = [f'%X{n}: {T} {{tk.shape = "N{n % 1000}"}}' for n in range(INPUTS)]
parameters += [f'%Y{k}: {T} {{tk.shape = "N{100 + k}"}}' for k in range(OUTPUTS)]
stages = "".join(
    f"""tk.compute "Y{k}" %Y{k}[%i] : {T} {{
      %a = memref.load %X{100 + k}[%i] : {T}
      %b = memref.load %X{1100 + k}[%i] : {T}
      %sum = arith.addi %a, %b : i32
      tk.yield %sum : i32
    }}
    """
    for k in range(OUTPUTS)
)
write("f.mlir", f"func.func @f({', '.join(parameters)}) {{\n{stages} return\n}}")
module = tkernel.compile("f.mlir")
memory = np.arange(3 * INPUTS, dtype=np.int32)
xs, ys = list(memory.reshape(-1, 3)), list(np.zeros((OUTPUTS, 3), np.int32))
EXPECTED = np.array([xs[100 + k] + xs[1100 + k] for k in range(OUTPUTS)])


def check(function, *inputs):
    outputs = list(np.zeros((OUTPUTS, 3), np.int32))
    function(*inputs, *outputs)
    same(np.array(outputs), EXPECTED)


check(module, *xs)
check(module["f"].bind(dict(enumerate(xs))))
check(module, *(x if n % 1000 in range(100, 112) else xs[0] for n, x in enumerate(xs)))
module.export("f.so")
check(tvm_ffi.load_module("./f.so")["f"], *xs)

own = xs[1111].copy()
module(*xs[:1111], own, *xs[1112:], *ys[:-1], own)
same(own, EXPECTED[-1])
for outputs, words in [
    ([*ys[:-1], memory[4:7]], "argument 3011 (Y11): it is written, but overlaps argument 1 (X1)"),
    ([*ys[:-1], ys[3]], "argument 3003 (Y3): it is written, but overlaps argument 3011 (Y11)"),
    ([*ys[:-1], memory[:4]], "(Y11): expected extent 0 to be N111 = 3, as in argument 111 (X111)"),
    (ys[:-1], "X63: i32[N63], ...), but got 3011; the first one missing is argument 3011 (Y11)"),
]:
    with raises(tkernel.ArgumentError, words):
        module(*xs, *outputs)

np.save("x.npy", xs[1])
same(result(f"tk-run f.so {'x.npy ' * INPUTS} {'_ ' * OUTPUTS}", "Y11"), 2 * xs[1])
run("tk-translate f.mlir -o f.h")
assert f"tk_args, {INPUTS + OUTPUTS});" in run("cat f.h")
