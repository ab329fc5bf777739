"""Measures cases in this process, whose thread pools the environment has sized."""

import ctypes
import dataclasses
import re

import tkernel
import torch

from ..cpu import measure, timing
from ..cpu.workload import WrongAnswer
from . import attention, ordering, products

CASES = [*attention.CASES, *products.CASES, *ordering.CASES]


class MallocInfo(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = [("counts", ctypes.c_size_t * 10)]


def allocated_bytes():
    library = ctypes.CDLL(None)
    library.mallinfo2.restype = MallocInfo
    counts = library.mallinfo2().counts
    return counts[4] + counts[7]  # hblkhd and uordblks


def release_temporaries():
    """Gives the bytes that tk's pool held: all that the calls since the last release needed."""
    before = allocated_bytes()
    tkernel.Device("cpu").trim()
    return max(0, before - allocated_bytes())


def check(case, way, expected):
    try:
        way.check(expected)
    except WrongAnswer as error:
        raise WrongAnswer(f"{case.name}: {way.name} {error}") from None


def measure_case(case, options):
    torch.manual_seed(0)
    work = case.prepare(options, *case.sizes)
    if options.sources:
        options.sources.mkdir(parents=True, exist_ok=True)
        (options.sources / f"{case.name.replace(':', '_')}.mlir").write_text(work.source)
    release_temporaries()
    check(case, work.tk, work.expected)
    temporary_bytes = release_temporaries()
    for way in filter(None, [*work.peers, work.in_f32]):
        check(case, way, work.expected)
    best = measure.fastest(work.peers, options.rounds) if work.peers else None
    ways = {"tk": work.tk, "torch": best, "f32": work.in_f32}
    ways = {side: way for side, way in ways.items() if way}
    samples = timing.interleave([way.run for way in ways.values()], options.rounds)
    return {
        "case": case.name,
        "goal": case.goal,
        "temporary_bytes": temporary_bytes,
        "sides": {
            side: measure.summarize(way, own)
            for (side, way), own in zip(ways.items(), samples, strict=True)
        },
    }


def measure_cases(options):
    torch.set_grad_enabled(False)
    cases = [case for case in CASES if re.search(options.only, case.name)]
    if options.small:
        cases = {c.family: dataclasses.replace(c, sizes=c.small) for c in cases}.values()
    return [measure_case(case, options) for case in cases]
