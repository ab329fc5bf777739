"""Random programs under random schedules: each is right on every device, or refused at its line.

usage: property.py [--sweeps] FIRST_SEED COUNT [DEVICE...]

Each seed runs on each device that is named. With none named, the seeds are dealt out among all. A
failure prints its seed, and the run goes on, even after a crash. With --sweeps, the programs are
scans, folds and masked reductions.
"""

import random
import re
import signal
import sys
import traceback
from collections import Counter
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import numpy as np
import tk
from random_programs import Program
from random_schedules import Schedule
from random_sweeps import Sweep, SweepSchedule

LIMITS = "loop iterations|maxStorageBufferRange|maxComputeSharedMemorySize"
# Most of a case's time is the back end's: PoCL's and AMD's take three or four times the CPU's.
DECK = ["cpu", "vulkan", "sim-cuda"] * 3 + ["cpu", "cpu", "gpu-on-cpu"]
DECK += ["opencl", "sim-gfx942", "sim-gfx1100"]
MOST_SECONDS = 900  # of one case


def compare(program, arguments, expected):
    for parameter, got, wanted in zip(program.parameters, arguments, expected, strict=False):
        np.testing.assert_array_equal(got, wanted, err_msg=parameter.name)


def draw(seed):
    rng = random.Random(seed)
    if "--sweeps" in sys.argv:
        sweep = Sweep(rng)
        return sweep, sweep.source() + SweepSchedule(rng, sweep).source() + f"// {sweep.shape}\n"
    program = Program(rng)
    return program, program.source() + Schedule(rng, program).source() + f"// {program.given}\n"


def judge(program, text, device):
    try:
        module = tk.Module(text, device)
    except tk.Refused as refusal:
        if "needs libdevice" in str(refusal):
            return "needs the CUDA toolkit"
        place = re.match(r"kernel\.mlir:(\d+):\d+: error: ", str(refusal))
        assert place and int(place[1]) > program.source().count("\n"), f"misplaced: {refusal}"
        return "refused: " + re.sub(r'"\w+"|\d+', "_", str(refusal)[place.end() :].splitlines()[0])
    arguments = program.arguments()
    try:
        module(*arguments)
    except tk.Refused as refusal:
        # Debian's lavapipe has little memory and cannot run long loops. The call says so
        # beforehand, unless only the kernel could tell how long its loops are.
        assert device == "vulkan" and re.search(LIMITS, str(refusal)), refusal
        if "so the results are wrong" not in str(refusal):
            compare(program, arguments, program.arguments())
        return "beyond the device"
    compare(program, arguments, program.results())
    return "right"


def run_case(seed, device):
    signal.alarm(MOST_SECONDS)
    text = ""
    try:
        program, text = draw(seed)
        return judge(program, text, device)
    except Exception:
        print(f"seed {seed} on {device}: {traceback.format_exc()}{text}", flush=True)
        return "wrong"


def main(first, count, *devices):
    outcomes, worker = Counter(), ProcessPoolExecutor(1)
    for seed in range(int(first), int(first) + int(count)):
        for device in devices or [DECK[seed % len(DECK)]]:
            try:
                outcomes[worker.submit(run_case, seed, device).result()] += 1
            except BrokenProcessPool:
                outcomes["wrong"] += 1
                print(f"seed {seed} on {device}: it crashed or hung\n{draw(seed)[1]}", flush=True)
                worker = ProcessPoolExecutor(1)
    worker.shutdown()
    for outcome, cases in outcomes.most_common():
        print(f"{cases:6} {outcome}")
    return int(outcomes["wrong"] > 0 or outcomes["right"] < 0.8 * outcomes.total())


if __name__ == "__main__":
    sys.exit(main(*(word for word in sys.argv[1:] if word != "--sweeps")))
