# RUN: %python %s %t
"""NEON's dot instructions under qemu, and the loader's test of their features."""

import quantized
import tk
from aarch64 import Machine
from numpy.testing import assert_raises_regex

latest = Machine("max", "cpu:neoverse-v1")
for name, instruction in (
    ("s8 by s8", "sdot"),
    ("u8 by u8 in [K, N]", "udot"),
    ("u8 by s8, bound", "usdot"),
    ("bf16", "bfdot"),
    ("MXFP4 by a table", "tbl"),
):
    case = quantized.ALL[name](9, 35, 96, "")
    assert f"\t{instruction}\t" in tk.compile_source(case.source, latest.target, "s").decode(), name
    latest.load(case.source)(*case.arrays)
    assert case.arrays[-1].tobytes() == case.expected.tobytes(), name
quantized.check(latest.load, [0], ["loaded zero points", "convolution", "Q4_0"])

# Without i8mm, a mix of signs is shifted into sdot's or udot's range.
quantized.check(Machine("neoverse-n1", "cpu:neoverse-n1").load, [0], ["u8 by s8, bound"])

# An image asks only for the features that it uses.
oldest = Machine("cortex-a53", "cpu:neoverse-v1")
quantized.check(oldest.load, [0], ["f16"])
case = quantized.ALL["s8 by s8"](9, 35, 96, "")
words = r"neoverse-v1 needs aarch64\+dotprod, but this machine is aarch64: it lacks dotprod"
assert_raises_regex(tk.Refused, words, oldest.load(case.source), *case.arrays)
