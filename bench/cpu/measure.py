"""Measures cases in this process, whose thread pools the environment has sized."""

import os
import re
import statistics
import sys

from . import cache, roof, sides, timing
from .workload import Workload, WrongAnswer

# Settings that would hold a peer to other code or another policy than its own choice.
DROPPED = re.compile(r"OPENBLAS_|GOTO_|MKL_|G?OMP_|KMP_|(ONE)?DNNL?_|ATEN_|NPY_|HL_|TVM_|IREE_")
POOLS = ("TK", "OMP", "OPENBLAS", "MKL", "HL", "TVM")


def set_environment(threads):
    """For the processes that start after it."""
    for name in [name for name in os.environ if DROPPED.match(name)]:
        del os.environ[name]
    os.environ.update({f"{pool}_NUM_THREADS": str(threads) for pool in POOLS})
    os.environ.update(
        # A peer that allocates its result gets the same pages back each time, with no faults.
        MALLOC_MMAP_MAX_="0",
        MALLOC_TRIM_THRESHOLD_=str(1 << 40),
        THP_MEM_ALLOC_ENABLE="1",
        # No pool has to spin for longer than this to stay awake through its turn.
        KMP_BLOCKTIME="10",
        OPENBLAS_THREAD_TIMEOUT="24",
        # TVM would pin the calling thread, which is every side's.
        TVM_BIND_THREADS="0",
    )


def fastest(variants, rounds):
    if len(variants) == 1:
        return variants[0]
    samples = timing.interleave([variant.run for variant in variants], min(rounds, 2))
    return min(zip(variants, samples, strict=True), key=lambda pair: min(pair[1]))[0]


def right_variants(side, workload, options, notes):
    """A compiler's wrong answer is its own fault, and is noted. Any other fails the run."""
    if side in sides.COMPILERS and not cache.competes(side, workload.case, options):
        return []
    right = []
    for variant in sides.load(side).variants(workload, options):
        try:
            workload.check(variant)
            right.append(variant)
        except WrongAnswer as error:
            message = f"{workload.case.name}: {sides.TITLES[side]} ({variant.name}) {error}"
            if side not in sides.COMPILERS:
                raise WrongAnswer(message) from None
            notes.append(message)
    return right


def summarize(variant, samples):
    return {"variant": variant.name, "median_s": statistics.median(samples), "min_s": min(samples)}


def measure_case(case, options, threads):
    workload, notes = Workload(case), []
    found = {side: right_variants(side, workload, options, notes) for side in options.sides}
    found["roof"], roof_work = roof.variants(case, options, threads)
    chosen = {side: fastest(ways, options.rounds) for side, ways in found.items() if ways}
    samples = timing.interleave([variant.run for variant in chosen.values()], options.rounds)
    times = {
        side: summarize(variant, own)
        for (side, variant), own in zip(chosen.items(), samples, strict=True)
    }
    return {
        "case": case.name,
        "threads": threads,
        "flops": case.flops,
        "bytes": case.bytes,
        "roof": {**times.pop("roof"), "work": roof_work},
        "sides": times,
        "notes": notes,
    }


def measure_cases(cases, options, threads):
    rows = []
    for number, case in enumerate(cases, 1):
        if len(cases) > 8 and not options.small:
            print(f"threads {threads}, {number}/{len(cases)}: {case.name}", file=sys.stderr)
        rows.append(measure_case(case, options, threads))
    return rows
