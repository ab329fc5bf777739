# RUN: %python %s
"""mbarriers: their phases, what they order, and the ways in which a kernel can misuse them."""

import numpy as np
from hopper_kernels import (
    BARRIER,
    IN_BLOCK,
    SYNC_WARP,
    UNWRITTEN,
    arrive,
    attempt,
    call,
    expect,
    fails,
    init,
    inval,
    mbarriers,
    on_mbarrier,
    one,
    read,
    run,
    wait,
    warp,
    when,
    write,
)
from numpy.testing import assert_array_equal

FULL, EMPTY = 0, 1


def ring(producer, consumer, release=""):
    """One stage, used three times. Step 1 is the producer, and step 2 the consumer."""
    fill = take = ""
    for use in range(3):
        fill += wait(EMPTY, use % 2 ^ 1) + f"%new{use} = add i32 %lane, {32 * use}\n"
        fill += write("S[%lane]", f"%new{use}") + arrive(FULL)
        take += wait(FULL, use % 2) + read("S[%lane]", f"%got{use}")
        take += write(f"Y[%got{use}]", f"%got{use}")
        take += release + when("%lane eq 0", arrive(EMPTY))
    return mbarriers(32, 1), warp(producer, fill), warp(consumer, take)


for producer, consumer in (0, 1), (1, 0):
    # Each block starts with fresh phases. The blocks write what Y holds already, so do not race.
    run(*ring(producer, consumer, release=SYNC_WARP), blocks=2, y=np.arange(96, dtype=np.int32))
    assert_array_equal(run(*ring(producer, consumer, release=SYNC_WARP))[:96], np.arange(96))
    # One lane's arrival says nothing of the others' reads.
    words = f"race on element 1 of S: T{32 * consumer + 1} reads it @2, "
    words += f"and T{32 * producer + 1} writes it @1, with no barrier between"
    fails(words, *ring(producer, consumer))

# A wait for the other parity passes at once, and orders nothing.
words = "race on element 0 of S: T0 reads it @1, and T32 writes it @2, with no barrier between"
fails(words, mbarriers(1), one(0, wait(0, 1), read("S[0]")), one(32, write("S[0]"), arrive(0)))
# Only the lanes that wait learn of the phase.
words = "race on element 0 of S: T32 writes it @2, and T1 reads it @3, with no barrier between"
steps = mbarriers(1), one(0, wait(0, 0)), one(32, write("S[0]"), arrive(0))
fails(words, *steps, warp(0, read("S[0]")))
run(*steps, warp(0, SYNC_WARP, read("S[0]")))

# Lanes of one warp may wait for each other.
run(mbarriers(1), one(0, wait(0, 0), read("S[0]")), one(1, write("S[0]"), arrive(0)))
# A try fails when nothing else can run.
tried = attempt(0, 0, "%over") + "%word = select i1 %over, i32 1, i32 2\n" + write("Y[0]", "%word")
assert run(mbarriers(1), one(0, tried))[0] == 2
assert run(mbarriers(1), one(0, tried), one(32, arrive(0)))[0] == 1
# An arrival gives a state to wait on.
state = on_mbarrier("arrive.shared", 0, result="i64", to="%state")
test = on_mbarrier("test.wait.shared", 0, "i64 %state", result="i1", to="%over")
loop = f"br label %again\nagain:\n{test}br i1 %over, label %after, label %again\nafter:"
run(mbarriers(128), write("S[%t]"), state, loop, read("S[127]"))
# An mbarrier may be begun anew, and its bytes put to another use.
run(mbarriers(1), one(0, arrive(0), inval(0)), mbarriers(2), one(0, arrive(0, 2)), wait(0, 0))
run(mbarriers(1), one(0, inval(0), write("B[0]")), call("fence.mbarrier_init.release.cluster"))

# --- Deadlocks -----------------------------------------------------------------------------------

