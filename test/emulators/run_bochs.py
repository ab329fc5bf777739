"""The narrow products on AVX-512 and VNNI, in Bochs's CPU.

The runtime runs here, and each kernel in the emulator, which maps this process's own memory.

usage: run_bochs.py FOLDER [TARGET...]
"""

import ctypes as c
import mmap
import os
import re
import sys
from pathlib import Path

import bochscpu
import bochscpu.memory
import quantized
import tk
from harness import ROOT, run

# Its CPU is a Tiger Lake, which has neither AVX-VNNI nor AVX512-BF16.
TARGETS = {"cpu:skylake-avx512": "vpmaddwd", "cpu:icelake-server": "vpdpbusd"}
PAGE, GIB = 1 << 12, 1 << 30
INVALID_OPCODE = 6
Kernel = c.CFUNCTYPE(None, c.c_uint64, c.c_uint64, c.c_uint64, c.c_uint64)


def address_of(memory):
    return c.addressof(c.c_char.from_buffer(memory))


class Processor:
    """Each GiB of this process gets one of physical memory. The first is for the page tables."""

    def __init__(self):
        self.tables, self.stack = mmap.mmap(-1, 257 * PAGE), mmap.mmap(-1, 8 << 20)
        self.entries = (c.c_uint64 * (257 * 512)).from_buffer(self.tables)
        self.regions, self.fault = [address_of(self.tables)], None
        for i in range(256):
            self.entries[i] = (i + 1) * PAGE | 3
        self.stack[:2] = b"\x0f\x0b"  # ud2, to which a kernel returns
        self.session, self.hook = bochscpu.Session(), bochscpu.Hook()
        self.session.missing_page_handler, self.hook.exception = self.insert_page, self.stop

    def insert_page(self, physical):
        physical -= physical % PAGE
        bochscpu.memory.page_insert(physical, self.regions[physical // GIB] + physical % GIB)

    def stop(self, session, _, vector, __):
        self.fault = vector
        session.stop()

    def map_process(self):
        for line in Path("/proc/self/maps").read_text().splitlines():
            start, end = (int(n, 16) for n in re.split("[- ]", line)[:2])
            for gib in range(start // GIB, (end - 1) // GIB + 1):
                if gib < 256 * 512 and not self.entries[512 + gib]:
                    self.entries[512 + gib] = len(self.regions) * GIB | 0x83
                    self.regions.append(gib * GIB)

    def call(self, function, *arguments):
        self.map_process()
        state, end = bochscpu.State(), address_of(self.stack)
        self.stack[-8:] = end.to_bytes(8, "little")
        state.rip, state.rsp = function, end + len(self.stack) - 8
        state.rdi, state.rsi, state.rdx, state.rcx = arguments
        # Long mode, with paging and all of AVX-512's state.
        state.cr0, state.cr3, state.cr4, state.efer = 0x80000033, 0, 0x40620, 0x500
        state.xcr0, state.mxcsr, state.mxcsr_mask, state.rflags = 0xE7, 0x1F80, 0xFFFF, 2
        for name in ("cs", "ss", "ds", "es"):
            segment = bochscpu.Segment()
            segment.present, segment.limit = True, 0xFFFFFFFF
            segment.selector, segment.attr = (8, 0x209B) if name == "cs" else (16, 0xC093)
            setattr(state, name, segment)
        self.session.cpu.state = state
        self.session.run([self.hook])
        if (self.fault, self.session.cpu.rip) != (INVALID_OPCODE, end + 2):
            code = c.string_at(self.session.cpu.rip - 8, 8).hex(" ")
            print(f"exception {self.fault} after the bytes {code}", flush=True)
            os._exit(1)  # ctypes would swallow an exception


# No module is unloaded, since Bochs would keep its decoded instructions for the next at that place.
processor, kernels, modules = Processor(), [], []


@c.CFUNCTYPE(c.c_void_p, c.c_void_p)
def wrap_kernel(function):
    kernels.append(Kernel(lambda *arguments: processor.call(function, *arguments)))
    return c.cast(kernels[-1], c.c_void_p).value


wraps = "-Wl,--wrap=dlsym,--wrap=tk_cpu_baseline_detect,-Bsymbolic"
whole = f"-Wl,--whole-archive '{tk.LIB}/libtkrt-cpu.a' -Wl,--no-whole-archive"
hooks = ROOT / "test/emulators/hooks.c"
run(f"cc -shared -fPIC '-I{ROOT}' '-I{ROOT}/include' '{hooks}' {whole} {wraps} -o hooked.so")
os.environ["TK_NUM_THREADS"] = "1"
tk.runtime, tk.simulator = c.CDLL("./hooked.so"), None
c.c_void_p.in_dll(tk.runtime, "wrap_kernel").value = c.cast(wrap_kernel, c.c_void_p).value

for seed, target in enumerate(sys.argv[2:] or TARGETS):
    tk.SETUPS[target], code = ("cpu", target), []

    def load(source, target=target, code=code):
        code.append(tk.compile_source(source, target, "s").decode())
        modules.append(tk.Module(source, target))
        return modules[-1]

    quantized.check(load, [seed], quantized.INTEGERS | quantized.HALVES if seed else quantized.ALL)
    assert TARGETS[target] in "".join(code), target
    print(f"{target}: ok", flush=True)
os._exit(0)  # the bindings crash in their own clean-up
