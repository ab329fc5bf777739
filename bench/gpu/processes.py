"""Runs each step in processes with time limits, so that a fault or a hang costs only that step."""

import concurrent.futures
import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time

from ..cpu.suite import ROOT
from .child import MARK

NO_TIME = "there was no time for it"
POLL_SECONDS, DYING_SECONDS = 0.25, 5


@dataclasses.dataclass
class Outcome:
    output: str = ""
    error: str | None = None
    has_hung: bool = False


def text_of(file):
    file.seek(0)
    return file.read().decode(errors="replace")


class Runner:
    def __init__(self, environment, patience, jobs):
        self.environment, self.patience, self.jobs = environment, patience, jobs
        self.deadline = float("inf")  # of the present step

    def watch(self, process, output):
        """Gives why the process must be stopped, or None once it has ended."""
        size, heard = 0, time.monotonic()
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
                return None
            now, old_size, size = time.monotonic(), size, os.fstat(output.fileno()).st_size
            heard = now if size > old_size else heard
            if now > heard + self.patience:
                return Outcome(error=f"it hung for {self.patience:g} s", has_hung=True)
            if now > self.deadline:
                return Outcome(error=NO_TIME)

    def run(self, *command):
        """Output goes to files: a process that is stuck in the driver would hold a pipe open."""
        if time.monotonic() >= self.deadline:
            return Outcome(error=NO_TIME)
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
            try:
                process = subprocess.Popen(command, cwd=ROOT, env=self.environment, **streams)
            except OSError as error:
                return Outcome(error=f"cannot run {command[0]}: {error.strerror}")
            try:
                outcome = self.watch(process, output)
            finally:
                process.kill()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(DYING_SECONDS)
            if not outcome and process.returncode:
                why = text_of(errors).strip() or f"it ended with status {process.returncode}"
                outcome = Outcome(error=why)
            return dataclasses.replace(outcome or Outcome(), output=text_of(output))

    def each(self, function, items):
        with concurrent.futures.ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(function, items))

    def series(self, step, settings, items, goes_on_after_hang=True):
        """Yields a row for each item, which has an "error" if it failed.

        The item that ends a process has failed, unless it had given a draft of its row. A new
        process takes the rest.
        """
        items = list(items)
        while items:
            arguments = json.dumps([settings, items])
            outcome = self.run(sys.executable, "-m", f"{__package__}.{step}", arguments)
            place, draft = "", None
            for line in outcome.output.split("\n")[:-1]:
                message = json.loads(line[1:]) if line.startswith(MARK) else {}
                place = f"{message['doing']}: " if "doing" in message else place
                draft = message.get("draft", draft)
                if "row" in message or "error" in message:
                    row = (
                        message["row"] if "row" in message else {"error": place + message["error"]}
                    )
                    yield {"item": items.pop(0), **row}
                    place, draft = "", None
            if not items:
                return
            why = outcome.error or "it gave no result"
            if draft:
                draft["notes"].append(f"{items[0]}: {place}{why.splitlines()[-1]}")
            error = why if why == NO_TIME else place + why
            yield {"item": items.pop(0), **(draft or {"error": error})}
            if outcome.has_hung and not goes_on_after_hang:
                return
