# RUN: %python %s
"""TMA's boxes, swizzles and waits, its tensor maps, and stmatrix."""

import numpy as np
import nvvm_ir
import tk
from hopper_kernels import (
    AWAIT_READS,
    AWAIT_STORES,
    BARRIER,
    COMMIT_STORES,
    PROXY_FENCE,
    SYNC_WARP,
    UNWRITTEN,
    call,
    copy_words,
    expect,
    fails,
    inval,
    mbarriers,
    one,
    pointer,
    read,
    run,
    tma_load,
    tma_store,
    wait,
    warp,
    when,
    write,
)
from numpy.testing import assert_array_equal, assert_raises_regex
from nvvm_ir import Map, count


def numbered(*shape, kind=np.int32):
    return (1 + np.arange(np.prod(shape))).reshape(shape).astype(kind)


def load(size, *coordinates):
    return mbarriers(1), one(0, expect(0, size), tma_load(*coordinates)), wait(0, 0)


def store(*coordinates, finish=AWAIT_READS):
    return one(0, tma_store(*coordinates), COMMIT_STORES, finish)


def staged(words):
    return copy_words("S", "X", words) + PROXY_FENCE + BARRIER


# --- Boxes: the overhang is filled with zeros by a load, and dropped by a store -------------------

for shape, box, start, kind in (
    ((21,), (16,), (8,), np.int16),
    ((5, 37), (4, 32), (3, 16), np.int8),
    ((3, 5, 6), (2, 4, 4), (2, 2, 4), np.int32),
    ((2, 3, 2, 3), (2, 2, 2, 2), (0, 2, 1, 2), np.int64),
    ((2, 2, 3, 2, 9), (1, 2, 2, 3, 8), (1, 1, 0, 0, 4), np.int32),
):
    whole = numbered(*shape[:-1], 48, kind=kind)  # so rows are a multiple of 16 bytes apart
    tensor, size = whole[..., : shape[-1]], int(np.prod(box)) * whole.itemsize
    for first in start, [-1] * (len(box) - 1) + [-16 // whole.itemsize]:
        padded = np.pad(tensor, [(side, side) for side in box])
        expected = padded[
            tuple(slice(at + n, at + 2 * n) for at, n in zip(first, box, strict=True))
        ]
        y = run(*load(size, *first[::-1]), copy_words("Y", "S", size // 4), x=Map(tensor, box))
        assert_array_equal(y[: size // 4].view(kind), expected.ravel())
    values, chunk = -numbered(*box, kind=kind), 16 // whole.itemsize
    steps = staged(size // 4), store(*start[::-1])
    words = "bad copy: T0 starts TMA @1 to store the end of a row of "
    words += f"{shape[-1] * whole.itemsize} bytes, and would write on to the next multiple of 16"
    fails(words, *steps, x=values, y=Map(whole.copy()[..., : shape[-1]], box))
    for width in shape[-1] // chunk * chunk, (shape[-1] // chunk + 1) * chunk:
        expected = whole.copy()
        part = expected[..., :width][
            tuple(slice(at, at + n) for at, n in zip(start, box, strict=True))
        ]
        part[...] = values[tuple(map(slice, part.shape))]
        run(*steps, x=values, y=Map(whole[..., :width], box))
        assert_array_equal(whole, expected)

# Which chunk lies where, in the first eight lines of 128 bytes.
PATTERNS = {
    32: "01234567 10325476 " * 4,
    64: "01234567 10325476 23016745 32107654 " * 2,
    128: "01234567 10325476 23016745 32107654 45670123 54761032 67452301 76543210",
}
for width, pattern in PATTERNS.items():
    x = numbered(1024 // width, width // 4)
    order = [8 * n + int(digit) for n, line in enumerate(pattern.split()) for digit in line]
    swizzled = x.reshape(64, 4)[order].ravel()
    y = run(*load(1024, 0, 0), copy_words("Y", "S", 256), x=Map(x, x.shape, width))
    assert_array_equal(y[:256], swizzled)
    y = run(staged(256), store(0, 0), x=swizzled.copy(), y=Map(0 * x, x.shape, width))
    assert_array_equal(y, x)

X, Y = {"x": Map(numbered(8, 16), (2, 8))}, {"y": Map(numbered(8, 16), (2, 8))}
LOAD = load(64, 0, 0)
IN_CLUSTER = """\
%far = addrspacecast ptr addrspace(3) %S to ptr addrspace(7)
call void @llvm.nvvm.prefetch.tensormap.p0(ptr %MX)
call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d(ptr addrspace(7) %far, ptr addrspace(3) %B, \
ptr %MX, i32 4, i32 1, i16 0, i64 0, i1 0, i1 0, i32 0)
"""
y = run(mbarriers(1), one(0, IN_CLUSTER, expect(0, 64)), wait(0, 0), copy_words("Y", "S", 16), **X)
assert_array_equal(y[:16], X["x"].array[1:3, 4:12].ravel())
fails("the simulator cannot run a multicast @0", IN_CLUSTER.replace("i1 0, i1 0", "i1 1, i1 0"))

# A box is one request. Its two rows of 32 bytes each straddle two sectors.
counts = count(run, *load(64, 4, 0), **X)
assert (counts.global_requests, counts.sectors, counts.coalesced_sectors) == (1, 4, 2)

# --- Loads that are not waited for ---------------------------------------------------------------

EARLY = "unfinished copy on {}: T0 writes it by TMA @1, and {}, "
EARLY += "with no wait for the load's mbarrier between"
fails(EARLY.format("element 3 of S", "T0 reads it @3"), *LOAD[:2], BARRIER, read("S[3]"), **X)
fails(
    EARLY.format("element 3 of S", "T32 reads it @3"),
    *LOAD[:2],
    warp(0, LOAD[2]),
    read("S[3]"),
    **X,
)
fails(EARLY.format("byte 0 of S", "T0 writes it by TMA @2"), *LOAD[:2], one(0, tma_load(0, 0)), **X)
# The same read, if it runs first.
words = "race on byte 12 of S: T0 reads it @2, and T32 writes it by TMA @1, with no barrier between"
fails(words, mbarriers(1), one(32, tma_load(0, 0)), one(0, read("S[3]")), **X)
UNSEEN = "unfinished copy: {}, but no thread has waited for the TMA load that T0 began @1"
fails(UNSEEN.format("the block ends"), *LOAD[:2], **X)
fails(UNSEEN.format("T0 ends M0 @2"), *LOAD[:2], one(0, inval(0)), **X)
# The bytes are those of whole boxes.
words = "deadlock: T0 waits @2 for phase 0 of M0, "
words += "which lacks 0 of its 1 arrivals and was not told of 32 bytes"
fails(words, *load(32, 0, 7), **X)
words = "race on M0: T0 signals phase 1 @2, but could do so before phase 0 has ended"
fails(words, *LOAD[:2], one(0, tma_load(0, 2, word=32)), **X)

# --- Stores --------------------------------------------------------------------------------------

FILL = when("%t ult 16", write("S[%t]"))
UNFENCED = "missing fence on byte {} of S: T{} writes it @{}, and T0 {} it by TMA @{}, "
UNFENCED += "with no fence.proxy.async between"
fails(UNFENCED.format(12, 3, 0, "reads", 2), FILL, BARRIER, store(0, 0), **Y)
fails(UNFENCED.format(12, 3, 1, "reads", 3), PROXY_FENCE, FILL, BARRIER, store(0, 0), **Y)
fails(UNFENCED.format(12, 3, 0, "writes", 2), FILL, *LOAD, **X)
run(FILL, PROXY_FENCE, SYNC_WARP, store(0, 0), **Y)
run(FILL, BARRIER, one(0, PROXY_FENCE), store(0, 0), **Y)
words = "race on byte 12 of S: T3 writes it @0, and T0 reads it by TMA @2, with no barrier between"
fails(words, FILL, PROXY_FENCE, store(0, 0), **Y)

READY = FILL + PROXY_FENCE + BARRIER
REUSED = "unfinished copy on element 0 of S: T0 reads it by TMA @1, and T{} writes it @{}, "
REUSED += "with no wait for the store between"
fails(REUSED.format(0, 3), READY, store(0, 0, finish=""), BARRIER, write("S[%t]"), **Y)
fails(REUSED.format(32, 2), READY, store(0, 0), one(32, write("S[0]")), **Y)
# A wait covers only committed groups, and leaves as many as it says.
fails(REUSED.format(0, 2), READY, one(0, tma_store(0, 0), AWAIT_READS), write("S[%t]"), **Y)
ALL_BUT_ONE = AWAIT_READS.replace("i32 0", "i32 1")
fails(REUSED.format(0, 2), READY, store(0, 0, finish=ALL_BUT_ONE), write("S[%t]"), **Y)
run(READY, store(0, 0, finish=COMMIT_STORES + ALL_BUT_ONE), BARRIER, write("S[%t]"), **Y)
words = "unfinished copy: the block ends, but T0 has not waited for the TMA store that it began @1"
fails(words, READY, store(0, 0, finish=""), **Y)


def blank(shape=(8, 16)):
    return {"y": Map(np.full(shape, -1, np.int32), (2, 8))}


run(READY, store(0, 0, finish=AWAIT_STORES), BARRIER, read("Y[1]"), **blank())
words = "unfinished copy on element 1 of Y: T0 writes it by TMA @1, and T0 reads it @3, "
words += "with no wait for the store between"
fails(words, READY, store(0, 0), BARRIER, read("Y[1]"), **blank())
words = "race between blocks on byte 0 of Y: T0 writes it by TMA @1, "
words += "and thread 0 of block 1 writes it by TMA @1"
fails(words, write("S[%t]", "%b") + PROXY_FENCE + BARRIER, store(0, 0), blocks=2, **blank())
# Only what lands in the tensor need be written, or free of taint.
HALF = when("%t ult 8", write("S[%t]")) + PROXY_FENCE + BARRIER
run(HALF, store(0, 7), **Y)
words = (
    "unwritten shared memory: T0 reads byte 32 of S @1, which no thread of the block has written"
)
fails(words, HALF, store(0, 0), **Y)
TAINTED = UNWRITTEN + one(9, write("S[9]", "%unwritten"))
run(FILL, TAINTED, PROXY_FENCE + BARRIER, store(0, 7), **Y)
words = "unwritten memory: element 0 of local storage 0 is read @1 before it is written, "
words += "and T0 writes what depends on it to byte 68 of Y @3"
fails(words, FILL, TAINTED, PROXY_FENCE + BARRIER, store(0, 0), **Y)
run(TAINTED, PROXY_FENCE, *LOAD, copy_words("Y", "S", 16), **X)

# --- Misuse --------------------------------------------------------------------------------------

BAD = "bad copy: T0 starts TMA @1 "
fails(BAD + "with a pointer that is not to a parameter with an encoded map", *LOAD)
fails(BAD + "with 1 coordinates for a map of 2 dimensions", *load(64, 0), **X)
fails(BAD + "from element 2 of a row, which is not at a multiple of 16 bytes", *load(64, 2, 0), **X)
fails(BAD + "to store at the negative coordinate -1", READY, store(0, -1), **Y)
words = "misaligned: T0 writes 64 bytes from byte 64 of S @0, 64 bytes past a multiple of 128"
fails(words, one(0, tma_load(0, 0, word=16)), **X)
words = "out of bounds: T0 writes 256 bytes from byte 32640 of S @0; its bytes are 0 to 32767"
fails(words, one(0, tma_load(0, 0, word=8160)), x=Map(numbered(8, 16), (4, 16)))
words = "out of bounds: T0 reads 16 bytes from byte 512 of X @1; its bytes are 0 to 511"
fails(words, *load(64, 0, 7), x=Map(numbered(8, 16), (2, 8), extents=(9, 16)))
words = "broken readonly: T0 writes 16 bytes from byte 0 of Y @1"
fails(words, READY, store(0, 0), edit=lambda ir: ir.replace(") %Y,", ") readonly %Y,", 1), **Y)
words = "the simulator cannot run a box whose rows are narrower than its swizzle @1"
fails(words, *LOAD, x=Map(numbered(8, 16), (2, 8), 64))
CANNOT = "the simulator cannot run parameter 2, "
words = CANNOT + "a tensor map that is not grid_constant"
fails(words, edit=lambda ir: ir.replace('"nvvm.grid_constant"', ""))
words = CANNOT + "which is passed by value and is no tensor map"
fails(words, edit=lambda ir: ir.replace("[128 x i8]", "[64 x i8]"))

GOOD = {"address": 256, "extents": (64, 3), "strides": (128,), "box": (32, 8)}
nvvm_ir.encode(**GOOD)
for change, words in (
    ({"address": 8}, "the address 0x8 is not a multiple of 16"),
    ({"extents": (64, 0)}, "dimension 1 has the extent 0, which is not from 1 to 2^32"),
    ({"extents": (2**32 + 1, 1)}, "dimension 0 has the extent 4294967297, which is not from 1"),
    ({"strides": (136,)}, "dimension 1 has a stride of 136 bytes, which is not a multiple of 16"),
    ({"strides": (2**40,)}, "stride of 1099511627776 bytes, which is not a multiple of 16 below"),
    ({"box": (32, 257)}, "side 1 of the box is 257, which is not from 1 to 256"),
    ({"box": (4, 8)}, "a row of the box has 8 bytes, which is not a multiple of 16"),
    ({"swizzle": 1}, "a row of the box has 64 bytes, which is more than the swizzle's 32"),
    ({"swizzle": 4}, "there is no swizzle 4"),
    ({"promotion": 4}, "there is no L2 promotion 4"),
    ({"data_type": 13}, "the simulator has no data type 13"),
    ({"extents": (8,) * 6}, "it has 6 dimensions, which is not from 1 to 5"),
    ({"step": 2}, "the simulator has no interleaving, element strides or filling with NaN"),
):
    with assert_raises_regex(tk.Refused, "bad tensor map: .*" + words.replace("^", r"\^")):
        nvvm_ir.encode(**GOOD | change)

# --- stmatrix: a lane holds two neighbours of row lane / 4 of each square -------------------------


def stmatrix(squares, suffix, stride=4, last=None):
    steps = f"%row = mul i32 %t, {stride}\n"
    for n in range(squares):
        steps += f"%at{n} = add i32 %t, {32 * n}\n" + read(f"X[%at{n}]", f"%pair{n}")
    step, rows = pointer("S[%row]")
    pairs = [f"i32 %pair{n}" for n in range(squares - 1)] + [f"i32 {last or f'%pair{squares - 1}'}"]
    return (
        steps + step + call(f"stmatrix.sync.aligned.m8n8.x{squares}{suffix}.b16.p3", rows, *pairs)
    )


x = numbered(4, 8, 8, kind=np.int16)
for squares in 1, 2, 4:
    for suffix, expected in ("", x), (".trans", x.transpose(0, 2, 1)):
        steps = stmatrix(squares, suffix), BARRIER, copy_words("Y", "S", 32 * squares, 32)
        y = run(*steps, x=x, threads=32)
        assert_array_equal(y[: 32 * squares].view(np.int16), expected[:squares].ravel())
for stride, conflicts in (4, 0), (32, 28), (36, 0):
    assert count(run, stmatrix(4, "", stride), threads=32).bank_conflicts == conflicts
words = "unwritten memory: element 0 of local storage 0 is read @0 before it is written, "
words += "and T0 writes what depends on it to element 32 of Y @3"
steps = UNWRITTEN, stmatrix(2, "", last="%unwritten"), BARRIER, copy_words("Y", "S", 64, 32)
fails(words, *steps, threads=32)
words = "divergent matrix instruction: T0 runs it @0 without lane 8 of its warp"
fails(words, when("%t ult 8", stmatrix(1, "")), threads=32)
