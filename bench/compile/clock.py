"""One sample: of a function in this process, or of a whole process."""

import contextlib
import dataclasses
import os
import resource
import subprocess
import tempfile
import threading
import time

from ..cpu.timing import wait_until_quiet

CACHES = "TK_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"


class Failed(Exception):
    """A compiler has refused, or has crashed."""


class Stopped(Exception):
    """A compiler has used up the time that it was given."""


@dataclasses.dataclass
class Sample:
    wall_s: float
    cpu_s: float
    peak_mb: float | None = None  # only of a whole process


@contextlib.contextmanager
def empty_caches():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({name: os.path.join(folder, name) for name in CACHES})
        yield


def cpu_seconds():
    """Of all threads, and of the processes that they have run, such as linkers."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def of_function(function):
    """The result and the sample. The result lives on, so that freeing it is not timed."""
    wait_until_quiet()
    cpu, wall = cpu_seconds(), time.perf_counter()
    result = function()
    sample = Sample(time.perf_counter() - wall, cpu_seconds() - cpu)
    wait_until_quiet()
    return result, sample


def of_process(command, most_seconds=None):
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=messages, stderr=messages)
        timer = threading.Timer(most_seconds, process.kill)
        if most_seconds:
            timer.start()
        try:
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
        if process.returncode and most_seconds and seconds >= most_seconds:
            raise Stopped
        if process.returncode:
            messages.seek(0)
            first = messages.readline(1000).strip()
            raise Failed(first or f"{command[0]} ends with the status {process.returncode}")
    return Sample(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
