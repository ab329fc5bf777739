"""Holds the simulator's model of Hopper to kernels that Triton generates as this runs.

The simulator and tk's compiler could share a misreading of the manuals and agree with each other.
Triton's kernels run on real chips, so each must give the exact product here, with no fault. Then an
error is planted in each, and must give wrong numbers or the right fault.
"""

import functools
import re
import sys
from dataclasses import replace

import nvvm_ir
import tk
from kernels import by_pointers, by_tma, from_registers, with_roles
from products import chain, product

F16, BF16 = ("fp16", "fp16", "fp16"), ("bf16", "bf16", "fp32")
FP8, BYTES = ("fp8e4nv", "fp8e5", "fp32"), ("i8", "i8", "i32")
A_TURNED, B_TURNED, BOTH_TURNED = (True, False), (False, True), (True, True)

# Each has tails along M, N and K. The pattern says what its IR must have to prove anything. With
# cp.async and stmatrix, Triton swizzles by arithmetic of its own, so an error that TMA and wgmma
# share here cannot cancel.
KERNELS = {}
A_IN_REGISTERS = r"}, {\$\d+,\$\d+,\$\d+,\$\d+},"


def add(name, patterns, make, *arguments, **options):
    KERNELS[name] = functools.partial(make, *arguments, **options), patterns


for width in 32, 64, 128:
    side = width // 2
    tile, shape = (64, side, side), (80, side + 16, 4 * side + 16)
    for name, turned, flags in ("plain", B_TURNED, "0, 0"), ("transposed", A_TURNED, "1, 1"):
        patterns = ["cp.async.cg", f"1, 1, {flags};"]
        add(f"cp.async {width} {name}", patterns, product, by_pointers, BF16, shape, tile, turned)
    shape = 67, side + 8, 4 * side + 8
    add(f"TMA {width}", ["g2s", "stmatrix", "s2g"], product, by_tma, F16, shape, tile)
add("TMA unswizzled", ["m64n8k16"], product, by_tma, F16, (67, 24, 72), (64, 8, 16))
add("TMA turned", ["1, 1, 1, 0;"], product, by_tma, BF16, (72, 44, 136), (64, 32, 32), BOTH_TURNED)
add("TMA large", ["m64n256k16"], product, by_tma, F16, (131, 264, 200), (128, 256, 64), warps=8)
add("TMA fp8", ["e4m3.e5m2"], product, by_tma, FP8, (67, 36, 400), (64, 32, 128), B_TURNED)
SMALL = (80, 48, 208), (64, 32, 64), B_TURNED
add("cp.async fp8", ["e4m3.e5m2"], product, by_pointers, FP8, *SMALL)
add("cp.async int8", ["s32.s8.s8"], product, by_pointers, BYTES, *SMALL)
add("fp8 from registers", [A_IN_REGISTERS], product, from_registers, FP8, *SMALL)
add("two products", [A_IN_REGISTERS], chain, "fp16", 70, 150, (64, 32, 32), 32)
add("warp roles", ["setmaxnreg", ".count"], product, with_roles, F16, (70, 72, 328), (64, 64, 64))

# --- Planted errors ------------------------------------------------------------------------------


def edit(pattern, replacement):
    def change(launch):
        ir, count = re.subn(pattern, replacement, launch.ir)
        assert count, f"Triton's IR no longer has {pattern}"
        return replace(launch, ir=ir)

    return change


def without(intrinsic):
    return edit(rf".*call void @llvm\.nvvm\.{intrinsic}\(.*\n", "")


def descriptors(change):
    """Each is made from a vector whose second word is a constant: the stride and the swizzle."""

    def changed(found):
        return f"{found[1]}{change(int(found[2]) % 2**32) % 2**32}>"

    return edit(r"(<i32 poison, i32 )(-?\d{9,})>", changed)


