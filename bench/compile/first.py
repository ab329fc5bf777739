"""From the source to the first result in a running process, over the fixed suite."""

import statistics

import numpy as np

from ..cpu import suite
from ..cpu.report import print_table, time_text
from ..cpu.workload import Workload, compare
from . import jits, race, report

PEERS = "halide", "tvm", "iree"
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
    rows, ratios = [], {}
    for case in options.kernels:
        times = {side: report.quickest(own, options) for side, own in samples[case.name].items()}
        rows.append(
            [case.name.replace(":", " "), *(time_text(t) if t else "" for t in times.values())]
        )
        if best := min(filter(None, map(times.get, peers)), default=None):
            ratio = ratios[case.name] = times["tk"] / best
            has_goal = case.kernel == "matmul"
            rows[-1] += [f"{ratio:.2f}", report.goal(ratio, MATMUL_GOAL) if has_goal else ""]
        elif peers:
            rows[-1] += ["", ""]
    mean = statistics.geometric_mean(ratios.values()) if ratios else None
    if mean:
        blanks = [""] * (1 + len(peers))
        rows.append(["Geometric mean", *blanks, f"{mean:.2f}", report.goal(mean, MEAN_GOAL)])
    report.print_heading(
        "Source to first result",
        "In a running process. tk's sources are dynamic, and the peers' are static.",
    )
    titles = [report.TITLES[side] for side in ["tk", *peers]]
    print_table(["Case", *titles, *["tk over the quickest", "Goal"] * bool(peers)], rows)
    return {"samples": samples, "ratios": ratios, "mean": mean}
