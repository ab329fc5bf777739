"""The measurements. Each runs in a new process, since a library sizes its thread pool once."""

import concurrent.futures
import multiprocessing
import os
import pathlib
import re
import statistics
import unittest.mock
from collections.abc import Callable
from typing import Any, TypeVar

from ..cpu import measure, timing
from . import sides
from .cases import Case

T = TypeVar("T")
SIDE_SECONDS = 3


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def time_here(case: Case, names: list[str], threads: int, rounds: int) -> dict[str, Any]:
    opened = [sides.OPENERS[name](case, threads) for name in names]
    for side in opened:
        side.run()
    samples = timing.interleave([side.run for side in opened], rounds, SIDE_SECONDS)
    return {
        name: {
            "median_s": statistics.median(own),
            "min_s": min(own),
            "error": case.error(sides.TITLES[name], side.outputs()),
        }
        for name, side, own in zip(names, opened, samples, strict=True)
    }


def times(case: Case, names: list[str], threads: int, rounds: int) -> dict[str, Any]:
    """The sides take turns in one process, whose allocator's settings reach no later one."""
    with unittest.mock.patch.dict(os.environ):
        measure.set_environment(threads)
        return in_new_process(time_here, case, names, threads, rounds)


def peak_here(case: Case, name: str, threads: int) -> float:
    side = sides.OPENERS[name](case, threads)
    for _ in range(3):
        side.run()
    status = pathlib.Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def peak_megabytes(case: Case, name: str, threads: int) -> float:
    """The most resident memory, mapped files included, of a process that loads and runs a case."""
    return in_new_process(peak_here, case, name, threads)