def unswizzled(number):
    def change(launch):
        maps = [n for n, value in enumerate(launch.arguments) if isinstance(value, nvvm_ir.Map)]
        arguments = list(launch.arguments)
        arguments[maps[number]] = replace(arguments[maps[number]], swizzle=0)
        return replace(launch, arguments=arguments)

    return change


WRONG = "wrong numbers"
ERRORS = []


def plant(name, change, expected=WRONG, kernel="TMA 64"):
    ERRORS.append((name, change, expected, kernel))


plant("a narrower swizzle", descriptors(lambda word: word + 2**30), kernel="cp.async 128 plain")
plant("half the stride offset", descriptors(lambda word: word - word % 2**14 // 2))
# The leading offset, of 8,192 bytes, is in a constant that is added to each of B's addresses.
LEADING = edit(r"(i32 %\d+, )(3355\d{4})\b", lambda found: f"{found[1]}{int(found[2]) % 2**16}")
plant("no leading offset", LEADING, kernel="TMA large")
plant("A's map unswizzled", unswizzled(0), kernel="TMA 128")
plant("C's map unswizzled", unswizzled(2), kernel="TMA 32")
plant("B not transposed", edit("1, 1, 0, 1;", "1, 1, 0, 0;"), kernel="TMA 32")
plant("the fp8 types swapped", edit("e4m3.e5m2", "e5m2.e4m3"), kernel="TMA fp8")
plant("accumulators swapped", edit(r"{\$0,\$1,\$2,", "{$0,$2,$1,"))
plant("A's words swapped", edit(r"(}, {\$\d+),(\$\d+),(\$\d+)", r"\1,\3,\2"), kernel="two products")
plant("stmatrix transposed", edit(r"(stmatrix\S*x4)", r"\1.trans"))
plant("too many bytes expected", edit(r"(expect\.tx.*, i32 \d+)", r"\g<1>0"), "deadlock")
plant("the wrong parity", edit(r"(= xor i32 %\d+,) 1,", r"\1 0,"), "deadlock", "warp roles")
plant("no wait for loads", edit(r"%over = call.*", "%over = icmp eq i32 0, 0"), "unfinished copy")
plant("a stage freed early", edit(r"(wait_group\S*) 1;", r"\1 2;"), "unfinished wgmma")
plant("an early epilogue", edit(r"(wait_group\S*) 0;", r"\1 1;"), "unfinished wgmma")
plant("no wait for the store", without(r"cp.async.bulk.wait.group\S*"), "unfinished copy")
plant("no wgmma.fence", without("wgmma.fence.sync.aligned"), "missing fence")
plant("stmatrix unfenced", without(r"fence.proxy.async\S*"), "missing fence")
plant("cp.async unfenced", without(r"fence.proxy.async\S*"), "missing fence", "cp.async 64 plain")
plant("no named barriers", without("barrier.cta.sync.aligned.count"), "race", "warp roles")


def outcome(launch):
    try:
        return "exact" if launch.is_right() else WRONG
    except tk.Refused as fault:
        return str(fault).partition(": ")[2]


def check(name, launch, expected):
    got = outcome(launch)
    is_expected = got.startswith(expected)
    print(f"{name}: {expected}" if is_expected else f"FAIL {name}: expected {expected}, got {got}")
    return is_expected


def main():
    launches, passes = {}, []
    for name, (make, patterns) in KERNELS.items():
        launches[name] = make()
        for pattern in ["wgmma.mma_async", *patterns]:
            assert re.search(pattern, launches[name].ir), f"{name}: Triton's IR lacks {pattern}"
        passes.append(check(name, launches[name], "exact"))
    values = [value for launch in launches.values() for value in launch.arguments]
    assert {value.swizzle for value in values if isinstance(value, nvvm_ir.Map)} == {0, 32, 64, 128}
    for name, change, expected, kernel in ERRORS:
        passes.append(check(f"{kernel}, with {name}", change(launches[kernel]), expected))
    print(f"{sum(passes)} of {len(passes)} passed")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
