# RUN: %python %s %t
"""--profile, on kernels whose counts follow from the vendors' rules by hand."""

import json
import os
import re
import shutil

import harness
from llvm_kernels import BARRIER, add, read, source, when, write

NVIDIA, AMD = "sim-cuda", "sim-gfx942"
NO_PTXAS = os.environ | {"CUDA_HOME": os.getcwd()}


def profile(device, *steps, options="", env=NO_PTXAS, **launch):
    harness.write("kernel.mlir", source(device, steps, size=4096, alignment=16, **launch))
    target = "cuda:sm_80" if device == NVIDIA else "rocm:gfx942"
    command = f"tk-run kernel.mlir --device=sim --target={target} --profile --json {options}"
    (kernel,) = json.loads(harness.run(command, env=env))["kernels"]
    return kernel


def at_step(parts, step, *keys):
    found = [part for part in parts if re.search(rf":{100 + step}:\d+$", part["place"])]
    return tuple(sum(part[key] for part in found) for key in keys)


def access(buffer, index, words=1, stores=False, alignment=None):
    """`index` is in words: a function of the lane, which becomes a table."""
    table = ", ".join(str(index(lane)) for lane in range(64))
    pointer, kind = f"!llvm.ptr<{3 if buffer == 'S' else 1}>", f"vector<{words}xi32>"
    claim = f"{{alignment = {alignment or 4 * words}}}"
    step = f"%all# = llvm.mlir.constant(dense<[{table}]> : vector<64xi32>) : vector<64xi32> "
    step += "%i# = llvm.extractelement %all#[%t : i32] : vector<64xi32> "
    step += f"%p# = llvm.getelementptr %{buffer}[%i#] : ({pointer}, i32) -> {pointer}, i32 "
    if stores:
        step += f"%v# = llvm.mlir.zero : {kind} llvm.store %v#, %p# {claim} : {kind}, {pointer}"
        return f"{step} {BARRIER}"
    return f"{step} %v# = llvm.load volatile %p# {claim} : {pointer} -> {kind}"


def loop(trips, body):
    head = "llvm.br ^head#(%c0 : i32) ^head#(%k: i32):"
    test = f'%next# = llvm.add %k, %c1 : i32 %more# = llvm.icmp "ult" %next#, {trips} : i32'
    return f"{head} {body} {test} llvm.cond_br %more#, ^head#(%next# : i32), ^out# ^out#:"


def check(device, threads, keys, cases, first=""):
    lines = profile(device, first, *(step for step, _ in cases), threads=threads)["lines"]
    for number, (_, expected) in enumerate(cases, 1):
        assert at_step(lines, number, *keys) == expected, (device, number, lines[number - 1 :])


SECTORS = "global_requests", "sectors", "coalesced_sectors"
check(
    NVIDIA,
    32,
    SECTORS,
    [
        (access("X", lambda t: t), (1, 4, 4)),
        (access("X", lambda t: 31 - t), (1, 4, 4)),
        (access("X", lambda t: t + 1), (1, 5, 4)),
        (access("X", lambda t: 2 * t), (1, 8, 4)),
        (access("X", lambda t: 64 * t), (1, 32, 4)),
        (access("X", lambda t: 5), (1, 1, 1)),
        (access("X", lambda t: 4 * t, words=4), (1, 16, 16)),
        (access("X", lambda t: 4 * t, words=4, alignment=4), (4, 64, 16)),
        (access("X", lambda t: 8 * t, words=8), (2, 64, 32)),
        (when("%t ult %c9", write("Y[%t]")), (1, 2, 2)),
    ],
)
check(
    AMD,
    64,
    SECTORS,
    [
        (access("X", lambda t: t), (1, 8, 8)),
        (access("X", lambda t: 4 * t + 1, words=4, alignment=4), (1, 33, 32)),
    ],
)


def fill(threads):
    index = f"%row = llvm.mul %k, %c{threads} : i32 %n = llvm.add %row, %t : i32"
    return loop(f"%c{4096 // threads}", f"{index} {write('S[%n]')}") + f" {BARRIER}"


