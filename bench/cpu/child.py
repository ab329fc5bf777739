"""Runs a function in a forked process, as compilers abort and tuners' candidates hang."""

import dataclasses
import math
import os
import pickle
import resource
import signal
import sys
import tempfile


@dataclasses.dataclass
class Outcome:
    value: object = None
    error: str | None = None
    cpu_seconds: float = 0


def attempt(function):
    try:
        return Outcome(function())
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        return Outcome(error=f"{type(error).__name__}: {reason[:160]}")


def run(function, cpu_seconds=None, memory_bytes=None):
    sys.stdout.flush()
    with tempfile.TemporaryFile() as file:
        child = os.fork()
        if child == 0:
            try:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                if cpu_seconds:
                    limit = math.ceil(cpu_seconds)
                    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit + 1))
                if memory_bytes:
                    resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
                pickle.dump(attempt(function), file)
                file.flush()
                os._exit(0)
            finally:
                os._exit(1)
        _, status, usage = os.wait4(child, 0)
        file.seek(0)
        if status == 0:
            outcome = pickle.load(file)
        elif os.WIFSIGNALED(status):
            outcome = Outcome(error=signal.strsignal(os.WTERMSIG(status)))
        else:
            outcome = Outcome(error=f"exit status {os.WEXITSTATUS(status)}")
    outcome.cpu_seconds = usage.ru_utime + usage.ru_stime
    return outcome
