# RUN: env PYTHONPATH="$PYTHONPATH:%root" %python %s 7 18
"""What the cost model chooses is right at any shape, and touches nothing outside its tensors.

Each drawn case is scheduled for some chip and compiled for this one. With dynamic extents it is
called on many shapes, so that its variants are reached. Usage: any_shape.py SEED COUNT
"""

import dataclasses
import itertools
import random
import sys

import numpy as np
import tk
from arithmetic import GRAPH, SCHEDULE
from fenced import fenced
from harness import run

from bench.cpu.drawn import answers, draw, sources

CHIPS = "skylake-avx512", "znver3", "neoverse-n1", "haswell", "znver5", "x86-64"
LIMITS, SHAPES = draw.Limits(1, 1e7, 2e6), 25


def scheduled(case, chip):
    passes = " ".join(f"--tk-{name}=target=cpu:{chip}" for name in GRAPH + SCHEDULE)
    return run(f"tk-opt {passes}", input=sources.source(case).encode())


def other_shapes(case, rng):
    while True:
        most = rng.choice((4, 40, 400, 40_000 if len(case.sizes) < 4 else 100))
        sizes = draw.extents(rng, **dict.fromkeys(case.sizes, most))
        if draw.fits(other := dataclasses.replace(case, sizes=sizes), LIMITS):
            yield other


def check(module, case, chip, rng):
    reference, numbers = answers.reference(case), np.random.default_rng(0)
    inputs = [numbers.uniform(-1, 1, shape).astype(reference.dtype) for shape in case.shapes[:-1]]
    output = np.full(case.shapes[-1], np.nan, reference.dtype)
    tensors = [fenced(tensor, rng.random() < 0.7) for tensor in [*inputs, output]]
    module.call_in_place(*tensors)
    wanted = reference.answer(*(tensor.astype(float) for tensor in inputs))
    usual = max(np.abs(wanted).mean(), reference.least_magnitude)
    right = np.abs(tensors[-1] - wanted) <= reference.tolerance * (np.abs(wanted) + usual)
    assert right.all(), f"{case.name}, as for {chip}"


seed, count = map(int, sys.argv[1:])
for number, chip in zip(range(count), itertools.cycle(CHIPS)):
    rng, case = random.Random(f"{seed}/{number}"), draw.one(seed, number, LIMITS)
    print(number, chip, case.name, flush=True)
    module = tk.Module(scheduled(case, chip), "cpu")
    for shape in [case, *itertools.islice(other_shapes(case, rng), SHAPES * case.is_dynamic)]:
        check(module, shape, chip, rng)
