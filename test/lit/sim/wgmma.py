# RUN: %python %s
"""wgmma, against the PTX manual's layouts, and what may not happen while one is pending.

test/witness holds the same model to Triton's kernels.
"""

import itertools

import numpy as np
from hopper_kernels import (
    BARRIER,
    PROXY_FENCE,
    UNWRITTEN,
    arrive,
    call,
    copy_words,
    expect,
    fails,
    fresh,
    mbarriers,
    one,
    read,
    run,
    tma_load,
    wait,
    when,
    write,
)
from numpy.testing import assert_array_equal
from nvvm_ir import Map, count

FENCE, COMMIT = call("wgmma.fence.sync.aligned"), call("wgmma.commit_group.sync.aligned")
RANDOM = np.random.default_rng(0)
B_START, A_WORDS = 4096, 4096  # a byte of S, and a word of X


def finish(groups_left=0):
    return call("wgmma.wait_group.sync.aligned", f"i64 {groups_left}")


def descriptor(name, start, leading=128, stride=256, swizzle=0):
    mode = {0: 0, 128: 1, 64: 2, 32: 3}[swizzle]
    bits = start // 16 + (leading // 16 << 16) + (stride // 16 << 32) + (mode << 62)
    return f"{name}_at = lshr i64 %start, 4\n{name} = add i64 {name}_at, {bits}\n"


def wgmma(to, sums, shape="n8k16.f32.f16.f16", a="%A", tail=", 1, 1, 0, 0", adds=1):
    """Gives %{to}0 and so on. `a` is a descriptor or a list of four words."""
    n, (kind, letter) = len(sums), ("i32", "r") if "s32" in shape else ("float", "f")
    inputs = [f"i64 {a}"] if isinstance(a, str) else [f"i32 {word}" for word in a]
    names = [f"${2 * n + i}" for i in range(len(inputs) + 2)]
    factor = names[0] if len(inputs) == 1 else "{" + ", ".join(names[:4]) + "}"
    text = (
        f"{{ .reg .pred p; setp.ne.b32 p, {names[-1]}, 0; wgmma.mma_async.sync.aligned.m64{shape} "
    )
    text += "{" + ", ".join(f"${i}" for i in range(n)) + f"}}, {factor}, {names[-2]}, p{tail}; }}"
    inputs += ["i64 %D", f"i32 {adds}"]
    letters = (
        [f"={letter}"] * n + [*map(str, range(n))] + ["l" if "i64" in i else "r" for i in inputs]
    )
    return assembly(to, kind, text, letters, [f"{kind} {value}" for value in sums] + inputs)


def assembly(to, kind, text, letters, operands):
    n = sum(letter.startswith("=") for letter in letters)
    result = "{" + ", ".join([kind] * n) + "}"
    step = f'%{to} = call {result} asm sideeffect "{text}", "{",".join(letters)}"'
    step += f"({', '.join(operands)})\n"
    return step + "".join(f"%{to}{i} = extractvalue {result} %{to}, {i}\n" for i in range(n))


def names(stem, n=4):
    return [f"%{stem}{i}" for i in range(n)]


def save(stem, n=4, kind="float"):
    step = f"%mine = mul i32 %t, {n}\n"
    for i in range(n):
        step += fresh("%at# = add i32 %mine, " + f"{i}\n" + write("Y[%at#]", f"%{stem}{i}", kind))
    return step


def words_of_a():
    return "".join(
        f"%a{i}_at = add i32 %t, {A_WORDS + 128 * i}\n" + read(f"X[%a{i}_at]", f"%a{i}")
        for i in range(4)
    )


# --- Products ------------------------------------------------------------------------------------

# Some values of each type, by their bits.
TYPES = {
    "f16": (np.uint16, {0x3C00: 1, 0xC000: -2, 0x4200: 3, 0x3800: 0.5, 0: 0}),
    "bf16": (np.uint16, {0x3F80: 1, 0xC000: -2, 0x4040: 3, 0x4380: 256, 0: 0}),
    "e4m3": (np.uint8, {0x38: 1, 0xC0: -2, 0x7E: 448, 0x01: 2**-9, 0x0F: 15 * 2**-9}),
    "e5m2": (np.uint8, {0x3C: 1, 0xC0: -2, 0x7B: 57344, 0x01: 2**-16, 0x43: 3.5}),
    "s8": (np.uint8, {1: 1, 0x80: -128, 0x7F: 127, 0xFE: -2}),
    "u8": (np.uint8, {1: 1, 0x80: 128, 0xFF: 255, 0: 0}),
}


