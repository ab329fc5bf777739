"""How compile time and memory grow with the stages, the depth of a body, and the constants.

Usage: scaling.py TK_TRANSLATE [TARGET...] [--only WORDS] [--counts N,N...]

Each figure is of the whole process, on one thread and with no cache. The exit status is 1 if
ten times the size takes more than 12 times the time or the memory.
"""

import argparse
import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from growing import PROGRAMS

LIMIT = 12


def measure(translate, target, make, count):
    """The CPU time in seconds, and the peak resident size in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "program.mlir")
        # A child's peak starts from its parent's, so this process never holds a program.
        writer = multiprocessing.get_context("fork").Process(
            target=lambda: file.write_text(make(count))
        )
        writer.start()
        writer.join()
        command = [
            translate,
            file,
            "--target",
            target,
            "--no-cache",
            "--emit=tkm",
            "-o",
            os.devnull,
        ]
        process = subprocess.Popen(command, env=os.environ | {"TK_NUM_THREADS": "1"})
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    return None if status else (usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def cells(figures):
    """The text of each, and the greatest ratio between neighbours."""
    texts, worst = ["refused" if f is None else f"{f[0]:.2f} s, {f[1]:.0f} MiB" for f in figures], 0
    for at, (small, large) in enumerate(itertools.pairwise(figures), 1):
        if small and large:
            time, memory = (after / before for before, after in zip(small, large, strict=True))
            texts[at] += f" (×{time:.1f}, ×{memory:.1f})"
            worst = max(worst, time, memory)
    return texts, worst


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("translate")
    parser.add_argument("targets", nargs="*", default=["cpu", "cuda", "vulkan"])
    parser.add_argument("--only", default="", help="an axis, or words of a program's name")
    parser.add_argument("--counts", default="10,100,1000", help="each ten times the last")
    options = parser.parse_args()
    counts, worst = [int(n) for n in options.counts.split(",")], 0
    print("| Axis | Program | Target |", " | ".join(map(str, counts)), "|")
    print("| --- " * (3 + len(counts)) + "|")
    for axis, programs in PROGRAMS.items():
        for (name, make), target in itertools.product(programs.items(), options.targets):
            if options.only.lower() not in f"{axis} {name}".lower():
                continue
            texts, ratio = cells([measure(options.translate, target, make, n) for n in counts])
            print(
                f"| {axis.capitalize()} | {name} | `{target}` |", " | ".join(texts), "|", flush=True
            )
            worst = max(worst, ratio)
    print(f"\nThe greatest ratio is {worst:.1f}, and the limit is {LIMIT}.")
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
