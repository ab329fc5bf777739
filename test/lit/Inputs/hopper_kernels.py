"""Writes small kernels for sm_90a in LLVM IR, from steps that each become a source line.

%t is the thread's number and %w its warp's. %X and %Y are buffers, and %MX and %MY tensor maps.
S is 32 KiB of shared memory, and mbarrier n is 8n bytes into another shared storage.
"""

import ctypes as c
import itertools
import re

import numpy as np
import nvvm_ir
import tk

SHARED = "ptr addrspace(3)"
MAP = 'ptr byval([128 x i8]) align 64 "nvvm.grid_constant"'
HEAD = f"""\
@S = internal addrspace(3) global [32768 x i8] undef, align 1024
@B = internal addrspace(3) global [4096 x i8] undef, align 8
define ptx_kernel void @k(ptr addrspace(1) %X, ptr addrspace(1) %Y, {MAP} %MX, {MAP} %MY)
    ATTRIBUTES !dbg !0 {{
%S = getelementptr i8, {SHARED} @S, i32 0
%B = getelementptr i8, {SHARED} @B, i32 0
%start = ptrtoint {SHARED} %S to i64
%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
%b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
%w = lshr i32 %t, 5
%lane = and i32 %t, 31
"""
TAIL = """\
ret void
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!3}
!0 = distinct !DISubprogram(name: "k", file: !2, unit: !1, spFlags: DISPFlagDefinition)
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2)
!2 = !DIFile(filename: "k", directory: "")
!3 = !{i32 2, !"Debug Info Version", i32 3}
"""
IN_BLOCK = "scope.cta.space.cta"
serials = itertools.count()


def fresh(text):
    """Makes each name with a # in it one of its own."""
    return text.replace("#", f"_{next(serials)}") + "\n"


def call(name, *operands, result="void", to=None):
    return f"{f'{to} = ' if to else ''}call {result} @llvm.nvvm.{name}({', '.join(operands)})\n"


def pointer(where):
    """`where` is like "S[%t]", which counts words. Gives the step, and the typed operand."""
    buffer, index = where[:-1].split("[")
    kind, name = SHARED if buffer in "SB" else "ptr addrspace(1)", f"%p{next(serials)}"
    return f"{name} = getelementptr i32, {kind} %{buffer}, i32 {index}\n", f"{kind} {name}"


def read(where, to="%v#", kind="i32"):
    step, operand = pointer(where)
    return fresh(f"{step}{to} = load {kind}, {operand}")


def write(where, value="%t", kind="i32"):
    step, operand = pointer(where)
    return f"{step}store {kind} {value}, {operand}\n"


def when(condition, *steps):
    left, predicate, right = condition.split()
    head = f"%if# = icmp {predicate} i32 {left}, {right}\nbr i1 %if#, label %then#, label %end#\n"
    return fresh(f"{head}then#:\n{''.join(steps)}br label %end#\nend#:")


def one(thread, *steps):
    return when(f"%t eq {thread}", *steps)


def warp(number, *steps):
    return when(f"%w eq {number}", *steps)


def on_mbarrier(name, number, *operands, **result):
    step, operand = pointer(f"B[{2 * number if isinstance(number, int) else number}]")
    return step + call(f"mbarrier.{name}", operand, *operands, **result)


def init(number, count):
    return on_mbarrier("init.shared", number, f"i32 {count}")


def inval(number):
    return on_mbarrier("inval.shared", number)


def arrive(number, count=1):
    return on_mbarrier(f"arrive.{IN_BLOCK}", number, f"i32 {count}", result="i64")


def expect(number, size):
    return on_mbarrier(f"arrive.expect.tx.{IN_BLOCK}", number, f"i32 {size}", result="i64")


def attempt(number, parity, to):
    return on_mbarrier(f"try.wait.parity.{IN_BLOCK}", number, f"i32 {parity}", result="i1", to=to)


