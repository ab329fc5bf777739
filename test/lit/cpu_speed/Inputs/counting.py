"""Counts the instructions that kernels run, exactly and at nearly their own speed.

A kernel's assembly gets an addition to a counter in each basic block, and a runtime with probe.c
runs that in place of the module's code. The chip is named, so counts are the same on any machine.
Importing this moves into a folder, as harness does.
"""

import collections
import ctypes as c
import functools
import heapq
import itertools
import os
import re
import shutil
from pathlib import Path

import tk
from harness import ROOT, run, write

from bench.cpu.sides import tk as calls

TARGET = "cpu:x86-64-v3"
# No register is free, and the flags may be live.
ADD = """\tmovq %rax, .Lsaved(%rip); movq .Lcounter(%rip), %rax; leaq {}(%rax), %rax
\tmovq %rax, .Lcounter(%rip); movq .Lsaved(%rip), %rax"""
# A copy or a fill by the C library counts as one instruction for each 16 bytes.
ADD_BYTES = "\tmovq %rdx, %rax; shrq $4, %rax; addq %rax, .Lcounter(%rip)"
DATA = "\t.data\n\t.globl counter\ncounter:\n.Lcounter: .quad 0\n.Lsaved: .quad 0\n"
NoteRange = c.CFUNCTYPE(None, c.c_int, c.c_int, c.c_int64, c.c_int64)
serial_numbers = itertools.count()


def instrument(assembly):
    lines, start, count = [], 0, 0
    for line in assembly.splitlines():
        if re.match(r"\t(call|jmp)q?\t\*?mem(cpy|move|set)", line):
            lines.append(ADD_BYTES)
        if re.match(r"\t[a-z]", line):
            start, count = start if count else len(lines), count + 1
        lines.append(line)
        if count and re.match(r"[\w.$]+:|\t(j|ret|ud2)", line):
            lines.insert(start, ADD.format(count))
            count = 0
    return "\n".join([*lines, DATA])


@functools.cache
def probed_runtime():
    wraps = "-Wl,--wrap=tk_cpu_library_open,--wrap=tk_thread_pool_run,-Bsymbolic"
    whole = f"-Wl,--whole-archive '{tk.LIB}/libtkrt-cpu.a' -Wl,--no-whole-archive"
    probe = Path(__file__).with_name("probe.c")
    run(f"cc -shared -fPIC '-I{ROOT}' '-I{ROOT}/include' '{probe}' {whole} {wraps} -o probed.so")
    return "probed.so"


@functools.cache
def build_for(workers):
    """A process has one pool for each copy of the runtime that it loads."""
    build = Path(f"workers{workers}").resolve()
    (build / "lib").mkdir(parents=True)
    shutil.copy(probed_runtime(), build / "lib" / "libtkrt.so")
    os.environ["TK_NUM_THREADS"] = str(workers)
    assert calls.default_threads(build) == workers
    return build


def finish(ranges, threads):
    """When a launch ends, in instructions, if each range goes to the first thread that is free."""
    clocks = [0] * threads
    for _, instructions in sorted(ranges):
        heapq.heapreplace(clocks, clocks[0] + instructions)
    return max(clocks)


# All of a call's instructions; those that it lasts for; and the ranges of each shared launch.
Count = collections.namedtuple("Count", "work span ranges")


class Kernels:
    def __init__(self, source):
        self.module, self.library = tk.compile_source(source, TARGET), f"k{next(serial_numbers)}.so"
        write("kernels.s", instrument(tk.compile_source(source, TARGET, "s").decode()))
        run(f"cc -shared kernels.s -lm -o {self.library}")
        self.library = os.path.abspath(self.library).encode()
        self.counter = c.c_int64.in_dll(c.CDLL(self.library), "counter")

    def call(self, tensors, workers):
        build, launches = build_for(workers), collections.defaultdict(list)

        @NoteRange
        def note(launch, most_threads, first, instructions):
            launches[launch, min(most_threads, workers)].append((first, instructions))

        runtime = calls.open_runtime(build)
        c.c_char_p.in_dll(runtime, "counting_library").value = self.library
        c.c_void_p.in_dll(runtime, "note_range").value = c.cast(note, c.c_void_p).value
        self.counter.value = 0
        calls.load_function.cache_clear()  # Equal modules must not share a counter.
        calls.bind(build, self.module, [calls.tensor_argument(tensor) for tensor in tensors])
        work = span = self.counter.value
        for (_, threads), ranges in launches.items():
            span -= finish(ranges, 1) - finish(ranges, threads)
        return Count(work, span, [len(ranges) for ranges in launches.values()])
