# RUN: %python %s %root/examples/add.mlir
"""sim.h, as a stand-in for a vendor's driver uses it."""

import ctypes as c
import struct
import sys
from pathlib import Path

import llvm_kernels
import numpy as np
import tk
from numpy.testing import assert_array_equal, assert_raises_regex

SOURCE = """\
func.func @shift(%Y: memref<64xi32>, %I: memref<i32>, %v: i32) attributes {tk.unchecked} {
  tk.for %t in 64 threadIdx.x {
    %by = memref.load %I[] : memref<i32>
    %offset = arith.index_cast %by : i32 to index
    %i = arith.addi %t, %offset : index
    memref.store %v, %Y[%i] : memref<64xi32>
  }
  return
}
"""
u64 = c.c_uint64


class Kernel(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("parameter_count", c.c_size_t),
        ("parameter_sizes", c.POINTER(c.c_size_t)),
        ("static_shared_bytes", c.c_size_t),
    ]


tk.simulator.tk_sim_find.restype = c.POINTER(Kernel)


def refused(words, function, *arguments):
    with assert_raises_regex(tk.Refused, words):
        function(*arguments)


def alloc(size):
    address = u64()
    tk.checked("tk_sim_alloc", u64(size), c.byref(address))
    return address.value


def write(address, array):
    tk.checked("tk_sim_write", u64(address), array.ctypes, u64(array.nbytes))


def read(address, count):
    array = np.empty(count, np.int32)
    tk.checked("tk_sim_read", array.ctypes, u64(address), u64(array.nbytes))
    return array


def load(code):
    program = c.c_void_p()
    tk.checked("tk_sim_load", code, u64(len(code)), c.byref(program))
    return program


def launch(kernel, values, grid=(1, 1, 1), block=(64, 1, 1), shared=0):
    pointers = (c.c_void_p * len(values))(*map(c.addressof, values))
    triple = c.c_uint32 * 3
    tk.checked("tk_sim_launch", kernel, triple(*grid), triple(*block), u64(shared), pointers)


def check_memory():
    a, b = alloc(40), alloc(40)
    assert read(a, 10).all() and a % 256 == 0
    write(a + 8, np.arange(8, dtype=np.int32))
    tk.checked("tk_sim_copy", u64(b), u64(a + 12), u64(28))
    assert_array_equal(read(b, 7), range(1, 8))
    refused("the 40 bytes at 0x.* are not within one allocation", read, a + 1, 10)
    refused("no allocation starts at 0x", tk.checked, "tk_sim_free", u64(a + 4))
    tk.checked("tk_sim_free", u64(a))
    refused("not within one allocation", read, a, 1)
    refused(f"cannot allocate {2**60} bytes", alloc, 2**60)


def check_launches(target, kind, most_blocks, shared_bytes):
    chip = target.split(":")[1]
    program = load(tk.compile_source(SOURCE, target, kind, debug=True))
    assert not tk.simulator.tk_sim_find(program, b"shift")
    kernel = tk.simulator.tk_sim_find(program, b"tk_shift_0")
    sizes = kernel[0].parameter_sizes[: kernel[0].parameter_count]
    assert (sizes, kernel[0].static_shared_bytes) == ([8, 8, 4], 0)

    # There is no view here, so the whole allocation is in bounds.
    y, by = alloc(4 * 66), alloc(4)
    values = [u64(by), u64(y + 4), c.c_int32(7)]
    write(by, np.array([1], np.int32))
    launch(kernel, values, shared=shared_bytes)
    assert_array_equal(read(y, 66) == 7, np.arange(66) >= 2)
    write(by, np.array([2], np.int32))
    words = "kernel tk_shift_0: out of bounds: thread 63 .*:6:5; its elements are -1 to 64$"
    refused(words, launch, kernel, values)
    refused("it has no elements", launch, kernel, [u64(0), *values[1:]])

    for words, *shape in [
        (f"0 blocks along y; {chip} takes 1 to", (1, 0, 1)),
        ("65537 blocks along z", (1, 1, 65537)),
        (f"blocks along x; {chip} takes 1 to {most_blocks}$", (most_blocks + 1, 1, 1)),
        ("1025 threads along x", (1, 1, 1), (1025, 1, 1)),
        (f"2048 threads in a block; {chip} takes 1024", (1, 1, 1), (64, 32, 1)),
        ("65 threads in a block; it was compiled for 64", (1, 1, 1), (65, 1, 1)),
        (f"shared memory; {chip} has {shared_bytes}$", (1, 1, 1), (64, 1, 1), shared_bytes + 1),
    ]:
        refused(words, launch, kernel, values, *shape)
    tk.simulator.tk_sim_unload(program)


def check_fault_words():
    """Every thread of two blocks stores its own number in one word."""
    text = llvm_kernels.source("sim-cuda", [llvm_kernels.write("Y[0]")], threads=64)
    program = load(tk.compile_source(text, "cuda:sm_80", "ptx", debug=True))
    kernel, word = tk.simulator.tk_sim_find(program, b"k"), u64(alloc(4))
    refused("race on element 0", launch, kernel, [u64(0), word], (2, 1, 1))
    tk.simulator.tk_sim_allow_races(word)
    launch(kernel, [u64(0), word], (2, 1, 1))
    assert 0 <= read(word.value, 1)[0] < 64
    tk.simulator.tk_sim_unload(program)


def check_damage(target, kind):
    source = Path(sys.argv[1]).read_text()
    refused("does not carry the lowering", load, tk.compile_source(source, target, kind))
    code = tk.compile_source(source, target, kind, debug=True)
    middle = len(code) - 2000
    changed = b"B" if code[middle] == ord("A") else b"A"
    refused("is damaged", load, code[:middle] + changed + code[middle + 1 :])
    end = len(code) - 4
    if kind == "hsaco":  # its stamp follows the table of sections, and the simulator needs none
        table, sections = struct.unpack_from("<Q12xH", code, 40)
        end = table + 64 * sections
    for length in range(0, end, 37):
        refused("does not carry|is damaged", load, code[:length])


check_memory()
check_launches("cuda:sm_86", "ptx", 2**31 - 1, 99 * 1024)
check_launches("rocm:gfx90a", "hsaco", 2**26 - 1, 64 * 1024)
check_fault_words()
check_damage("cuda", "ptx")
check_damage("rocm", "hsaco")
