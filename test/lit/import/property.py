# RUN: %python %s 0 40
# RUN: for seed in 12380 20250 32943 301528 304806 313322 40101; do \
# RUN:   %python %s $seed 1 sim-cuda || exit 1; done
# RUN: %python %s 40 16 upstream
"""Random programs of upstream's ops, on tensors and on memrefs: each gives what NumPy does.

usage: property.py FIRST_SEED COUNT [DEVICE...]

Each seed runs on each device that is named. With none named, the seeds are dealt out among several.
The device `upstream` is the reference of tk-run --check.
"""

import multiprocessing
import random
import signal
import sys
from collections import Counter

import numpy as np
import tk
from random_functions import Inexact
from random_nests import NestFunction
from random_tensor_ops import TensorFunction
from upstream import Reference

# The simulator's code compiles fastest.
DEVICES = ["cpu", "sim-cuda", "sim-cuda", "sim-cuda"] * 5 + ["sim-gfx942", "vulkan", "vulkan"]
CALLS = 3  # the later ones take other branches, and find used temporaries
SECONDS = 300  # after which a case counts as hanging


def draw(seed):
    """A function's text, and the arguments before and after each call."""
    rng = random.Random(seed)
    kind = rng.choice([TensorFunction] * 3 + [NestFunction])
    while True:
        function = kind(rng, rng.choice(["i32", "i32", "f32", "f32", "i8", "i64"]))
        try:
            return function.source(), [function.call([seed, n]) for n in range(CALLS)]
        except Inexact:
            continue


def judge(seed, device):
    """What went wrong, or None."""
    text, calls = draw(seed)
    try:
        module = Reference(text) if device == "upstream" else tk.Module(text, device)
        for arguments, expected in calls:
            module(*arguments)
            for position, (got, wanted) in enumerate(zip(arguments, expected, strict=True)):
                np.testing.assert_array_equal(got, wanted, f"argument {position}")
    except (AssertionError, tk.Refused) as failure:
        return str(failure)
    return None


def work(cases, pipe):
    for case in cases:
        signal.alarm(SECONDS)
        pipe.send(judge(*case))


def verdicts(cases):
    """One for each case. They come from another process, which is replaced if a case kills it."""
    done = 0
    while done < len(cases):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.get_context("fork").Process(
            target=work, args=(cases[done:], sender)
        )
        worker.start()
        sender.close()
        try:
            while done < len(cases):
                done += 1
                yield receiver.recv()
        except EOFError:
            worker.join()
            yield f"the process ended with code {worker.exitcode}"
        worker.join()


def main(first, count, *devices):
    seeds, outcomes = range(int(first), int(first) + int(count)), Counter()
    cases = [(seed, on) for seed in seeds for on in devices or [DEVICES[seed % len(DEVICES)]]]
    for (seed, device), failure in zip(cases, verdicts(cases), strict=True):
        outcomes["right" if failure is None else "wrong"] += 1
        if failure is not None:
            print(f"seed {seed} on {device}: {failure}\n{draw(seed)[0]}", flush=True)
    for outcome, number in outcomes.most_common():
        print(f"{number:6} {outcome}")
    return int(outcomes["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
