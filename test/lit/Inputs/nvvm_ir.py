"""Runs LLVM IR for NVIDIA's GPUs in the simulator, with none of tk's compiler in between."""

import base64
import contextlib
import ctypes as c
import subprocess
from dataclasses import dataclass

import numpy as np
import tk

u64, u32 = c.c_uint64, c.c_uint32
tk.simulator.tk_sim_find.restype = c.c_void_p
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
UNSIGNED_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}  # CUtensorMapDataType, by size


@dataclass
class Map:
    """A tensor map of an array, which may be a view. The box's sides are in the array's order."""

    array: np.ndarray
    box: tuple
    swizzle: int = 0
    extents: tuple = ()  # if they are not the array's


def encode(address, extents, strides, box, swizzle=0, data_type=1, **others):
    """The arguments are cuTensorMapEncodeTiled's, with the innermost dimension first."""
    given = {"step": 1, "interleave": 0, "promotion": 0, "fill": 0} | others
    rank, encoded = len(extents), (u64 * 16)()
    tk.checked(
        "tk_sim_encode_tensor_map",
        *(encoded, data_type, rank, u64(address), (u64 * rank)(*extents), (u64 * rank)(*strides)),
        *((u32 * rank)(*box), (u32 * rank)(*[given["step"]] * rank), given["interleave"]),
        *(swizzle, given["promotion"], given["fill"]),
    )
    return encoded


def pack(text, chip):
    """PTX with nothing in it but the lowering, as base/lowering.h describes that."""
    flag = f'!999999 = !{{i32 1, !"tk.chip", !"{chip}"}}\n!llvm.module.flags = !{{!999999}}\n'
    process = subprocess.run("llvm-as", input=(text + flag).encode(), capture_output=True)
    assert process.returncode == 0 and not process.stderr, process.stderr.decode()
    checksum = len(process.stdout)
    for byte in process.stdout:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    digits = base64.b64encode(process.stdout + checksum.to_bytes(8, "little"), b"+-")
    return b"\n// tk.lowering\n// " + digits


class Memory:
    """A copy on the device of each array that is used, or of the array that it is a view of."""

    def __init__(self):
        self.copies = {}

    def address(self, array):
        whole = array if array.base is None else array.base
        if id(whole) not in self.copies:
            address = u64()
            tk.checked("tk_sim_alloc", u64(whole.nbytes), c.byref(address))
            tk.checked("tk_sim_write", address, whole.ctypes, u64(whole.nbytes))
            self.copies[id(whole)] = whole, address
        return self.copies[id(whole)][1].value + array.ctypes.data - whole.ctypes.data

    def close(self):
        for whole, address in self.copies.values():
            tk.checked("tk_sim_read", whole.ctypes, address, u64(whole.nbytes))
            tk.checked("tk_sim_free", address)

    def parameter(self, value):
        if isinstance(value, Map):
            array, swizzle = value.array, SWIZZLES[value.swizzle]
            sides = (value.extents or array.shape)[::-1], array.strides[-2::-1], value.box[::-1]
            return encode(self.address(array), *sides, swizzle, UNSIGNED_TYPES[array.itemsize])
        if isinstance(value, np.ndarray):
            return u64(self.address(value))
        return c.c_int64(value) if isinstance(value, int) else value


def launch(text, name, arguments, grid=(1, 1, 1), threads=128, shared=0, chip="sm_90a"):
    """The arguments are arrays, which it updates, maps and integers. A fault is a tk.Refused."""
    code, program, triple = pack(text, chip), c.c_void_p(), u32 * 3
    tk.checked("tk_sim_load", code, u64(len(code)), c.byref(program))
    try:
        with contextlib.closing(Memory()) as memory:
            values = [memory.parameter(value) for value in arguments]
            pointers = (c.c_void_p * len(values))(*map(c.addressof, values))
            kernel = c.c_void_p(tk.simulator.tk_sim_find(program, name.encode()))
            sizes = triple(*grid), triple(threads, 1, 1), u64(shared)
            tk.checked("tk_sim_launch", kernel, *sizes, pointers)
    finally:
        tk.simulator.tk_sim_unload(program)


class Counts(c.Structure):
    """tk_sim_counts, after the fields of tk_sim_kernel_profile that come before it."""

    _fields_ = [("before", u64 * 11)] + [
        (name, u64)
        for name in (
            *("global_requests", "sectors", "coalesced_sectors", "shared_requests"),
            *("bank_conflicts", "barriers", "matrix_instructions"),
        )
    ]


def count(function, *arguments, **options):
    """Calls a function that launches one kernel, and gives that kernel's counts."""
    tk.checked("tk_sim_profile_start")
    function(*arguments, **options)
    tk.simulator.tk_sim_profile_stop.restype = c.POINTER(c.POINTER(Counts))
    profile = tk.simulator.tk_sim_profile_stop()
    counts = Counts.from_buffer_copy(profile[0][0])
    tk.simulator.tk_sim_profile_free(profile)
    return counts
