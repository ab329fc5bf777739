"""Checks one kernel's code for one target, at sizes that are awkward in different ways."""

import contextlib

from . import child
from .kernels import KERNELS
from .workload import Call, Workload, module_path

RUNS = 3  # a race need not show at once


def start(settings):
    device, kernel = child.open_gpu(), KERNELS[settings["kernel"]]
    function = device.load(module_path(kernel.name, settings["target"]).read_bytes())

    def check(sizes):
        with contextlib.ExitStack() as cleanup:
            call = Call(device, function, Workload(kernel, sizes), cleanup)
            for run in range(1 if settings["small"] else RUNS):
                child.doing(f"run {run + 1}")
                call.run()
                call.check()

    return check


if __name__ == "__main__":
    child.serve(start)