WAITS = "waits @{} for phase {} of M{}, which lacks {} arrivals and expects {} bytes"
words = f"deadlock: T0 {WAITS.format(2, 0, 0, '1 of its 2', 0)}"
fails(words, mbarriers(2), one(0, arrive(0)), wait(0, 0))
words = f"deadlock: T0 {WAITS.format(2, 0, 0, '0 of its 1', 48)}"
announce = on_mbarrier(f"expect.tx.{IN_BLOCK}", 0, "i32 16")
fails(words, mbarriers(1), one(0, announce, expect(0, 32)), wait(0, 0))
words = f"deadlock: T0 waits @3 for the whole block; T3 {WAITS.format(1, 0, 0, '1 of its 1', 0)}; "
words += f"T32 {WAITS.format(2, 0, 1, '1 of its 1', 0)}"
steps = one(3, wait(0, 0), arrive(1)), warp(1, wait(1, 0), arrive(0))
fails(words, mbarriers(1, 1), *steps, BARRIER)

# --- Phases that can run away, in either order of the warps --------------------------------------

words = "race on M0: T32 signals phase 1 @1, but could do so before phase 0 has ended"
fails(words, mbarriers(1), when("%lane eq 0", arrive(0)))
ahead = "race on M0: T{} ends phase 1 @2, and could do so before T{} has passed its wait @1"
# The second phase may end, and bring the parity back, before a slow warp has seen the first.
twice = arrive(0), wait(0, 0), wait(1, 0), arrive(0)
steps = mbarriers(1, 1), one(32, wait(0, 0)), one(0, *twice), one(64, arrive(1))
fails(ahead.format(0, 32), *steps)
words = f"deadlock: T32 {WAITS.format(1, 2, 0, '1 of its 1', 0)}; T0 has ended"
fails(words, mbarriers(1), one(32, wait(0, 0)), one(0, arrive(0), wait(0, 0), arrive(0)))
# The wait for the second phase would also pass before the first has ended.
words = "race on M0: T32 waits for phase 1 @1, but could do so before phase 0 has ended"
fails(words, mbarriers(1), one(32, wait(0, 1)), one(0, arrive(0), wait(0, 0), arrive(0)))

# --- Misuse --------------------------------------------------------------------------------------

fails("bad mbarrier: T0 uses M2 @0, which is not initialized", wait(2, 0))
fails(
    "bad mbarrier: T0 uses M0 @2, which is not initialized",
    mbarriers(1),
    one(0, inval(0)),
    arrive(0),
)
words = "bad mbarrier: T0 uses M0 @2, which has been overwritten"
fails(words, mbarriers(1), one(0, write("B[1]")), one(0, arrive(0)))
words = "race on byte 0 of B: T0 writes it @0, and T32 atomically updates it @1, "
words += "with no barrier between"
fails(words, one(0, init(0, 1)), one(32, arrive(0)))
for count in 0, 2**20:
    words = (
        f"bad mbarrier: T0 initializes M0 @0 for {count} arrivals, which is not from 1 to 2^20 - 1"
    )
    fails(words, mbarriers(count))
words = "bad mbarrier: T0 arrives at M0 @1 with a count of 3, but its phase lacks only 2"
fails(words, mbarriers(2), one(0, arrive(0, 3)))
words = "bad mbarrier: T0 signals M0 @1, and its count of bytes overflows to 1048576"
fails(words, mbarriers(1), one(0, expect(0, 2**20)))
fails(
    "misaligned: T0 writes 8 bytes from byte 4 of B @0, 4 bytes past a multiple of 8", init("1", 1)
)
words = "out of bounds: T0 writes 8 bytes from byte 4096 of B @0; its bytes are 0 to 4095"
fails(words, init(512, 1))
words = "the simulator cannot run a block with more than 256 mbarriers @1"
fails(words, "%word = shl i32 %t, 1", init("%word", 1), threads=288)
words = "unwritten memory: element 0 of local storage 0 is read @1 before it is written, "
words += "and T0 steers an instruction by it @2"
fails(words, mbarriers(1), UNWRITTEN, expect(0, "%unwritten"))
relaxed = arrive(0).replace("arrive.", "arrive.relaxed.")
fails(f"the simulator cannot run 'llvm.nvvm.mbarrier.arrive.relaxed.{IN_BLOCK}' @0", relaxed)
