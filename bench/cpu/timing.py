"""Times calls turn by turn, so that a change in the machine's speed meets them all alike."""

import os
import threading
import time

SAMPLE_SECONDS = 1e-3  # long enough to hide the clock
WARM_SECONDS, TURN_SECONDS = 5e-3, 15e-3
# A call this long gains nothing by warming up.
COLD_CALL_SECONDS = 0.1
# A slow side stops after this long, once it has had its least turns.
SIDE_SECONDS, LEAST_TURNS = 1.0, 3
QUIET_NAP_SECONDS, QUIET_LIMIT_SECONDS = 2e-3, 5


def other_threads_run():
    for task in os.listdir("/proc/self/task"):
        try:
            with open(f"/proc/self/task/{task}/stat") as file:
                state = file.read().rpartition(")")[2].split()[0]
        except (FileNotFoundError, ProcessLookupError):
            continue
        if state == "R" and int(task) != threading.get_native_id():
            return True
    return False


def wait_until_quiet():
    """Idle threads spin before they sleep, and would take cores from the next side."""
    deadline = time.perf_counter() + QUIET_LIMIT_SECONDS
    while other_threads_run():
        if time.perf_counter() > deadline:
            raise RuntimeError("idle threads never go to sleep")
        time.sleep(QUIET_NAP_SECONDS)


def sample(run, calls):
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


class Stopwatch:
    def __init__(self, run):
        self.run = run
        self.samples = []  # seconds for one call
        self.spent = 0

    def samples_for(self, seconds, calls):
        end = time.perf_counter() + seconds
        samples = [sample(self.run, calls)]
        while time.perf_counter() < end:
            samples.append(sample(self.run, calls))
        return samples

    def take_turn(self):
        """Warming wakes the side's threads, and leaves the caches as the side itself does."""
        wait_until_quiet()
        start = time.perf_counter()
        warm = self.samples_for(WARM_SECONDS, 1)
        if warm[0] > COLD_CALL_SECONDS:
            self.samples += warm
        else:
            self.samples += self.samples_for(TURN_SECONDS, 1 + int(SAMPLE_SECONDS / min(warm)))
        self.spent += time.perf_counter() - start


def interleave(runs, rounds, side_seconds=SIDE_SECONDS):
    """Gives the samples of each run. Each round starts with another, so none is always first."""
    watches = [Stopwatch(run) for run in runs]
    for number in range(rounds):
        first = number % len(watches)
        for watch in watches[first:] + watches[:first]:
            if number < LEAST_TURNS or watch.spent < side_seconds:
                watch.take_turn()
    return [watch.samples for watch in watches]
