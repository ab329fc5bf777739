# RUN: env PYTHONPATH="$PYTHONPATH:%root:%S/Inputs" %python %s %t 1 20
"""Each case with enough work keeps 80% of 2, 16 and 96 workers busy, and gives them one answer.

Usage: busy_counts.py FOLDER SEED COUNT [REGEX]
"""

import collections
import re
import sys

import numpy as np
import programs
from counting import Kernels

from bench.cpu.drawn import cases, draw

WORKERS, BUSY = (2, 16, 96), 0.8
MOST_GROWTH = 1.5  # of the work, by sharing it: to pack an operand over and over is not to be busy
ENOUGH = 500_000  # instructions for each worker: about 100 µs
LARGE_PRODUCTS, LARGE_OTHERS = draw.Limits(5e7, 1e9, 1e8), draw.Limits(4e6, 0, 1e8)


def large(seed, number):
    is_product = draw.one(seed, number).kind in draw.PRODUCTS
    return draw.one(seed, number, LARGE_PRODUCTS if is_product else LARGE_OTHERS)


seed, count, pattern = int(sys.argv[2]), int(sys.argv[3]), "".join(sys.argv[4:])
drawn = [programs.of_case(large(seed, number)) for number in range(count)]
narrow = [programs.Narrow("int4", (8, 4096, 4096)), programs.Narrow("Q4_0", (1, 4096, 4096))]
idle, judged = [], collections.Counter()
for program in (p for p in programs.FIXED + narrow + drawn if re.search(pattern, p.name)):
    kernels, tensors = Kernels(program.source), program.tensors()
    alone, answer = kernels.call(tensors, 1), tensors[-1].copy()
    for workers in (w for w in WORKERS if alone.work >= w * ENOUGH):
        tensors[-1].fill(np.nan)
        shared = kernels.call(tensors, workers)
        assert np.array_equal(tensors[-1], answer), f"{program.name} differs on {workers} workers"
        busy, growth = shared.work / (workers * shared.span), shared.work / alone.work
        line = (
            f"{busy:4.0%} of {workers:2} workers, {alone.work / 1e6:5.1f}M instructions "
            f"(x{growth:.2f}) in ranges {shared.ranges}: {program.name}"
        )
        print(line)
        judged[workers] += 1
        idle += [line] * (busy < BUSY or growth > MOST_GROWTH)

assert not idle, "\n".join(["too few are busy, or the work grows:", *idle])
assert pattern or min(judged[workers] for workers in WORKERS) >= 5, judged

# A launch of some tens of microseconds is shared, but is not worth waking the whole pool.
brief = programs.of_case(cases.Elementwise(steps=(("exp", None),), sizes={"a": 100_000}))
[ranges] = Kernels(brief.source).call(brief.tensors(), 96).ranges
assert 2 <= ranges < 96, ranges
