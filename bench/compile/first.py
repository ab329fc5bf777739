"""From the source to the first result in a running process, over the fixed suite."""

import statistics

import numpy as np

from ..cpu import suite
from ..cpu.report import print_table, time_text
from ..cpu.workload import Workload, compare
from . import jits, race, report

PEERS = "halide", "tvm", "iree"
EXTENTS = "static", "dynamic"
MEAN_GOAL, MATMUL_GOAL = 0.7, 1.0

# About a million multiply-adds, which even loops with no schedule run in a millisecond or two. The
# kernels that memory bounds keep the suite's smaller size.
SIZES = {
    **dict.fromkeys(["matmul", "matmul_ta", "matmul_tb", "matmul_bias_gelu"], (128, 128, 64)),
    "batched_matmul": (4, 64, 64, 64),
    "conv3x3": (14, 14, 16, 32),
    "conv1x1": (14, 14, 64, 64),
    "attention": (2, 64, 64),
    "add": (suite.IN_CACHE[0] * suite.IN_CACHE[1],),
    **dict.fromkeys(suite.BOUND_BY_MEMORY.split(), suite.IN_CACHE),
}
# It is not in the comparison, and is large enough to start each side's thread pool.
WARM_UP = suite.Case("bias_gelu", suite.IN_CACHE)


def case_of(name):
    """KERNEL, or KERNEL:SIZES."""
    if name.partition(":")[0] not in SIZES:
        raise ValueError(f"no kernel is called '{name}'; the kernels are {', '.join(SIZES)}")
    return suite.parse(name) if ":" in name else suite.Case(name, SIZES[name])


def recipes(side, case):
    workload = Workload(case)
    workload.output.fill(np.nan)
    # The peers' quick erf is not as exact as the suite asks of tk's in this kernel.
    tolerance = 1e-4 if case == WARM_UP else workload.tolerance

    def check(_):
        compare(workload.output.ravel(), workload.expected, tolerance, workload.magnitude)

    return {name: (work, check) for name, work in jits.RECIPES[side](workload).items()}


def run(options):
    peers = [peer for peer in PEERS if peer in options.peers]
    samples = race.run(recipes, ["tk", *peers], options.kernels, [WARM_UP], options)
    rows, ratios = [], {extents: {} for extents in EXTENTS}
    for case in options.kernels:
        own = {e: report.seconds(samples[case.name]["tk"][e], options) for e in EXTENTS}
        theirs = [report.quickest(samples[case.name][peer], options) for peer in peers]
        best = min(filter(None, theirs), default=None)
        rows.append([case.name.replace(":", " "), *(time_text(t) if t else "" for t in theirs)])
        for extents, seconds in own.items():
            verdict = ""
            if best:
                ratio = ratios[extents][case.name] = seconds / best
                has_goal = case.kernel == "matmul"
                verdict = report.judged(ratio, MATMUL_GOAL) if has_goal else f"{ratio:.2f}"
            rows[-1] += [time_text(seconds), verdict]
    means = {e: statistics.geometric_mean(r.values()) for e, r in ratios.items() if r}
    if means:
        cells = [cell for e in EXTENTS for cell in ("", report.judged(means[e], MEAN_GOAL))]
        rows.append(["Geometric mean", *[""] * len(peers), *cells])
    report.print_heading(
        "Source to first result",
        "In a running process. The peers' extents are static. Ratios are to the quickest peer, and "
        f"the goals are {MEAN_GOAL} in the mean and {MATMUL_GOAL:.0f} for matmul.",
    )
    titles = [report.TITLES[peer] for peer in peers]
    print_table(["Case", *titles, "tk, static", "Ratio", "tk, dynamic", "Ratio"], rows)
    return {"samples": samples, "ratios": ratios, "means": means}
