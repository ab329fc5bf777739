# RUN: %venv %s %t
"""Binding: what is computed once, what is copied, and what is not."""

import gc
import pickle
import threading

import numpy as np
import tkernel
from harness import refused, result, run, same, save, write
from support import raises, ramp

# Y = scale * X + sums of W's rows * sums of C's rows + B
C = ramp(8, 300) % 5
SOURCE = f"""
!row = memref<8xf32>
!matrix = memref<8x300xf32>
memref.global "private" constant @C : !matrix = dense<"0x{C.tobytes().hex()}">
func.func @f(%X: !row, %W: !matrix {{tk.name = "layer.weight"}}, %B: !row, %scale: f32, %Y: !row) {{
  %C = memref.get_global @C : !matrix
  %S = tk.alloc : !row
  %T = tk.alloc : !row
  tk.for %i in 8 parallel {{
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %S[%i] : !row
    tk.for %j in 300 {{
      %c = memref.load %C[%i, %j] : !matrix
      %s = memref.load %S[%i] : !row
      %sum = arith.addf %s, %c : f32
      memref.store %sum, %S[%i] : !row
    }}
  }}
  tk.compute "T" %T[%i] reduce add(%j in 300) : !row {{
    %w = memref.load %W[%i, %j] : !matrix
    %s = memref.load %S[%i] : !row
    %product = arith.mulf %w, %s : f32
    tk.yield %product : f32
  }}
  tk.for %i in 8 parallel {{
    %x = memref.load %X[%i] : !row
    %t = memref.load %T[%i] : !row
    %b = memref.load %B[%i] : !row
    %scaled = arith.mulf %x, %scale : f32
    %sum = arith.addf %scaled, %t : f32
    %y = arith.addf %sum, %b : f32
    memref.store %y, %Y[%i] : !row
  }}
  return
}}"""
x, w, b = ramp(8), ramp(8, 300) % 3, ramp(8) * 2
EXPECTED = 2 * x + w.sum(axis=1) * C.sum(axis=1) + b

write("f.mlir", SOURCE.replace('"layer.weight"', '"layer.weight", tk.bound'))
lowered = run("tk-opt f.mlir --tk-from-linalg --tk-to-gpu")
assert "tk.setup = 0" in lowered and "tk.setup = 1" in lowered, lowered


def check(function, *arguments, device="cpu"):
    y = tkernel.empty(8, device=device)
    function(*arguments, y)
    same(y.numpy(), EXPECTED)


for name in ("cpu", "vulkan", "opencl", "cuda", "rocm"):
    device = tkernel.Device(name)
    f = tkernel.compile(SOURCE, device, bind=["layer.*", 2])["f"]
    dx, dw, db = (tkernel.tensor(each, device) for each in (x, w, b))
    check(f, dx, dw, db, 2, device=device)
    whole = f.bind({"layer.weight": dw}, B=db)
    part = f.bind({1: dw})
    unmarked = f.bind(X=dx, scale=2)
    check(unmarked, dw, db, device=device)
    nested = part.bind(B=db).bind(scale=2)
    # Whatever becomes of the arrays now, the bound functions keep their values.
    dw.copy_from(w * 0)
    db.copy_from(b * 0)
    check(part, dx, tkernel.tensor(b, device), 2, device=device)
    del f, part, dw, db
    gc.collect()
    for _ in range(2):
        check(whole, dx, 2, device=device)
        check(nested, dx, device=device)
    if name != "cpu":
        with raises(tkernel.ArgumentError, "expected a tensor on cpu", f"but got one on {name}"):
            check(whole, x, 2)

module = tkernel.compile(SOURCE, bind={"layer.weight": w, "B": b})
assert [each.name for each in module["f"].parameters] == ["X", "scale", "Y"]
check(module, x, 2)
for bound in (module, module["f"]):
    with raises(tkernel.ArgumentError, "has bound arguments, so it cannot be pickled"):
        pickle.dumps(bound)

# Each native host, with threads racing for the first call.
for host in ("llvm", "c"):
    module.export("f.so", host=host)
    f, start, passed = tkernel.load("f.so")["f"], threading.Barrier(4), []

    def race(binds, f=f, start=start, passed=passed):
        start.wait()
        check(f.bind({1: w, 2: b}), x, 2) if binds else check(f, x, w, b, 2)
        passed.append(binds)

    threads = [threading.Thread(target=race, args=(n % 2,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(passed) == 4

# What is written is taken by reference.
wide = np.zeros(9, np.float32)
y = wide[:8]
into_y = f.bind(Y=y)
into_y(x, w, b, 2)
same(y, EXPECTED)
with raises(tkernel.ArgumentError, "argument 4 (Y): it is written, but overlaps argument 0 (X)"):
    into_y(tkernel.from_dlpack(wide[1:]), w, b, 2)

for values, words in [
    ({"V": w}, "binding f: it has no parameter 'V'"),
    ({"B": None}, "binding f: parameter 'B' is None"),
    ({"B": b, 2: b}, "binding f: parameter 2 is given twice"),
    ({"B": ramp(9)}, "binding f: argument 2 (B): expected extent 0 to be 8, but got 9"),
    ({"B": b.astype(float)}, "argument 2 (B): expected elements of f32, but got f64"),
]:
    with raises(tkernel.ArgumentError, words):
        f.bind(values)
with raises(tkernel.ArgumentError, "expected 3 arguments (X: f32[8], scale: f32, Y: f32[8]), but"):
    module(x)
with raises(tkernel.ArgumentError, "no function has a parameter 'layer.*'"):
    tkernel.compile(SOURCE, bind={"layer.*": w})

write("f.mlir", SOURCE)
save(x=x, w=w, b=b)
same(result("tk-run f.mlir --bind 1..2 x.npy w.npy b.npy 2 _", 4), EXPECTED)
refused(
    "tk-translate f.mlir --bind 5.. -o f.tkm",
    "cannot bind '5..': no parameter in f.mlir has that name or position",
)
refused("tk-translate f.mlir --bind '*' -o f.tkm", "this may write to a bound parameter")
