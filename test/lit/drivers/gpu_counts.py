# RUN: env PYTHONPATH="$PYTHONPATH:%root" %python %s %lib/..
"""bench/counts on listings whose counts can be worked out by hand, and its recording of a call."""

import dataclasses
import math
import sys
from pathlib import Path

from numpy.testing import assert_raises_regex

from bench.counts import cases, measure, report, sass, tools, trace
from bench.counts.chips import H100
from bench.counts.tk_side import TkSide

LOG = """\
ptxas info    : (C7512) Potential Performance Loss: wgmma.mma_async instructions are serialized
ptxas info    : Compiling entry function 'k' for 'sm_90a'
ptxas info    : Function properties for k
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 40 registers, used 1 barriers, 128 bytes smem
ptxas info    : Compiling entry function 'other' for 'sm_90a'
ptxas info    : Function properties for other
    24 bytes stack frame, 20 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 255 registers, used 0 barriers
"""
# The map starts at 0x240, so the count is at 0x2c0.
PTX = ".entry k(.param .u64 .ptr .align 1 x, .param .align 64 .b8 map[128], .param .u32 count)"


def count(case, listing, blocks, threads, argument):
    lines = ['\t.section\t.text.k,"ax",@progbits']
    for n, line in enumerate(listing.split("\n")[1:]):
        lines.append(line.strip() if line.endswith(":") else f"    /*{16 * n:04x}*/ {line} ;")
    code = sass.parse_disassembly("\n".join(lines))
    assembly = tools.Assembly(code, sass.parse_resources(LOG), sass.parse_advisories(LOG))
    launch = measure.Launch(PTX, "k", (blocks, 1, 1), (threads, 1, 1), 1000, [0, 0, argument])
    return measure.count(case, [launch], lambda _: assembly)


# A thread divides `count` vectors, in 9 instructions each. The call is a slow path.
STREAMING = """
    LDC R0, c[0x0][0x2c0]
    MOV R1, RZ
    .L_x_0:
    LDG.E.128 R4, desc[UR4][R2.64]
    ISETP.GT.U32.AND P1, PT, R4.reuse, 0x727fffff, PT
    @!P1 BRA `(.L_x_1)
    CALL.REL.NOINC `($slow)
    .L_x_1:
    BAR.SYNC.DEFER_BLOCKING 0x0
    STG.E.64 desc[UR4][R2.64], R4
    STG.E.64 desc[UR4][R2.64+0x8], R6
    IADD3 R1, R1, 0x1, RZ
    ISETP.GE.AND P0, PT, R1, R0, PT
    @!P0 BRA `(.L_x_0)
    EXIT
    $slow:
    RET.REL.NODEC R20 `(k)"""
copy = cases.Case("copy", "copy", "", ((8192, 4096),) * 2)
got = count(copy, STREAMING, 8192, 256, 4)
assert (got.loop, got.overall, got.barriers) == (9 / 4, (4 * 9 + 3) / 16, 4), got
assert (got.widest_load, got.widest_store, got.registers, got.shared) == (16, 8, 40, 1128), got
assert (got.resident_warps, got.stack, got.advisories) == (48, 24, ["C7512"]), got
assert_raises_regex(trace.Lost, "75% of the accesses", count, copy, STREAMING, 8192, 256, 3)
unknown = STREAMING.replace("IADD3", "NEWADD")
assert_raises_regex(trace.Lost, "needs a model of NEWADD", count, copy, unknown, 8192, 256, 4)

# The jump over one instruction leads to three more, so the shorter way is not to jump.
flagged = STREAMING.replace(
    """@!P1 BRA `(.L_x_1)
    CALL.REL.NOINC `($slow)""",
    """PLOP3.LUT P2, PT, PT, PT, PT, 0x8, 0x0
    @P1 BRA `(.L_general)
    PLOP3.LUT P2, PT, PT, PT, PT, 0x80, 0x0
    .L_general:
    @P2 BRA `(.L_x_1)
    FMUL R4, R4, R4
    FMUL R4, R4, R4
    FMUL R4, R4, R4""",
)
assert count(copy, flagged, 8192, 256, 4).loop == 12 / 4

# Four warps multiply, in 8 instructions a turn. A fifth loads, in 6, and three leave. One wait
# spins out of line, and the last turn is masked.
ROLES = """
    S2R R0, SR_TID.X
    SHF.R.U32.HI R0, RZ, 0x5, R0
    SHFL.IDX PT, R0, R0, RZ, 0x1f
    ULDC UR4, c[0x0][0x2c0]
    ISETP.GT.AND P0, PT, R0, 0x4, PT
    @P0 EXIT
    ISETP.EQ.AND P0, PT, R0, 0x4, PT
    @P0 BRA `(.L_load)
    .L_multiply:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P1, [UR8], R2
    @!P1 BRA `(.L_spin)
    .L_ready:
    HGMMA.64x256x16.F32 R24, gdesc[UR12], R24
    HGMMA.64x8x16.F16 RZ, gdesc[URZ], RZ, !UPT, gsb0
    UIADD3 UR4, UR4, -0x1, URZ
    ISETP.NE.AND P0, PT, RZ, UR4, PT
    @P0 BRA `(.L_unmasked)
    FSEL R24, R24, -INF , P3
    .L_unmasked:
    @P0 BRA `(.L_multiply)
    EXIT
    .L_load:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P1, [UR8+0x8], R2
    @!P1 BRA `(.L_load)
    UTMALDG.2D [UR16], [UR20]
    UIADD3 UR4, UR4, -0x1, URZ
    ISETP.NE.AND P0, PT, RZ, UR4, PT
    @P0 BRA `(.L_load)
    EXIT
    .L_spin:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P1, [UR8], R2
    @!P1 BRA `(.L_spin)
    BRA `(.L_ready)"""
turn = 64 * 256 * 16
product = dataclasses.replace(copy, element="f16", products=132 * 10 * turn, unit_products=2 * turn)
roles = count(product, ROLES, 132, 256, 10)
assert (roles.loop, roles.widest_load, roles.resident_warps) == (2 * (4 * 8 + 6), sass.TMA, 8), (
    roles
)

assert H100.resident_warps(8, 33, 0, 10**6) == 48  # a warp's registers come in units of 256
assert H100.resident_warps(4, 32, 114 * 1024, 10**6) == 4  # each block has 1 KiB more
verdict = report.verdict(report.misses([(product, roles, got)], cases.MOST_SOFTMAX_PTX))
assert [line.split()[0] for line in verdict.splitlines()] == ["MISSED"] * 4 + ["met"], verdict
assert "copy 76.00 > 2.25" in verdict and "copy 8 < 48" in verdict, verdict

[add] = cases.select(["add"])
[launch] = TkSide(Path(sys.argv[1]).resolve()).launches(add)
assert ".target sm_90" in launch.ptx and math.prod(add.shapes[0]) in launch.arguments, launch.kernel
