# RUN: %python %s %root/bench/cpu/loops.c
"""The benchmark's FMA peak is a loop of the chip's widest multiply-adds, all in registers."""

import re
import subprocess
import sys

X86, ARM = "--target=x86_64-linux-gnu -march=", "--target=aarch64-linux-gnu -mcpu="
CHIPS = {
    f"{X86}skylake-avx512": (24, r"vfmadd\d+p{x86}\s+%zmm\d+, %zmm\d+, %zmm"),
    f"{X86}sapphirerapids": (24, r"vfmadd\d+p{x86}\s+%zmm\d+, %zmm\d+, %zmm"),
    f"{X86}znver4": (24, r"vfmadd\d+p{x86}\s+%zmm\d+, %zmm\d+, %zmm"),
    f"{X86}haswell": (12, r"vfmadd\d+p{x86}\s+%ymm\d+, %ymm\d+, %ymm"),
    f"{ARM}neoverse-n1": (24, r"fmla\s+v\d+\.{arm}"),
}

for chip, (chains, pattern) in CHIPS.items():
    command = ["clang-22", "-O3", "-fopenmp", "-D_GNU_SOURCE", *chip.split(), "-S", "-o", "-"]
    assembly = subprocess.check_output([*command, sys.argv[1]], text=True)
    for element, x86, arm in (("f32", "s", "4s"), ("f64", "d", "2d")):
        function = assembly.partition(f"\nchains_{element}:")[2].partition(".Lfunc_end")[0]
        loops = re.findall(r"Inner Loop Header.*?\n(.*?)\t(?:jne|b\.ne)", function, re.DOTALL)
        assert loops, f"{chip} {element}"
        for loop in loops:
            count = len(re.findall(pattern.format(x86=x86, arm=arm), loop))
            # Besides them, there is only the loop's counter.
            others = len(loop.splitlines()) - count
            assert count and count % chains == 0 and others == 1, f"{chip} {element}\n{loop}"
