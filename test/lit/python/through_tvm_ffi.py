# RUN: %venv %s %t
"""Exported libraries, called by the package apache-tvm-ffi."""

import ctypes
import os
import shutil
from pathlib import Path

import numpy as np
import tvm_ffi
from harness import copy_function, fill_function, run, same, write
from support import CASES, fresh, raises, ramp

FILLS = "".join(fill_function(f"fill_{name}", name) for name in ("i1", "i64", "f32"))
write("all.mlir", Path("add.mlir").read_text() + FILLS + copy_function("_library_bin", "f32", 1))
HOSTS = ("llvm", "c", "bytecode")
for host in HOSTS:
    run(f"tk-translate all.mlir --host={host} --target=cpu --target=cuda -o {host}.so")
a, c = ramp(1027), np.zeros(1027, np.float32)

# With no runtime in reach, a call says what to do. One that turns up later is found.
modules = [tvm_ffi.load_module(f"./{host}.so") for host in HOSTS]
for module in modules:
    with raises(RuntimeError, "needs tk's runtime, libtkrt.so", "import tkernel first"):
        module["add"](a, a, c)

os.mkdir("shipped")
for file in ("llvm.so", f"{os.environ['TK_LIB']}/libtkrt.so"):
    shutil.copy(file, "shipped")
fresh("""
import numpy, sys, tvm_ffi
a = numpy.ones(3, "float32")
tvm_ffi.load_module("shipped/llvm.so")["add"](a, a, a)
assert list(a) == [2, 2, 2] and "tkernel" not in sys.modules
""")

# A runtime from before these entry points has a shorter table.
write("old.c", "const long version = 1; const void *tk_runtime_table(void) { return &version; }")
run("cc -shared -fPIC old.c -o shipped/libtkrt.so")
shutil.copy("c.so", "shipped")
printed = fresh("""
import tvm_ffi
for host in ("llvm", "c"):
    try:
        tvm_ffi.load_module(f"shipped/{host}.so")["add"]()
    except RuntimeError as error:
        print(error)
""")
assert printed.count("which is missing or too old") == 2, printed

import tkernel  # noqa: E402
from double import Exchanged, current, gpu, new_stream  # noqa: E402

for module in modules:
    c[:] = 0
    assert module["add"](a, tvm_ffi.from_dlpack(a), c) is None
    same(c, a + a)
    for name, value, dtype in [
        ("i1", True, bool),
        ("i64", -(2**40), np.int64),
        ("f32", 0.5, np.float32),
        ("f32", 3, np.float32),
    ]:
        y = np.zeros((), dtype)
        module[f"fill_{name}"](value, y)
        assert y == value
    for arguments, words in [
        ((a, a), "expected 3 arguments"),
        ((a,) * 70, "but got 70"),
        ((a, a[1:], c), "argument 1 (B): expected extent 0 to be N = 1027"),
        ((a, None, c), "argument 1 (B): expected a tensor or a number, but got None"),
        ((a, "b", c), "argument 1 (B): expected a tensor or a number, but got tvm-ffi's type"),
        ((a, 1, c), "argument 1 (B): expected a tensor of f32, but got an integer"),
    ]:
        with raises(ValueError, "calling add: ", words):
            module["add"](*arguments)

# The call goes on tvm-ffi's stream, which it takes from the arrays' library. On the CUDA double.
side = current["exchange"] = new_stream()
x, y = Exchanged(a[:9]), Exchanged(np.zeros(9, np.float32))
modules[0]["add"](x, x, y)
assert gpu.stream == 0 and not y.read(0).any()
same(y.read(side), 2 * a[:9])

on_vulkan = tvm_ffi.from_dlpack(tkernel.empty(3, device="vulkan")._capsule(True, False))
with raises(ValueError, "calling add: tensors on vulkan cannot come through tvm-ffi"):
    modules[0]["add"](on_vulkan, on_vulkan, on_vulkan)

# A caller in C or C++ passes a bare DLTensor, as type 7.
x = ramp(12)
shape = ctypes.c_int64(12)
F32 = 2 | 32 << 8 | 1 << 16
tensor = (ctypes.c_int64 * 6)(x.ctypes.data, 1, F32 << 32 | 1, ctypes.addressof(shape), 0, 0)
run(f"tk-translate {CASES}/system_lib_b.mlir -o b.so")
entry = ctypes.CDLL("./b.so")["__tvm_ffi_modB_my_inplace_update"]
assert entry(None, (ctypes.c_int64 * 2)(7, ctypes.addressof(tensor)), 1, None) == 0
same(x, ramp(12) + 2)

# Both ways in share one runtime, and so its callbacks.
tkernel.compile(CASES / "static_handle.mlir").export("static.so")
tkernel.register("test_static_callback", lambda slot, a: 1 / 0)
with raises(RuntimeError, "callback 'test_static_callback': raised ZeroDivisionError("):
    tvm_ffi.load_module("./static.so")["ramp"](np.zeros(3, np.int64))
