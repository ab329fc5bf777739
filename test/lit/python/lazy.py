# RUN: %venv %s %t
"""tkernel.compile and tk-run leave a variant to the first call that needs it."""

import ctypes
import os
import pickle
import re
import threading
from pathlib import Path

import numpy as np
import tkernel
from harness import ROOT, execute, run, same, write
from support import fresh, raises
from tkernel.library import tk

READY, LAZY = 0, 3
MATRIX, ROW = "memref<?x?xf32>", "memref<?xf32>"
SHAPES = [(1, 1), (700, 3), (3, 5000), (64, 64), (0, 4), (1, 9000), (300, 700), (700, 3)]


def sums(name, scale=1):
    """It first adds 1 to Z in place, so a call that started twice would show."""
    return f"""
func.func @{name}(%X: {MATRIX} {{tk.shape = "R,C"}}, %Y: {ROW} {{tk.shape = "R"}},
                  %Z: memref<2xf32>) {{
  %C = tk.dim %X[1] : {MATRIX}
  %one = arith.constant 1.0 : f32
  %scale = arith.constant {scale}.0 : f32
  tk.compute "Z" %Z[%i] : memref<2xf32> {{
    %z = memref.load %Z[%i] : memref<2xf32>
    %next = arith.addf %z, %one : f32
    tk.yield %next : f32
  }}
  tk.compute "Y" %Y[%r] reduce add(%c in %C) : {ROW} {{
    %x = memref.load %X[%r, %c] : {MATRIX}
    %y = arith.mulf %x, %scale : f32
    tk.yield %y : f32
  }}
  return
}}"""


def form(module):
    return tk.tk_module_form(module._code.handle, 0)


def call(function, x, device="cpu"):
    arrays = [x, np.full(len(x), np.nan, np.float32), np.zeros(2, np.float32)]
    tensors = [tkernel.tensor(array, device) for array in arrays]
    function(*tensors)
    same(tensors[2].numpy(), np.ones(2, np.float32))
    return tensors[1].numpy()


