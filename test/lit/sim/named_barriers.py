# RUN: %python %s
"""Named barriers, a warp's own barrier, votes and elections, and setmaxnreg."""

import numpy as np
from hopper_kernels import BARRIER, SYNC_WARP, call, fails, one, read, run, warp, when, write
from numpy.testing import assert_array_equal
from nvvm_ir import count


def sync(number, threads=64):
    return call("barrier.cta.sync.aligned.count", f"i32 {number}", f"i32 {threads}")


def arrive(number, threads=64):
    return call("barrier.cta.arrive.aligned.count", f"i32 {number}", f"i32 {threads}")


# --- What a barrier orders, whichever warp runs first --------------------------------------------

for writer, reader in (0, 2), (2, 0):
    fetch = read("S[%lane]", "%got") + write("Y[%lane]", "%got")
    steps = warp(writer, write("S[%lane]"), arrive(1)), warp(reader, sync(1), fetch)
    assert_array_equal(run(*steps)[:32], 32 * writer + np.arange(32))
    assert count(run, *steps).barriers == 1
    # Order passes through a third warp, and holds for global memory too.
    steps = warp(writer, write("X[%lane]"), arrive(1)), warp(1, sync(1), arrive(2))
    y = run(*steps, warp(reader, sync(2), fetch.replace("(3) %S", "(1) %X").replace("(3)", "(1)")))
    assert_array_equal(y[:32], 32 * writer + np.arange(32))

RACE = "race on element 0 of {}: {}, and {}, with no barrier between"
for space in "SX":
    late_write = warp(0, arrive(1), write(f"{space}[%lane]"))
    words = RACE.format(space, "T0 writes it @0", "T64 reads it @1")
    fails(words, late_write, warp(2, sync(1), read(f"{space}[%lane]")))
# A warp that only arrives learns nothing.
words = RACE.format("S", "T0 writes it @0", "T64 reads it @1")
fails(words, warp(0, write("S[%lane]"), sync(1)), warp(2, arrive(1), read("S[%lane]")))
words = RACE.format("S", "T0 reads it @0", "T64 writes it @1")
fails(words, warp(0, read("S[%lane]"), arrive(1)), warp(2, write("S[%lane]"), sync(1)))

# The writer comes after all of three readers but one, whichever that is.
for missed in range(3):
    readers = when("%w ult 3", read("S[0]"), when(f"%w ne {missed}", arrive(1, 96)))
    words = RACE.format("S", f"T{32 * missed} reads it @1", "T96 writes it @2")
    fails(words, one(0, write("S[0]")) + BARRIER, readers, warp(3, sync(1, 96), write("S[0]")))
# Writes of one value do not race.
run(sync(1, 128), write("S[0]", 7))
words = (
    "unwritten shared memory: T96 reads element 1 of S @1, which no thread of the block has written"
)
fails(words, one(0, write("S[0]")) + sync(1, 128), read("S[1]"))
fails(
    words.replace("1 of", "0 of").replace("T96", "thread 96 of block 1"),
    when("%b eq 0", write("S[0]", 7)) + sync(1, 128),
    read("S[0]"),
    blocks=2,
)

NEIGHBOUR = "%next = xor i32 %t, 1\n" + read("S[%next]", "%got") + write("Y[%t]", "%got")
assert_array_equal(run(write("S[%t]"), SYNC_WARP, NEIGHBOUR)[:128], np.arange(128) ^ 1)
words = "race on element 32 of S: T0 reads it @2, and T32 writes it @0, with no barrier between"
fails(words, write("S[%t]"), SYNC_WARP, NEIGHBOUR.replace("%t, 1", "%t, 32"))

# A barrier that is not `aligned` may be met at different places.
EVERYONE = call("barrier.cta.sync.all", "i32 1")
run(warp(3, write("S[%lane]"), EVERYONE), when("%w ne 3", EVERYONE, read("S[%lane]")))

# --- Misuse --------------------------------------------------------------------------------------

