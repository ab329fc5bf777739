# RUN: %python %s %t
"""Images are linked in the process, but for those with writable data, which ld.lld links."""

import ctypes
import os
import re
import struct
from pathlib import Path

from harness import refused, run, write

MODULE = """module attributes {{gpu.container_module}} {{
  func.func @f() attributes {{tk.host}} {{
    return
  }}
  gpu.module @tk_kernels attributes {{tk.target = "{}"}} {{{}}}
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
LIBRARIES = """
llvm.func @cbrt(f64) -> f64
llvm.func @root(%x: f64) -> f64 {
  %y = llvm.call @cbrt(%x) : (f64) -> f64
  llvm.return %y : f64
}
llvm.func @copy(%to: !llvm.ptr, %from: !llvm.ptr, %n: i64) -> f64 {
  "llvm.intr.memcpy"(%to, %from, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %x = llvm.load %to : !llvm.ptr -> f64
  %y = llvm.call @cbrt(%x) : (f64) -> f64
  llvm.return %y : f64
}"""
STATE = """
llvm.mlir.global internal @last(7 : i32) : i32
llvm.func @swap(%new: i32) -> i32 {
  %last = llvm.mlir.addressof @last : !llvm.ptr
  %old = llvm.load %last : !llvm.ptr -> i32
  llvm.store %new, %last : i32, !llvm.ptr
  llvm.return %old : i32
}"""


def link(name, target, functions, by_lld=False):
    write(f"{name}.mlir", MODULE.format(target, functions))
    run(f"tk-translate {name}.mlir -o {name}.tkm")
    module = Path(f"{name}.tkm").read_bytes()
    Path(f"{name}.so").write_bytes(module[module.index(b"\x7fELF") :])
    description = run(f"llvm-readelf --all {name}.so")  # with no warning
    assert (".gnu.hash" in description) == by_lld
    assert "GNU_STACK" in description
    assert "RWE" not in description
    return description


def load(name, count, more, by_lld):
    link(name, "cpu", "".join(map(SCALE.format, range(count))) + more, by_lld)
    run(f"llvm-readelf --unwind {name}.so")
    library = ctypes.CDLL(f"./{name}.so")
    for n in range(count):
        scale = library[f"a_name_long_enough_to_wrap_the_hash_{n}"]
        scale.restype = ctypes.c_double
        assert scale(ctypes.c_double(3)) == 3 * float(f"{n}.1")
    assert not hasattr(library, "missing")
    return library


load("one", 1, "", by_lld=False)
load("many", 130, "", by_lld=False)  # more than are open in LLVM at once
calls = load("calls", 2, CALL + LIBRARIES, by_lld=False)
assert calls.own_id() == os.getpid()
calls.root.restype = calls.copy.restype = ctypes.c_double
assert calls.root(ctypes.c_double(8)) == 2
copied, original = (ctypes.c_double * 3)(), (ctypes.c_double * 3)(64, 2, 3)
assert calls.copy(copied, original, ctypes.c_size_t(16)) == 4 and list(copied) == [64, 2, 0]
assert run("llvm-readelf --needed-libs calls.so").split()[2:-1] == ["libc.so.6", "libm.so.6"]
write("missing.mlir", MODULE.format("cpu", CALL.replace("getpid", "no_such_function")))
refused("tk-translate missing.mlir -o missing.tkm", "undefined symbol: no_such_function")
state = load("state", 2, STATE, by_lld=True)
assert [state.swap(8), state.swap(9)] == [7, 8]

# On AArch64, each width of a load has its own relocation. A volatile load is not folded.
WIDTHS = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "vector<2xi64>": 16}
LOAD = """
llvm.mlir.global internal constant @table{1}(dense<[{2}]> : tensor<{3}xi8>)
  {{alignment = {1}}} : !llvm.array<{3} x i8>
llvm.func @load{1}(%to: !llvm.ptr) {{
  %table = llvm.mlir.addressof @table{1} : !llvm.ptr
  %second = llvm.getelementptr inbounds %table[{1}] : (!llvm.ptr) -> !llvm.ptr, i8
  %x = llvm.load volatile %second {{alignment = {1}}} : !llvm.ptr -> {0}
  llvm.store %x, %to : {0}, !llvm.ptr
  llvm.return
}}"""
loads = "".join(LOAD.format(t, n, str([*range(3 * n)])[1:-1], 3 * n) for t, n in WIDTHS.items())
link("arm", "cpu:aarch64", "".join(map(SCALE.format, range(40))) + LIBRARIES + loads)
write(
    "caller.c",
    r"""
#include <stdio.h>
double root(double), copy(void *, void *, long), a_name_long_enough_to_wrap_the_hash_39(double);
void load1(char *), load2(char *), load4(char *), load8(char *), load16(char *);
int main(void) {
  double to[2] = {0}, from[2] = {64, 5};
  printf("%g %g ", root(8), copy(to, from, 16));
  printf("%g %g", to[1], a_name_long_enough_to_wrap_the_hash_39(10));
  void (*loads[])(char *) = {load1, load2, load4, load8, load16};
  for (int i = 0; i < 5; i++) loads[i]((char *)to), printf(" %d", *(char *)to);
}""",
)
run("aarch64-linux-gnu-gcc caller.c ./arm.so -Wl,--no-as-needed -lm -o caller")
assert run("qemu-aarch64 -L /usr/aarch64-linux-gnu caller") == "2 4 5 391 1 2 4 8 16"

# In AMD's code object, a kernel's descriptor holds the distance to its code, and that code the
# distance to its table. The loader reads the note and .symtab.
LOOK_UP = """
llvm.mlir.global internal constant @table{0}(dense<[{0}, 11, 12, 13]> : tensor<4xi32>)
  {{addr_space = 4 : i32}} : !llvm.array<4 x i32>
llvm.func @look_up{0}(%to: !llvm.ptr<1>, %i: i64) attributes {{rocdl.kernel}} {{
  %table = llvm.mlir.addressof @table{0} : !llvm.ptr<4>
  %at = llvm.getelementptr %table[%i] : (!llvm.ptr<4>, i64) -> !llvm.ptr<4>, i32
  %x = llvm.load %at : !llvm.ptr<4> -> i32
  llvm.store %x, %to : i32, !llvm.ptr<1>
  llvm.return
}}"""
description = link("amd", "rocm:gfx942", LOOK_UP.format(0) + LOOK_UP.format(1))
assert re.search(r"OS/ABI: +AMDGPU - HSA", description) and re.search(r"\n +NOTE ", description)
image = Path("amd.so").read_bytes()  # whose constants lie at their addresses
symbols = {row.split()[2]: int(row.split()[0], 16) for row in run("llvm-nm amd.so").splitlines()}
for n in range(2):
    assert f".symbol:         look_up{n}.kd" in description
    descriptor = symbols[f"look_up{n}.kd"]
    assert (
        descriptor + struct.unpack_from("<q", image, descriptor + 16)[0] == symbols[f"look_up{n}"]
    )
    code = run(f"llvm-objdump --disassemble-symbols=look_up{n} amd.so")
    low, start = re.search(r"s_getpc_b64.*\n\s*s_add_u32 .*0x(\w+) +// (\w+):", code).groups()
    assert re.search(r"s_addc_u32 .*(-1|0xffffffff)", code), code
    table = (int(start, 16) + int(low, 16)) % 2**32
    assert struct.unpack_from("<4i", image, table) == (n, 11, 12, 13)