def drawn(shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def kernels(command):
    """How many were compiled, and how many were left for later."""
    process = execute(f"{command} --time --no-cache")
    assert process.returncode == 0, process.stderr
    counts = re.search(r"kernels: (\d+) compiled, 0 from the cache, (\d+) left", process.stderr)
    return int(counts[1]), int(counts[2])


# Each call gives what the whole module does, to the bit, in whatever order the variants come.
write("sums.mlir", sums("f"))
for device in ("cpu", "cuda", "rocm", "vulkan", "opencl"):
    module = tkernel.compile("sums.mlir", tkernel.Device(device))
    whole = pickle.loads(pickle.dumps(module))
    assert (form(module), form(whole)) == (LAZY, READY), device
    for shape in SHAPES if device == "cpu" else SHAPES[:5]:
        x = drawn(shape)
        same(got := call(module, x, device), call(whole, x, device))
        np.testing.assert_allclose(got, x.sum(1), rtol=1e-4)

# Whatever leaves the process has all the variants, and needs no compiler.
run("tk-translate sums.mlir -o whole.tkm")
(module := tkernel.compile("sums.mlir")).export("exported.tkm")
assert Path("exported.tkm").read_bytes() == Path("whole.tkm").read_bytes()
write("pickled", pickle.dumps(module["f"]))
fresh("""
import pickle, sys, numpy as np
y = np.zeros(3, np.float32)
pickle.load(open("pickled", "rb"))(np.ones((3, 50), np.float32), y, np.zeros(2, np.float32))
assert (y == 50).all() and "tkernel._compiler" not in sys.modules
""")
source = tkernel.compile("sums.mlir", "opencl").source()
assert source == run("tk-translate sums.mlir --emit=cl")

# A large file is not kept, so it is compiled whole.
write("large.mlir", sums("f") + "\n// padding" * 500_000)
module = tkernel.compile("large.mlir")
os.remove("large.mlir")
same(call(pickle.loads(pickle.dumps(module)), np.ones((2, 3), np.float32)), np.float32([3, 3]))

# One variant is compiled, of several.
assert kernels("tk-translate sums.mlir -o sums.tkm")[0] > 3
assert kernels("tk-run sums.mlir --size R=64,C=64") == (2, 0)

# More functions than there are generations, called for the first time by several threads at once.
module = tkernel.compile("".join(sums(f"f{n}", n + 1) for n in range(10)))
failures, start = [], threading.Barrier(3)


def call_all(shape):
    start.wait()
    try:
        for n in range(10):
            x = np.ones(shape, np.float32)
            same(call(module[f"f{n}"], x), x.sum(1) * (n + 1))
    except Exception as error:
        failures.append(error)


threads = [threading.Thread(target=call_all, args=[s]) for s in ((64, 64), (64, 64), (700, 3))]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert not failures, failures

# With weights there is one generation, so they are packed once, and the kernels wait.
matmul = Path("matmul.mlir").read_text().replace("B: memref<?x?", "B: memref<48x40")
matmul = matmul.replace("%B[%k, %j] : memref<?x?", "%B[%k, %j] : memref<48x40")
write("bound.mlir", matmul)
weights = np.random.default_rng(0).integers(-4, 5, (48, 40)).astype(np.float32)
module = tkernel.compile("bound.mlir", bind={"B": weights.copy()})
assert form(module) == LAZY
for rows in (1, 200, 3):
    a, c = np.ones((rows, 48), np.float32), np.empty((rows, 40), np.float32)
    module(a, c)
    same(c, a @ weights)
compiled, left = kernels("tk-run bound.mlir --bind B --size M=200")
assert left > 1 and compiled < kernels("tk-translate bound.mlir --bind B -o bound.tkm")[0]

# A schedule of the user's is compiled whole, so that its mistakes show at once.
by_hand = 'tk.schedule @f { %r, %c = tk.loops "Y"\ntk.variant %r below 4 as "few" }'
assert form(tkernel.compile(sums("f") + by_hand)) == READY

# A failure to compile comes before the call's first write, and the next call tries again.
needs_libdevice = sums("f").replace("arith.mulf %x, %scale", "math.tan %x")
write("tan.mlir", needs_libdevice)
fresh("""
import os, numpy as np, tkernel
device, os.environ["CUDA_HOME"] = tkernel.Device("cuda"), "nowhere"
module = tkernel.compile("tan.mlir", device)
x, y, z = (tkernel.tensor(np.zeros(shape, np.float32), device) for shape in ((4, 4), 4, 2))
try:
    module(x, y, z)
    raise AssertionError("it ran")
except tkernel.UnavailableError as error:
    assert "calling f: compiling what this call needs: error: " in str(error), error
    assert "libdevice" in str(error), error
assert not z.numpy().any()
del os.environ["CUDA_HOME"]
module(x, y, z)
assert (z.numpy() == 1).all()
""")

# Only the C API can take a lazy module's bytes elsewhere.
lazy = tkernel.compile("sums.mlir")._code
with raises(tkernel.UnavailableError, "a lazy module has no source"):
    tk.tk_module_source(lazy.handle, 0, *(ctypes.byref(ctypes.c_size_t()) for _ in range(2)))
write("lazy.tkm", lazy.origin)
fresh("""
import numpy as np, tkernel, tkernel.modules
tkernel.modules.load_compiler = lambda: None
try:
    tkernel.load("lazy.tkm")(*(np.zeros(shape, np.float32) for shape in ((4, 4), 4, 2)))
    raise AssertionError("it ran")
except tkernel.UnavailableError as error:
    assert str(error) == "calling f: the module is lazy, and its compiler is not loaded", error
""")
write(
    "load.c",
    """#include <stdio.h>
#include <tk/runtime.h>
int main(void) { puts(tk_status_message(tk_module_load("lazy.tkm", &(tk_module *){0}))); }
""",
)
run(f"cc load.c -I'{ROOT}/include' '{os.environ['TK_LIB']}/libtkrt-cpu.a' -o load")
assert "image 0: a lazy module needs libtkrt, not libtkrt-cpu" in run("./load")
pointer, size, said = ctypes.c_void_p, ctypes.c_size_t, []
Take = ctypes.CFUNCTYPE(None, pointer, ctypes.c_int64, ctypes.c_char_p, size)
take = Take(lambda user, what, text, length: said.append((what, text)))
code, target = ctypes.c_char_p(b"from another version"), ctypes.c_char_p(b"cpu")
fields = (code, size(20), target, pointer(), size(), take, pointer())
shortage = (pointer * len(fields))(*(pointer.from_buffer(field) for field in fields))
ctypes.CDLL(os.path.join(os.environ["TK_LIB"], "libtkcompiler.so")).tk_supply_lazy(shortage)
assert said == [(-2, b"this lazy image is not from this compiler")], said