def wait(number, parity):
    tail = "br i1 %over#, label %after#, label %again#\nafter#:"
    return fresh(f"br label %again#\nagain#:\n{attempt(number, parity, '%over#')}{tail}")


def mbarriers(*counts):
    return one(0, *(init(number, count) for number, count in enumerate(counts))) + BARRIER


def tma_load(*coordinates, word=0, mbarrier=0, source="%MX"):
    (first, to), (second, signal) = pointer(f"S[{word}]"), pointer(f"B[{2 * mbarrier}]")
    operands = to, signal, f"ptr {source}", *(f"i32 {at}" for at in coordinates), "i64 0", "i1 0"
    name = f"cp.async.bulk.tensor.g2s.cta.tile.{len(coordinates)}d"
    return first + second + call(name, *operands)


def tma_store(*coordinates, word=0):
    step, source = pointer(f"S[{word}]")
    operands = source, "ptr %MY", *(f"i32 {at}" for at in coordinates), "i64 0", "i1 0"
    return step + call(f"cp.async.bulk.tensor.s2g.tile.{len(coordinates)}d", *operands)


def copy_words(to, source, count, threads=128):
    """Each thread takes its share."""
    steps = ""
    for first in range(0, count, threads):
        index, value = f"%i{next(serials)}", f"%x{next(serials)}"
        steps += f"{index} = add i32 %t, {first}\n"
        moves = read(f"{source}[{index}]", value) + write(f"{to}[{index}]", value)
        steps += when(f"{index} ult {count}", moves)
    return steps


BARRIER = call("barrier.cta.sync.aligned.all", "i32 0")
SYNC_WARP = call("bar.warp.sync", "i32 -1")
PROXY_FENCE = call("fence.proxy.async.shared_cta")
COMMIT_STORES = call("cp.async.bulk.commit.group")
AWAIT_READS = call("cp.async.bulk.wait.group.read", "i32 0")
AWAIT_STORES = call("cp.async.bulk.wait.group", "i32 0")
# A word of unwritten local storage.
UNWRITTEN = "%local = alloca i32\n%unwritten = load i32, ptr %local\n"


def source(steps, attributes=""):
    text, places = HEAD.replace("ATTRIBUTES", attributes), ""
    for n, step in enumerate(steps):
        places += f"!{n + 10} = !DILocation(line: {n + 100}, scope: !0)\n"
        for line in filter(None, step.split("\n")):
            text += line + ("\n" if line.endswith(":") else f", !dbg !{n + 10}\n")
    return text + TAIL + places


def run(*steps, x=None, y=None, attributes="", blocks=1, edit=str, **options):
    """X and Y are arrays, or maps of them. Gives Y's array."""
    x, y = (np.zeros(8192, np.int32) if given is None else given for given in (x, y))
    arrays = [getattr(given, "array", given) for given in (x, y)]
    maps = [given if isinstance(given, nvvm_ir.Map) else (c.c_char * 128)() for given in (x, y)]
    nvvm_ir.launch(edit(source(steps, attributes)), "k", arrays + maps, (blocks, 1, 1), **options)
    return arrays[1]


def fails(words, *steps, **options):
    """In `words`, @2 is step 2's place, T5 thread 5 of block 0, and M1 mbarrier 1, in storage B."""
    try:
        run(*steps, **options)
    except tk.Refused as refusal:
        said = re.sub(r"at k:1(\d\d):0", lambda place: f"@{int(place[1])}", str(refusal))
        said = re.sub(r"thread (\d+) of block 0", r"T\1", said)
        mbarrier = r"the mbarrier at byte (\d+) of shared storage 1"
        said = re.sub(mbarrier, lambda byte: f"M{int(byte[1]) // 8}", said)
        said = said.replace("shared storage 0", "S").replace("shared storage 1", "B")
        assert said == f"kernel k: {words}", f"\n{said}\nexpected: {words}"
    else:
        raise AssertionError(f"no fault; expected: {words}")
