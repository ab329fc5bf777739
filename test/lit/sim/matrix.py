# RUN: %python %s %t
"""mma.sync, ldmatrix, cp.async and MFMA, against tables that are spelled out from the manuals."""

import json

import harness
import numpy as np
import tk
from llvm_kernels import BARRIER, check_fault, read, source, when, write

NVIDIA, AMD, SIZE = "sim-cuda", "sim-gfx942", 4096


def command(device, steps, x, threads):
    harness.write("kernel.mlir", source(device, steps, threads, size=SIZE, alignment=16))
    x = np.ascontiguousarray(x).view(np.int32).ravel()
    harness.save(x=np.pad(x, (0, SIZE - x.size)), y=np.zeros(SIZE, np.int32))
    return f"tk-run kernel.mlir --device=sim --target={tk.SETUPS[device][1]} x.npy y.npy"


def run(device, *steps, x, threads=32):
    """Gives Y, and the counts."""
    line = command(device, steps, x, threads)
    counts = json.loads(harness.run(f"{line} --profile --json --save 1=result.npy"))
    return np.load("result.npy"), counts["kernels"][0]


def fails(device, words, *steps, threads=32):
    process = harness.execute(command(device, steps, np.zeros(2, np.int32), threads))
    check_fault(process.stderr.partition("\n")[0], words)


def pointer(name, buffer, words, offset=0):
    """To `words` of the buffer for each thread, from `offset` on."""
    kind = f"!llvm.ptr<{3 if buffer == 'S' else 1}>"
    step = f"%{name}_row = llvm.mul %t, %c{words} : i32 "
    step += f"%{name}_at = llvm.add %{name}_row, %c{offset} : i32 "
    return (
        step + f"%{name} = llvm.getelementptr %{buffer}[%{name}_at] : ({kind}, i32) -> {kind}, i32 "
    )


def intrinsic(name, operands=(), result=None):
    values, types = zip(*operands, strict=True) if operands else ((), ())
    call = f'llvm.call_intrinsic "llvm.{name}"({", ".join(values)}) : ({", ".join(types)})'
    return f"%r = {call} -> {result} " if result else f"{call} -> () "


def store_result(kind, count):
    """Each thread's members of %r go to Y."""
    step = ""
    for n in range(count):
        step += pointer(f"out{n}", "Y", count, n)
        step += f"%r{n} = llvm.extractvalue %r[{n}] : {kind} "
        step += f"llvm.store %r{n}, %out{n} : {'f32' if 'f32' in kind else 'i32'}, !llvm.ptr<1> "
    return step


# --- Products: each layout gives the rows and the columns of a lane's elements -------------------


