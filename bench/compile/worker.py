"""A process that runs functions on request. Each compiler needs its own, as each brings an LLVM."""

import contextlib
import multiprocessing
import os
import signal

from ..cpu.workload import WrongAnswer
from ..models import cases
from .clock import Failed, Stopped

# What leaves a peer's recipe out of the comparison, and from tk fails the run.
FAILURES = Failed, WrongAnswer, cases.WrongAnswer


def serve(connection):
    os.setpgid(0, 0)  # so that the compilers that it starts end with it
    os.dup2(2, 1)  # Halide prints its warnings where the tables go
    # Under "spawn", the locks that PyTorch makes would have names, and outlive the process.
    multiprocessing.set_start_method("fork", force=True)
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                connection.send((function(*arguments), None))
            except Exception as error:
                first = str(error).strip().partition("\n")[0]
                connection.send((None, first or type(error).__name__))


class Worker:
    def __enter__(self):
        context = multiprocessing.get_context("spawn")
        self.connection, other = context.Pipe()
        self.process = context.Process(target=serve, args=(other,))
        self.process.start()
        other.close()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()

    def ask(self, function, *arguments, most_seconds=None):
        try:
            self.connection.send((function, arguments))
            if not self.connection.poll(most_seconds):
                raise Stopped
            result, error = self.connection.recv()
        except (EOFError, ConnectionError):
            raise Failed("its process has crashed") from None
        if error:
            raise Failed(error)
        return result