BANKS = "shared_requests", "bank_conflicts"
check(
    NVIDIA,
    32,
    BANKS,
    [
        (access("S", lambda t: t), (1, 0)),
        (access("S", lambda t: 7), (1, 0)),
        (access("S", lambda t: 2 * t), (1, 1)),
        (access("S", lambda t: 32 * t), (1, 31)),
        (access("S", lambda t: 33 * t), (1, 0)),
        (access("S", lambda t: 32 * (t // 8)), (1, 3)),
        # Eight bytes go to half a warp at a time, and sixteen to a quarter.
        (access("S", lambda t: 2 * t, words=2), (1, 0)),
        (access("S", lambda t: 4 * t, words=2), (1, 2)),
        (access("S", lambda t: 4 * t, words=4), (1, 0)),
        (access("S", lambda t: 32 * t, words=4), (1, 28)),
        (access("S", lambda t: 36 * t, words=4), (1, 0)),
        (access("S", lambda t: 32 * t + 4 * (t % 8), words=4), (1, 0)),
        (access("S", lambda t: 4 * t, words=4, alignment=4), (4, 12)),
        (f"{BARRIER} {add('S[3]')}", (1, 31)),
    ],
    fill(32),
)


def by_halves(t):
    """No eight neighbours share a bank, but lanes 0-3 and 20-23 do, and so on."""
    return 32 * t + 4 * (t % 8 ^ t // 16 % 2 * 4)


check(
    AMD,
    64,
    BANKS,
    [
        (access("S", lambda t: t), (1, 0)),
        (access("S", lambda t: 32 * t), (1, 62)),
        (access("S", lambda t: 2 * t, words=2), (1, 0)),
        (access("S", lambda t: 4 * t, words=2), (1, 4)),
        (access("S", lambda t: 4 * t, words=4), (1, 0)),
        (access("S", by_halves, words=4) + f" {BARRIER}", (1, 8)),
        (access("S", by_halves, words=4, stores=True), (1, 0)),
    ],
    fill(64),
)

# Three blocks of two warps read the same 64 words five times, and two calls do it all twice.
own = "%first = llvm.mul %b, %c64 : i32 %n = llvm.add %first, %t : i32"
steps = own, loop("%c5", f"{read('X[%t]')} {BARRIER}"), write("Y[%n]"), BARRIER
k = profile(NVIDIA, *steps, threads=64, blocks=3, options="--repeat 2")
assert (k["name"], k["launches"], k["grid"], k["block"]) == ("k", 2, [3, 1, 1], [64, 1, 1]), k
totals = [k[key] for key in ("sectors", "block_sectors", "fewest_sectors", "barriers")]
assert totals == [2 * (120 + 24), 2 * (24 + 24), 2 * (8 + 24), 2 * 3 * 6], k
x, y = k["buffers"]
assert (x["name"], x["writes"]["requests"], y["reads"]["requests"]) == ("argument 0 (X)", 0, 0), k
assert list(x["reads"].values()) == [60, 240, 240, 48, 16], x
assert at_step(k["loops"], 1, "depth", "sectors", "barriers") == (0, 240, 30), k["loops"]
assert k["registers"] is None

command = "tk-run kernel.mlir --device=sim --target=cuda:sm_80 --profile"
text = " ".join(harness.run(command, env=NO_PTXAS).split())
for words in [
    "profile: k on sm_80: 1 launch of 3x1x1 blocks of 64x1x1 threads",
    "global: 144 sectors moved, 4.50 times the fewest possible (32) and 1.00 times if coalesced",
    "18 barriers, 0 matrix instructions",
    "registers and spills are unknown: install the CUDA toolkit for ptxas",
    "120 120 24 8 30 reads of argument 0 (X)",
    "120 120 0 0 15 0 loop at kernel.mlir:101:",
]:
    assert words in text, f"{text}\nexpected: {words}"

inner = loop("%c3", read("X[%t]")).replace("#", "_in").replace("%k", "%j")
loops = profile(NVIDIA, loop("%c2", f"{inner} {read('Y[%t]')}"), threads=32)["loops"]
assert [(part["depth"], part["global_requests"]) for part in loops] == [(0, 8), (1, 6)], loops

# All of these values are alive at once. A block of 1024 leaves each thread too few registers.
held = [read(f"X[{n}]", f"%held{n}") for n in range(200)]
held += [
    write(f"Y[{n}]", f"%held{n}").replace("llvm.store", "llvm.store volatile") for n in range(200)
]
MOST_THREADS = {
    AMD: 'rocdl.flat_work_group_size = "1,1024"',
    NVIDIA: "nvvm.maxntid = array<i32: 1024, 1, 1>",
}
for device in [AMD, NVIDIA] if shutil.which("ptxas") else [AMD]:
    roomy = profile(device, *held, threads=64, env=os.environ)
    assert roomy["registers"] >= 200 and roomy["spill_bytes"] == roomy["stack_bytes"] == 0, roomy
    bound = MOST_THREADS[device]
    tight = profile(device, *held, threads=64, env=os.environ, attributes=bound)
    assert tight["registers"] <= 128 and tight["stack_bytes"] >= tight["spill_bytes"] >= 4 * 72

harness.refused(f"{command} --bench", "choose one of --bench and --profile")
assert "no kernel ran" in harness.run("tk-run add.mlir --device=sim --size N=0 --profile")
os.makedirs("bin")
harness.write("bin/ptxas", "#!/bin/sh\necho broken >&2")
os.chmod("bin/ptxas", 0o755)
harness.refused(command, "kernel k: ptxas did not count the registers:\nbroken", env=NO_PTXAS)
# A remark on registers is no count of them.
SAID = "(C7519) use of registers; 0 bytes stack frame, 0 bytes spill stores; Used 58 registers"
harness.write("bin/ptxas", f"#!/bin/sh\necho '{SAID}' >&2")
assert "58 registers" in harness.run(command, env=NO_PTXAS)
