"""The goals that hold tk to itself. Each has a script of its own, which has further options."""

import subprocess
import sys

from ..cpu.suite import ROOT
from . import clock, report

TARGETS = "cpu", "cuda:sm_90a", "rocm", "vulkan", "opencl", "metal"


def run_script(path, *arguments):
    """Passes on its tables, and gives their lines. A missed goal is only reported."""
    command = [sys.executable, ROOT / "bench" / path, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout, flush=True)
    if done.returncode and done.stderr:
        raise clock.Failed(done.stderr.strip())
    return done.stdout.splitlines()


def outliers(options):
    report.print_heading(
        "The slowest programs of the property tests",
        f"{options.count} of each kind for each target, from `--seed {options.seed}`.",
    )
    flags = f"--first={options.seed}", f"--count={options.count}"
    targets = [f"--target={target}" for target in TARGETS]
    return run_script("compile/outliers.py", options.build / "bin", *flags, *targets)


def growth(options):
    report.print_heading(
        "Growth", "Ten times the program may take at most 12 times the CPU time and the memory."
    )
    counts = ",".join(str(10**power) for power in range(1, options.decades + 2))
    tool = options.build / "bin" / "tk-translate"
    return run_script("scaling.py", tool, "cpu", f"--counts={counts}")