words = "deadlock: T0 waits @0 for barrier 1, which has 32 of its 64 threads; "
words += "T32 waits @1 for barrier 2, which has 32 of its 96 threads; "
fails(words + "T64 has ended", warp(0, sync(1)), warp(1, sync(2, 96)))
fails(words + "T64 waits @2 for the whole block", warp(0, sync(1)), warp(1, sync(2, 96)), BARRIER)
COMES = "bad barrier: T{} comes to barrier {}"
fails(COMES.format(0, "16 @0, but a block has only 16"), sync(16))
fails(COMES.format(0, "0 @0, but its warp's operands differ"), sync("%lane"))
for threads in 0, 48, 160:
    words = f"1 @0 for {threads} threads, which are not whole warps of its block"
    fails(COMES.format(0, words), sync(1, threads))
words = COMES.format(32, "1 @1 for 96 threads, but another came @0 for 64")
fails(words, warp(0, sync(1)), warp(1, sync(1, 96)))
# Two pairs share a number. Taken in turn they would pair up as meant.
words = (
    "race at a barrier: T64 comes to barrier 1 @1, and could have been counted in its last use @0"
)
fails(words, when("%w ult 2", sync(1)), when("%w uge 2", sync(1)))
words = "divergent warp: T0 waits @0 for lanes of its mask that wait elsewhere"
fails(words, when("%lane ult 5", sync(1)), BARRIER)
fails("undefined warp barrier: T4 is not in its own mask @0", call("bar.warp.sync", "i32 15"))

# --- Votes and elections -------------------------------------------------------------------------

ELECT = call("elect.sync", "i32 -1", result="{i32, i1}", to="%election")
chosen = "%chosen = extractvalue {i32, i1} %election, 1\n%word = zext i1 %chosen to i32\n"
assert_array_equal(run(ELECT, chosen, write("Y[%t]", "%word"))[:128], np.arange(128) % 32 == 0)
fails("undefined election: T1 is not in its own mask @0", ELECT.replace("-1", "1"))
for mode, expected in ("all", [1, 0, 0]), ("any", [1, 1, 0]), ("uni", [1, 0, 1]):
    vote = call(f"vote.{mode}.sync", "i32 -1", "i1 %aye", result="i1", to="%vote")
    steps = "%aye = icmp ult i32 %t, 35", vote, "%word = zext i1 %vote to i32"
    assert_array_equal(run(*steps, write("Y[%t]", "%word"))[:96], np.repeat(expected, 32))
vote = call("vote.ballot.sync", "i32 -1", "i1 %aye", result="i32", to="%word")
assert_array_equal(run(steps[0], vote, write("Y[%t]", "%word"))[:96], np.repeat([-1, 7, 0], 32))
fails("undefined vote: T1 is not in its own mask @1", steps[0], vote.replace("-1", "1"))

# --- setmaxnreg ----------------------------------------------------------------------------------


def registers(way, number):
    return call(f"setmaxnreg.{way}.sync.aligned.u32", f"i32 {number}")


def roles(producer, consumers):
    return when("%w ult 8", registers("inc", consumers)), when(
        "%w uge 8", registers("dec", producer)
    )


THREE = {"threads": 384, "attributes": '"nvvm.maxntid"="384" "nvvm.minctasm"="1"'}
run(*roles(40, 232), **THREE)
run(*roles(24, 240), **THREE)
run(*roles(24, 240), threads=384, attributes='"nvvm.maxnreg"="168"')
words = (
    "deadlock: T224 waits @0 for 72 more registers, of which the block's pool has 8; T0 has ended"
)
fails(words, *roles(40, 240), **THREE)
fails("bad setmaxnreg: T96 raises its registers from 168 to 160 @0", registers("inc", 160), **THREE)
fails("bad setmaxnreg: T96 lowers its registers from 168 to 176 @0", registers("dec", 176), **THREE)
words = "bad setmaxnreg: ptxas ignores the one @0, since the kernel has neither maxnreg, "
words += "nor maxntid and minctasm"
fails(words, registers("dec", 40), attributes='"nvvm.maxntid"="128"')
run(warp(0, registers("dec", 40)), when("%w ne 0", registers("dec", 40)), **THREE)
words = "divergent warpgroup: T0 is @0, but T32 is @1"
fails(words, warp(0, registers("dec", 40)), warp(1, registers("dec", 48)), **THREE)
words = "deadlock: T0 waits @0 for warp 3 of its warpgroup; T96 has ended"
fails(words, when("%w ult 3", registers("dec", 40)), **THREE)
words = "the simulator cannot run setmaxnreg on sm_90, which is not sm_90a, @0"
fails(words, registers("dec", 40), chip="sm_90")
