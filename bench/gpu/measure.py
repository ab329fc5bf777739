"""Checks and times cases. tk is timed alone first, in case a peer ends the process."""

import contextlib
import importlib

from . import child
from .cases import NAMED
from .cuda import Driver
from .workload import Call, Workload, module_path


def first_line(error):
    return f"{type(error).__name__}: " + str(error).strip().partition("\n")[0][:200]


def right_variants(peer, case, workload, notes, device="cuda"):
    """Whatever goes wrong with a peer costs only its own figure."""
    child.doing(f"importing {peer}")
    try:
        side = importlib.import_module(f"{__package__}.{peer}")
        for variant in side.variants(workload, device):
            child.doing(f"{peer} ({variant.name})")
            try:
                workload.check(variant.fetch(variant.run()))
                yield side.title(workload.kernel), variant.name, variant.run
            except Exception as error:
                notes.append(f"{case.name}: {peer} ({variant.name}): {first_line(error)}")
    except Exception as error:
        notes.append(f"{peer} is left out: {first_line(error)}")


def timed(entries, cuda):
    copy_seconds, *times = cuda.median_seconds([cuda.copy, *(run for *_, run in entries)])
    sides = {}
    for (title, variant, _), seconds in zip(entries, times, strict=True):
        if title not in sides or seconds < sides[title]["seconds"]:
            sides[title] = {"variant": variant, "seconds": seconds}
    return {"sides": sides, "copy_bytes_per_s": 2 * cuda.copy_bytes / copy_seconds}


def measure(case, device, cuda, settings, cleanup):
    function = device.load(module_path(case.module, settings["target"]).read_bytes())
    sizes = [case.shrunk()] if settings["small"] else [case.shrunk(), case]
    for case in sizes:
        child.doing(f"tk at {case.name}")
        workload = Workload(case.kernel, case.sizes)
        call = Call(device, function, workload, cleanup)
        call.run()
        call.check()
    flops = case.kernel.flops and case.kernel.flops(*case.sizes)
    row = {"case": case.name, "flops": flops, "bytes": workload.bytes, "notes": []}
    entries = [("tk", "no schedule", call.run)]
    row |= timed(entries, cuda)
    call.check()  # after many calls in a row
    child.say(draft=row)
    for peer in settings["peers"]:
        entries += right_variants(peer, case, workload, row["notes"])
    child.doing("timing the peers")
    return row | timed(entries, cuda) if len(entries) > 1 else row


def start(settings):
    device, cuda = child.open_gpu(), Driver(settings["small"])

    def work(name):
        with contextlib.ExitStack() as cleanup:
            return measure(NAMED[name], device, cuda, settings, cleanup)

    return work


if __name__ == "__main__":
    child.serve(start)
