# RUN: %python %s %t
"""x86 code that needs no library is linked in the process, and ld.lld links the rest."""

import ctypes
import os
import platform
from pathlib import Path

from harness import run, write

MODULE = """module attributes {{gpu.container_module}} {{
  func.func @f() attributes {{tk.host}} {{
    return
  }}
  gpu.module @tk_kernels attributes {{tk.target = "cpu"}} {{{}}}
}}"""
# On x86, the factor is a constant in memory.
SCALE = """
llvm.func @a_name_long_enough_to_wrap_the_hash_{0}(%x: f64) -> f64 {{
  %factor = llvm.mlir.constant({0}.1 : f64) : f64
  %y = llvm.fmul %x, %factor : f64
  llvm.return %y : f64
}}"""
CALL = """
llvm.func @getpid() -> i32
llvm.func @own_id() -> i32 {
  %id = llvm.call @getpid() : () -> i32
  llvm.return %id : i32
}"""
STATE = """
llvm.mlir.global internal @last(7 : i32) : i32
llvm.func @swap(%new: i32) -> i32 {
  %last = llvm.mlir.addressof @last : !llvm.ptr
  %old = llvm.load %last : !llvm.ptr -> i32
  llvm.store %new, %last : i32, !llvm.ptr
  llvm.return %old : i32
}"""


def load(name, count, more, by_lld):
    write(f"{name}.mlir", MODULE.format("".join(map(SCALE.format, range(count))) + more))
    run(f"tk-translate {name}.mlir -o {name}.tkm")
    module = Path(f"{name}.tkm").read_bytes()
    Path(f"{name}.so").write_bytes(module[module.index(b"\x7fELF") :])
    description = run(f"llvm-readelf --all --unwind {name}.so")  # with no warning
    assert (".gnu.hash" in description) == (by_lld or platform.machine() != "x86_64")
    assert "GNU_STACK" in description
    assert "RWE" not in description
    library = ctypes.CDLL(f"./{name}.so")
    for n in range(count):
        scale = library[f"a_name_long_enough_to_wrap_the_hash_{n}"]
        scale.restype = ctypes.c_double
        assert scale(ctypes.c_double(3)) == 3 * float(f"{n}.1")
    assert not hasattr(library, "missing")
    return library


load("one", 1, "", by_lld=False)
load("many", 130, "", by_lld=False)  # more than are open in LLVM at once
assert load("call", 2, CALL, by_lld=True).own_id() == os.getpid()
state = load("state", 2, STATE, by_lld=True)
assert [state.swap(8), state.swap(9)] == [7, 8]
