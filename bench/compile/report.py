"""What the sections share as they judge and print."""

import statistics

from ..cpu import sides
from ..cpu.report import verdict

TITLES = sides.TITLES | {"torch": "torch.compile", "triton": "Triton"}


def seconds(samples, options):
    if options.cpu_time:
        return min(sample.cpu_s for sample in samples)
    return statistics.median(sample.wall_s for sample in samples)


def quickest(recipes, options):
    """The least time among a side's recipes, or None if none has worked."""
    return min((seconds(samples, options) for samples in recipes.values()), default=None)


def goal(ratio, most):
    return f"{most:.2g}: {verdict(ratio <= most)}"


def judged(ratio, most):
    return f"{ratio:.2f}: {verdict(ratio <= most)}"


def print_heading(title, sentence):
    print(f"### {title}\n\n{sentence}\n", flush=True)