def draw(element, rows):
    kind, values = TYPES[element]
    bits = RANDOM.choice(list(values), (rows, 32 // kind().itemsize))
    return bits.astype(kind), np.vectorize(values.get, otypes=[float])(bits)


def offsets(shape, strides):
    """Of a layout in the manual's notation, where the first of each pair of modes runs fastest."""
    return np.array(
        [np.dot(at[::-1], strides) for at in itertools.product(*map(range, shape[::-1]))]
    )


def lay_out(memory, start, bits, swizzle, transposed):
    """As in the manual's table of canonical layouts. Gives the descriptor's two offsets."""
    (rows, depth), size = bits.shape, bits.itemsize
    t, chunks = 16 // size, max(swizzle // 16, 1)
    if not transposed:
        leading, stride = 128, max(256, 8 * swizzle)
        along = (8, rows // 8), (16 * chunks, stride)
        across = (t, 2), (size, 16 if swizzle else leading)
    elif swizzle:
        leading, stride = 16 * swizzle, 8 * swizzle
        along, across = ((t, chunks, rows), (size, 16, leading)), ((8, 2), (swizzle, stride))
    else:
        leading, stride = 128, 256
        along, across = ((t, rows // t), (size, stride)), ((8, 2), (16, leading))
    at = start + offsets(*along)[:rows, None] + offsets(*across)[:depth]
    at ^= (at >> 7) % chunks << 4
    memory.view(bits.dtype)[at // size] = bits
    return leading, stride, swizzle


def check(n, left, right, swizzle=0, turned=(0, 0), in_registers=False, signs=(1, 1), adds=1):
    (a_bits, a), (b_bits, b) = draw(left, 64), draw(right, n)
    x, b_start = np.zeros(32768, np.uint8), 8192
    steps = descriptor("%A", 0, *lay_out(x, 0, a_bits, swizzle, turned[0]))
    steps += descriptor("%D", b_start, *lay_out(x, b_start, b_bits, swizzle, turned[1]))
    thread = np.arange(128)[:, None]
    row, quarter = thread // 32 * 16 + thread % 32 // 4, thread % 4
    if in_registers:
        words = a_bits.view(np.int32)[row + [0, 8, 0, 8], quarter + [0, 0, 4, 4]]
        x.view(np.int32)[A_WORDS:][:512] = words.T.ravel()
    is_integer = left in ("s8", "u8")
    kind, first = ("i32", "7") if is_integer else ("float", "7.0")
    tail = [] if is_integer else [*signs, *turned[in_registers:] * (a.shape[1] == 16)]
    shape = f"n{n}k{a.shape[1]}.{'s32' if is_integer else 'f32'}.{left}.{right}"
    factor, tail = names("a") if in_registers else "%A", "".join(f", {value}" for value in tail)
    steps += copy_words("S", "X", 4096) + words_of_a() + PROXY_FENCE + BARRIER + FENCE
    steps += wgmma("d", [first] * (n // 2), shape, factor, tail, adds) + COMMIT + finish()
    y = run(
        steps,
        save("d", n // 2, kind),
        x=x,
        y=np.zeros(64 * n, np.int32 if is_integer else np.float32),
    )
    i = np.arange(n // 2)
    product = np.prod(signs) * a @ b.T + 7 * adds
    expected = product[row + i // 2 % 2 * 8, i // 4 * 8 + 2 * quarter + i % 2]
    assert_array_equal(y, expected.astype(y.dtype).ravel())


for swizzle in 0, 32, 64, 128:
    check(24, "f16", "f16", swizzle)
    check(128, "bf16", "bf16", swizzle, turned=(1, 1))
    check(16, "e4m3", "e5m2", swizzle)
check(256, "f16", "f16", 32, turned=(1, 0), signs=(-1, 1))
check(8, "f16", "f16", 64, turned=(0, 1), in_registers=True, adds=0)
check(8, "e5m2", "e4m3", in_registers=True, signs=(-1, -1))
check(32, "s8", "u8", 32)
check(8, "u8", "s8", in_registers=True)

# --- Registers -----------------------------------------------------------------------------------

FACTORS = descriptor("%A", 0) + descriptor("%D", B_START)
STAGED = copy_words("S", "X", 1280) + words_of_a()
READY = FACTORS + STAGED + PROXY_FENCE + BARRIER
ZEROS, USE = ["0.0"] * 4, "%use = fadd float %d0, 1.0\n"
FIRST = FENCE + wgmma("d", ZEROS)
DONE = COMMIT + finish()
assert count(run, READY, FIRST, DONE).matrix_instructions == 4

EARLY = "unfinished wgmma: T96 uses an accumulator @{}, but has not waited for the wgmma @1"
fails(EARLY.format(2), READY, FIRST + COMMIT, USE, finish())
fails(EARLY.format(3), READY, FIRST + COMMIT, finish(1), USE)
fails(EARLY.format(3), READY, FIRST, finish(), USE)  # it was not committed
run(READY, FIRST + COMMIT, wgmma("e", ZEROS) + COMMIT, finish(1), USE, finish())
run(READY, FIRST, wgmma("e", names("d")), DONE)
# Empty assembly passes an accumulator on, and is no wait.
TIED = ["=f"] * 4 + [*"0123"], [f"float {name}" for name in names("d")]
passed = assembly("e", "float", "", *TIED)
fails(EARLY.format(3), READY, FIRST + COMMIT, passed, USE.replace("%d", "%e"))
passed = assembly("e", "float", r"// $0\0Awgmma.wait_group.sync.aligned 0;", *TIED)
run(READY, FIRST + COMMIT, passed, USE.replace("%d", "%e"))
words = "unfinished wgmma: T0 gives an accumulator to another shape @2, "
words += "but has not waited for the wgmma @1"
fails(words, READY, FIRST, wgmma("e", names("d") + ZEROS, "n16k16.f32.f16.f16"))
fails("unfinished wgmma: T0 ends, but has not waited for the wgmma @1", READY, FIRST, COMMIT)

fails("missing fence: T0 runs a wgmma @1 before any wgmma.fence", READY, wgmma("d", ZEROS))
UNFENCED = (
    "missing fence: T0 {} a register @3, and gives it to a wgmma @4, with no wgmma.fence between"
)
scaled = wgmma("e", ["%use"] + names("d")[1:])
fails(UNFENCED.format("writes"), READY, FIRST, DONE, USE, scaled)
fails(UNFENCED.format("reads"), READY, FIRST, DONE, USE, wgmma("e", names("d")))
run(READY, FIRST, DONE, USE, FENCE + scaled, DONE)
from_registers = wgmma("e", ZEROS, a=["%new", *names("a")[1:]], tail=", 1, 1, 0")
fails(UNFENCED.format("writes"), READY, FIRST, DONE, "%new = xor i32 %a0, 1", from_registers)


def loop(groups_left):
    """Step 2 makes a half of A's first word anew in each of two turns."""
    head = "br label %before\nbefore:\nbr label %turn\nturn:\n"
    head += "%n = phi i32 [0, %before], [%next, %turn]\n"
    word = "%pair = insertelement <2 x half> zeroinitializer, half %half, i32 1\n"
    word += "%new = bitcast <2 x half> %pair to i32\n"
    tail = "%next = add i32 %n, 1\n%more = icmp ult i32 %next, 2\n"
    tail += "br i1 %more, label %turn, label %after\nafter:\n"
    product = FENCE + word + from_registers + COMMIT + finish(groups_left)
    return READY, head, "%half = sitofp i32 %n to half", product, tail, finish()


run(*loop(0))
words = "unfinished wgmma: T96 overwrites a register of A @2, but has not waited for the wgmma @3"
fails(words, *loop(1))

# --- Shared memory -------------------------------------------------------------------------------

B_WORD = f"S[{B_START // 4}]"
BUSY = "unfinished wgmma on {} of S: T0 reads it by wgmma @1, and {}, "
BUSY += "with no wait for the wgmma between"
fails(
    BUSY.format("element 1024", "T5 writes it @3"),
    READY,
    FIRST + COMMIT,
    BARRIER,
    one(5, write(B_WORD)),
)
# Any one thread's wait frees the factors. Another warpgroup has to hear of it.
run(READY, FIRST, DONE, one(5, write(B_WORD)))
MAP = {"x": Map(np.zeros((1024, 8), np.int32), (8, 8)), "threads": 160}
RELOAD = one(
    128, wait(0, 0), expect(1, 256), tma_load(0, 0, word=B_START // 4, mbarrier=1), wait(1, 0)
)
FREE = one(40, arrive(0))
SET = FACTORS + when("%t ult 128", STAGED) + PROXY_FENCE + mbarriers(1, 1)
run(SET, when("%t ult 128", read(B_WORD), FIRST, DONE, FREE), RELOAD, **MAP)
steps = SET, when("%t ult 128", FIRST, COMMIT, FREE, finish()), RELOAD
fails(BUSY.format("byte 4096", "T128 writes it by TMA @2"), *steps, **MAP)
words = (
    "race on byte 4096 of S: T96 reads it @1, and T128 writes it by TMA @2, with no barrier between"
)
fails(
    words, SET, when("%t ult 128", FIRST, when("%t eq 96", read(B_WORD)), DONE, FREE), RELOAD, **MAP
)

words = "missing fence on byte 12 of S: T3 writes it @0, and T0 reads it by wgmma @1, "
words += "with no fence.proxy.async between"
fails(words, FACTORS + STAGED + BARRIER, FIRST)
words = (
    "race on byte 4096 of S: T0 writes it @1, and T32 reads it by wgmma @2, with no barrier between"
)
sync = call("bar.warp.sync", "i32 -1")
fails(words, READY, one(0, write(B_WORD, 1)) + PROXY_FENCE + sync, FIRST)
run(READY, one(0, write("S[0]", 1)) + PROXY_FENCE + sync, FIRST, DONE)  # a warp reads its own rows
words = "unfinished copy on byte 4096 of S: T0 writes it by TMA @1, and T32 reads it by wgmma @3, "
words += "with no wait for the load's mbarrier between"
start = one(0, expect(0, 256), tma_load(0, 0, word=B_START // 4))
fails(words, READY + mbarriers(1), start, when("%w ne 1", wait(0, 0)), FIRST, x=MAP["x"])
copy = call("cp.async.ca.shared.global.4", "ptr addrspace(3) %S", "ptr addrspace(1) %X")
words = "unfinished copy: T0 reads byte 0 of S @2, "
words += "but T0 has not waited for the copy to it that it began @1"
fails(words, READY, one(0, copy) + PROXY_FENCE + BARRIER, FIRST)
words = "unwritten shared memory: T0 reads byte 0 of S @1, which no thread of the block has written"
fails(words, FACTORS, FIRST, DONE)
words = "out of bounds: T0 reads 16 bytes from byte 32768 of S @1; its bytes are 0 to 32767"
at_the_end = descriptor("%A", 0) + descriptor("%D", 32752, leading=16) + STAGED
at_the_end += one(0, *(write(f"S[{8188 + n}]") for n in range(4))) + PROXY_FENCE + BARRIER
fails(words, at_the_end, FIRST)

# Taint reaches the rows of A and the columns of B that it is in, and is dropped with the old sums.
TAINT = "unwritten memory: element 0 of local storage 0 is read @1 before it is written, and T{} {}"
SAVED = "writes what depends on it to element {} of Y @4"
for word, thread, element in (4 * 3, 12, 48), (B_START // 4 + 4 * 3, 1, 5):
    poison = UNWRITTEN + one(0, write(f"S[{word}]", "%unwritten")) + PROXY_FENCE + BARRIER
    fails(
        TAINT.format(thread, SAVED.format(element)), READY, poison, FIRST, DONE + BARRIER, save("d")
    )
poison = UNWRITTEN + "%old = bitcast i32 %unwritten to float"
run(READY, poison, FENCE + wgmma("d", ["%old"] * 4, adds=0), DONE + BARRIER, save("d"))
for product in wgmma("d", ["%old"] * 4), wgmma("d", ZEROS, a=["%unwritten"] * 4, tail=", 1, 1, 0"):
    fails(
        TAINT.format(0, SAVED.format(0)), READY, poison, FENCE + product, DONE + BARRIER, save("d")
    )
fails(
    TAINT.format(0, "steers a wgmma by it @2"),
    READY,
    poison,
    FENCE + wgmma("d", ZEROS, adds="%unwritten"),
)

# --- Misuse --------------------------------------------------------------------------------------

fails("bad wgmma: T32 has 0x1 @1, where T0 has 0x0", READY, FENCE + wgmma("d", ZEROS, adds="%w"))
words = "bad wgmma: T0 has the descriptor 0x2000000000000 @1, "
words += "with a base offset or with bits outside its fields"
fails(words, READY, FENCE + wgmma("d", ZEROS, a=str(1 << 49)))
words = "divergent warpgroup: T0 is @1, but T64 is @2"
fails(
    words, READY + FENCE, when("%w ult 2", wgmma("d", ZEROS)), when("%w uge 2", wgmma("e", ZEROS))
)
words = "divergent matrix instruction: T0 runs it @1 without lane 9 of its warp"
fails(words, READY + FENCE, when("%t ult 9", wgmma("d", ZEROS)))
fails("the simulator cannot run wgmma on sm_90, which is not sm_90a, @0", FENCE, chip="sm_90")
CANNOT = "the simulator cannot run the inline assembly '{}' @1"
for shape, tail in (
    ("n8k8.f32.tf32.tf32", ", 1, 1"),
    ("n8k16.f32.f16.bf16", ", 1, 1, 0, 0"),
    ("n8k32.f32.e4m3.e4m3", ", 1, 1, 0, 1"),  # bytes cannot be transposed
    ("n16k16.f32.f16.f16", ", 1, 1, 0, 0"),  # it has too few accumulators
):
    words = CANNOT.format(f"wgmma.mma_async.sync.aligned.m64{shape}")
    fails(words, FACTORS, wgmma("d", ZEROS, shape, tail=tail))
fails(CANNOT.format("membar.gl"), "", 'call void asm sideeffect "membar.gl;", ""()')
