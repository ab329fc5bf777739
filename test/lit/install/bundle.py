# REQUIRES: static-mlir
# RUN: %python %s %t
"""libtkbundle keeps its MLIR and LLVM to itself, and compiles as libtkcompiler does."""

import ctypes
import os
from pathlib import Path

import tk
from harness import run

bundle = f"{os.environ['TK_LIB']}/libtkbundle.so"
needed = run(f"llvm-readelf --needed-libs {bundle}")
assert "libgcc_s" in needed and "libMLIR" not in needed and "libLLVM" not in needed, needed
exported = run(f"llvm-nm --dynamic --defined-only --format=just-symbols {bundle}").split()
assert "tk_compile" in exported and all(name.startswith("tk_") for name in exported), exported


def compile_with(library, target):
    output = tk.Output()
    options = tk.Options(targets=(ctypes.c_char_p * 1)(target), target_count=1)
    text = Path("add.mlir").read_bytes()
    source = tk.Source(b"add.mlir", text, len(text))
    library.tk_compile.restype = ctypes.c_bool
    assert library.tk_compile(*map(ctypes.byref, (source, options, output)))
    return ctypes.string_at(output.data, output.size)


# The shared MLIR and LLVM come first, and offer their symbols to all that follows.
shared = ctypes.CDLL(f"{os.environ['TK_LIB']}/libtkcompiler.so", ctypes.RTLD_GLOBAL)
bundled = ctypes.CDLL(bundle)
for target in (b"cpu", b"cuda", b"rocm", b"vulkan"):
    assert compile_with(bundled, target) == compile_with(shared, target), target
