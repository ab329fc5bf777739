"""Counts a program's floating-point operations before and after its default schedule."""

import re
import subprocess

GRAPH = [
    "fold-views",
    "inline-stages",
    "narrow-constants",
    "store-repeats",
    "choose-layouts",
    "fold-constants",
    "outline-groups",
]
SCHEDULE = ["auto-schedule"]
# Combining the lanes of a short reduction takes a few operations for each result. On a GPU every
# thread of a warp does that, and a softmax computes its exponentials twice.
CPU_GROWTH, GPU_GROWTH, SLACK = 2, 3, 20_000


def counts(text, target, passes):
    """For each function: its operations as written, and after the passes."""
    steps = ["from-linalg", "inline-calls", "normalize", "count-arithmetic", *passes]
    command = ["tk-opt", *(f"--tk-{s}=target={target}" for s in [*steps, "count-arithmetic"])]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = [int(n) for n in re.findall(r": (\d+) floating-point operations", done.stderr)]
    assert found, done.stderr
    return list(zip(found[: len(found) // 2], found[len(found) // 2 :], strict=True))


def check_growth(text, target, passes=GRAPH + SCHEDULE):
    most = CPU_GROWTH if target == "cpu" else GPU_GROWTH
    for source, scheduled in counts(text, target, passes):
        assert scheduled <= most * source + SLACK, f"{source} became {scheduled} on {target}"