def mma(k):
    def a(g, t):
        rows = [g, g, g + 8, g + 8, g, g, g + 8, g + 8]
        columns = [t, t + 1, t, t + 1, t + 8, t + 9, t + 8, t + 9]
        return rows[: k // 2], columns[: k // 2]

    def b(g, t):
        return [t, t + 1, t + 8, t + 9][: k // 4], g

    def c(g, t):
        return [g, g, g + 8, g + 8], [t, t + 1, t, t + 1]

    return [[f(lane >> 2, lane % 4 * 2) for lane in range(32)] for f in (a, b, c)]


def mfma(side):
    firsts = [0] if side == 16 else [0, 8, 16, 24]
    runs = [(lane % side, np.arange(4) + lane // side * 4) for lane in range(64)]
    c = [(np.concatenate([first + run for first in firsts]), across) for across, run in runs]
    return [runs, [(run, across) for across, run in runs], c]


def encode(values, element):
    if element == "f16":
        return values.astype(np.float16)
    return (values.view(np.uint32) >> 16).astype(np.uint16)


def check_product(device, name, shape, layouts, element, types, result):
    m, n, k = shape
    tiles = tk.numbers(m, k), tk.numbers(k, n) / 4, tk.numbers(m, n) + np.float32(2**20)
    a, b, c = (np.array([t[at] for at in cells]) for t, cells in zip(tiles, layouts, strict=True))
    x = np.hstack([encode(a, element).view(np.int32), encode(b, element).view(np.int32)])
    x = np.hstack([x, c.view(np.int32)])
    step, operands, offset = "", [], 0
    for number, (kind, words) in enumerate(types):
        step += pointer(f"in{number}", "X", x.shape[1], offset)
        step += f"%v{number} = llvm.load %in{number} {{alignment = 4}} : !llvm.ptr<1> -> {kind} "
        operands.append((f"%v{number}", kind))
        offset += words
    step += intrinsic(name, operands + [("%c0", "i32")] * 3 * (device == AMD), result)
    if device == AMD:
        last = pointer("out", "Y", c.shape[1]) + f"llvm.store %r, %out : {result}, !llvm.ptr<1>"
    else:
        last = store_result(result, 4)
    y, counts = run(device, step, last, x=x, threads=len(x))
    product = tiles[0] @ tiles[1] + tiles[2]
    harness.same(y[: m * n].view(np.float32), np.ravel([product[at] for at in layouts[2]]))
    assert counts["matrix_instructions"] == 1
    return step


for k in 8, 16:
    for element, suffix, pair in ("f16", "f32.f32", "vector<2xf16>"), ("bf16", "bf16", "i32"):
        types = [(pair, 1)] * (3 * k // 8) + [("f32", 1)] * 4
        name, result = f"nvvm.mma.m16n8k{k}.row.col.{suffix}", "!llvm.struct<(f32, f32, f32, f32)>"
        step = check_product(NVIDIA, name, (16, 8, k), mma(k), element, types, result)
words = "divergent matrix instruction: T0 runs it @0 without lane 20 of its warp"
fails(NVIDIA, words, when("%t ult %c20", step))

for side, k in (16, 16), (32, 8):
    for element, suffix, run_type in ("f16", "f16", "f16"), ("bf16", "bf16.1k", "i16"):
        result = f"vector<{side * side // 64}xf32>"
        types = [(f"vector<4x{run_type}>", 2)] * 2 + [(result, 0)]
        name = f"amdgcn.mfma.f32.{side}x{side}x{k}{suffix}"
        step = check_product(AMD, name, (side, side, k), mfma(side), element, types, result)
fails(AMD, words.replace("20", "32"), step)
words = "the simulator cannot run an MFMA that broadcasts or permutes its operands @0"
fails(AMD, words, step.replace("%c0, %c0, %c0", "%c0, %c0, %c1"))

# --- ldmatrix ------------------------------------------------------------------------------------

ROW = "vector<4xi32>"
STAGE = pointer("from", "X", 4) + f"%row = llvm.load %from : !llvm.ptr<1> -> {ROW} "


def ldmatrix(count, suffix="", stride=4, offset=0):
    kind = f"!llvm.struct<({', '.join(['i32'] * count)})>" if count > 1 else "i32"
    name = f"nvvm.ldmatrix.sync.aligned.m8n8.x{count}{suffix}.b16"
    step = pointer("rows", "S", stride, offset) + intrinsic(name, [("%rows", "!llvm.ptr<3>")], kind)
    return step + (store_result(kind, count) if count > 1 else write("Y[%t]", "%r"))


def stage(stride):
    return STAGE + pointer("to", "S", stride) + f"llvm.store %row, %to : {ROW}, !llvm.ptr<3>"


squares = np.arange(256, dtype=np.int16).reshape(4, 8, 8)
for count, stride, conflicts in (1, 4, 0), (2, 36, 0), (4, 32, 28):
    for suffix, seen in ("", squares), (".trans", squares.transpose(0, 2, 1)):
        y, counts = run(NVIDIA, stage(stride), BARRIER, ldmatrix(count, suffix, stride), x=squares)
        pairs = seen[:count].reshape(count, 32, 2).transpose(1, 0, 2)
        harness.same(y[: 32 * count].view(np.int16), pairs.ravel())
        (line,) = [li for li in counts["lines"] if li["shared_requests"] and ":102:" in li["place"]]
        assert (line["shared_requests"], line["bank_conflicts"]) == (1, conflicts), line
words = "misaligned: T0 reads 16 bytes from byte 8 of shared .* @2, 8 bytes past a multiple of 16"
fails(NVIDIA, words, stage(4), BARRIER, ldmatrix(1, offset=2))
words = "race on byte 16 of shared storage 0: T1 writes it @0, and T0 reads it @1, .*"
fails(NVIDIA, words, stage(4), when("%t uge %c0", ldmatrix(1, stride=0, offset=4)), threads=32)
words = "divergent matrix instruction: T0 runs it @2 without lane 8 of its warp"
fails(NVIDIA, words, stage(4), BARRIER, when("%t ult %c8", ldmatrix(1)))

# --- cp.async ------------------------------------------------------------------------------------

COMMIT = intrinsic("nvvm.cp.async.commit.group")
WAIT_ALL = intrinsic("nvvm.cp.async.wait.all")


def wait(groups):
    return intrinsic("nvvm.cp.async.wait.group", [(f"%c{groups}", "i32")])


def copy(size=4, to=0, start=0, given=None, stride=None):
    step = pointer("to#", "S", size // 4 if stride is None else stride, to)
    step += pointer("from#", "X", size // 4, start)
    operands = [("%to#", "!llvm.ptr<3>"), ("%from#", "!llvm.ptr<1>")]
    name = f"nvvm.cp.async.{'cg' if size == 16 else 'ca'}.shared.global.{size}"
    return step + (
        intrinsic(f"{name}.s", [*operands, (given, "i32")]) if given else intrinsic(name, operands)
    )


def show(size):
    kind = f"vector<{size // 4}xi32>"
    step = pointer("here", "S", size // 4) + pointer("there", "Y", size // 4)
    step += f"%v = llvm.load %here : !llvm.ptr<3> -> {kind} "
    return step + f"llvm.store %v, %there : {kind}, !llvm.ptr<1>"


x = (np.arange(512) % 255 + 1).astype(np.uint8)
for size in 4, 8, 16:
    y, counts = run(NVIDIA, copy(size), COMMIT, wait(0), show(size), x=x)
    harness.same(y.view(np.uint8)[: 32 * size], x[: 32 * size])
    assert counts["buffers"][0]["reads"]["sectors"] == size and counts["shared_requests"] == 2
    some = f"%some = llvm.urem %t, %c{size + 1} : i32"
    y, _ = run(NVIDIA, some, copy(size, given="%some"), WAIT_ALL, show(size), x=x)
    taken = np.arange(size) < np.arange(32)[:, None] % (size + 1)
    harness.same(y.view(np.uint8)[: 32 * size], x[: 32 * size] * taken.ravel())

# Only the bytes that are taken have to exist.
_, counts = run(NVIDIA, copy(16, start=SIZE, given="%c0"), WAIT_ALL, x=x)
assert counts["sectors"] == 0
words = r"out of bounds: T0 reads 3 bytes from byte 16384 of .* @0; its bytes are 0 to 16383"
fails(NVIDIA, words, copy(16, start=SIZE, given="%c3"))
fails(NVIDIA, "bad copy: T5 takes 5 bytes for a copy of 4 @0", copy(given="%t"))
fails(NVIDIA, "misaligned: T0 reads 16 bytes from byte 4 of .*", copy(16, start=1))


def unfinished(deed, byte, owner, step):
    begun = f"T{owner} has not waited for the copy to it that it began @{step}"
    return f"unfinished copy: {deed} {byte} of shared storage 0 @\\d, but {begun}"


own = read("S[%t]")
fails(NVIDIA, unfinished("T0 reads", "element 0", 0, 0), copy(), COMMIT, own)
fails(NVIDIA, unfinished("T0 reads", "element 0", 0, 0), copy(), wait(0), own)
fails(NVIDIA, unfinished("T0 writes", "element 0", 0, 0), copy(), COMMIT, BARRIER, write("S[%t]"))
fails(NVIDIA, unfinished("T1 writes", "byte 0", 0, 0), copy(stride=0))
two_groups = copy(), COMMIT, copy(to=32), COMMIT, wait(1)
run(NVIDIA, *two_groups, own, x=x)
run(NVIDIA, *two_groups, COMMIT, wait(1), BARRIER, read("S[40]"), x=x)
fails(NVIDIA, unfinished("T0 reads", "element 40", 8, 2), *two_groups, BARRIER, read("S[40]"))
# A barrier before the wait does not order the copy, and neither does the wait alone.
words = "race on element 3 of shared storage 0: T3 writes it @0, and T0 reads it @3, .*"
fails(NVIDIA, words, copy(), BARRIER, WAIT_ALL, read("S[3]"))
words = "race on byte 12 of shared storage 0: T\\d+ reads it @2, and T3 writes it @3, .*"
fails(NVIDIA, words, write("S[%t]"), BARRIER, read("S[3]"), copy())
# The source may be read at any time up to the wait, too.
words = r"unfinished copy: T0 writes element {0} of argument 0 \(X\) @2, but T{0} has not waited "
words += "for the copy from it that it began @0"
fails(NVIDIA, words.format(0), copy(), COMMIT, write("X[%t]"))
fails(NVIDIA, words.format(3), copy(), BARRIER, write("X[3]", "%c1"))
words = r"race on element 3 of argument 0 \(X\): T3 reads it @0, and T0 writes it @3, .*"
fails(NVIDIA, words, copy(), BARRIER, WAIT_ALL, write("X[3]", "%c1"))
run(NVIDIA, copy(), write("X[32]", "%c1"), WAIT_ALL, write("X[%t]"), x=x)

# --- Unwritten memory ----------------------------------------------------------------------------

# Lane 5's %w is unwritten in its high half: element (1, 3) of A, or of a row that it stages.
HALF = "%L = llvm.alloca %c1 x i32 : (i32) -> !llvm.ptr %low = llvm.trunc %c0 : i32 to i16 "
HALF += "llvm.store %low, %L : i16, !llvm.ptr %u = llvm.load %L : !llvm.ptr -> i32 "
HALF += '%is = llvm.icmp "eq" %t, %c5 : i32 %w = llvm.select %is, %u, %c0 : i1, i32 '
HALF += "%zero = llvm.bitcast %c0 : i32 to f32"
LEAKS = (
    "unwritten memory: element 0 of local .*, and T{} writes what depends on it to element {} .*"
)
FOUR = "!llvm.struct<(f32, f32, f32, f32)>"
for a, b, thread, element in ("%w", "%c0", 4, 16), ("%c0", "%w", 0, 1):
    operands = [(a, "i32"), ("%c0", "i32"), (b, "i32")] + [("%zero", "f32")] * 4
    product = intrinsic("nvvm.mma.m16n8k8.row.col.bf16", operands, FOUR)
    fails(NVIDIA, LEAKS.format(thread, element), HALF, product, store_result(FOUR, 4))
rows = HALF + " " + stage(4), "%own = llvm.mul %t, %c4 : i32 " + write("S[%own]", "%w"), BARRIER
fails(NVIDIA, LEAKS.format(20, 20), *rows, ldmatrix(1))
fails(NVIDIA, LEAKS.format(6, 6), *rows, ldmatrix(1, ".trans"))
