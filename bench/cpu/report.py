"""Turns times into ratios and verdicts, and prints those as Markdown."""

import collections
import statistics

from . import suite
from .sides import COMPILERS, LIBRARIES, PEERS, TITLES


def verdict(is_met):
    return "met" if is_met else "**missed**"


def judge(row, case, statistic):
    """Adds tk's speed over each peer, its share of the roof, and the ratio that the goal is for."""
    seconds = {side: times[statistic] for side, times in row["sides"].items()}
    own = row["seconds"] = seconds.pop("tk")
    ratios = row["ratios"] = {side: time / own for side, time in seconds.items()}
    row["rate"] = (case.flops or case.bytes) / own
    row["share"] = row["rate"] / (row["roof"]["work"] / row["roof"][statistic])
    rivals = {suite.FASTEST: PEERS, suite.FASTEST_LIBRARY: LIBRARIES}.get(case.peer, [case.peer])
    peer = min(ratios.keys() & rivals, key=ratios.get, default=None)
    row["goal"] = None
    if peer in ratios:
        ratio = ratios[peer]
        row["goal"] = {"peer": peer, "ratio": ratio, "goal": case.goal, "met": ratio >= case.goal}


def mean_over(rows, cases, group, peers):
    """Of tk's speed over the fastest of the peers. Each kernel weighs the same."""
    by_kernel = collections.defaultdict(list)
    for row, case in zip(rows, cases, strict=True):
        ratios = [row["ratios"][peer] for peer in peers if peer in row["ratios"]]
        if group in case.means and ratios:
            by_kernel[case.kernel].append(min(ratios))
    if not by_kernel:
        return None
    return {
        "ratio": statistics.geometric_mean(map(statistics.geometric_mean, by_kernel.values())),
        "cases": sum(map(len, by_kernel.values())),
        "of": sum(group in case.means for case in suite.SUITE),
    }


def means(rows, cases):
    wanted = [
        ("Large matmuls", "matmul", "NumPy", ["numpy"], suite.MEAN_GOALS["matmul"]),
        ("The suite", "suite", "The fastest compiler", COMPILERS, suite.MEAN_GOALS["suite"]),
        ("The suite", "suite", "The fastest peer", PEERS, None),
        *(("The suite", "suite", TITLES[peer], [peer], None) for peer in PEERS if peer != "clang"),
    ]
    return [
        {"work": work, "peer": title, "goal": goal, **mean}
        for work, group, title, peers, goal in wanted
        if (mean := mean_over(rows, cases, group, peers))
    ]


def print_table(header, rows):
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for cells in [header, ["-" * width for width in widths], *rows]:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")
    print(flush=True)


def time_text(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    value = seconds * scale
    return f"{value:.{(value < 100) + (value < 10)}f} {unit}"


def threads_text(threads):
    return f"{threads} thread{'s' * (threads > 1)}"


def case_cells(row, peers):
    goal, ratios = row["goal"], row["ratios"]
    return [
        row["case"].replace(":", " "),
        time_text(row["seconds"]),
        f"{row['rate'] * 1e-9:.1f} {'GFLOP/s' if row['flops'] else 'GB/s'}",
        f"{row['share']:.0%}",
        *(f"{ratios[peer]:.2f}" if peer in ratios else "" for peer in peers),
        f"{goal['goal']:g} of {TITLES[goal['peer']]}: {verdict(goal['met'])}" if goal else "",
    ]


def mean_cells(mean):
    goal = mean["goal"]
    return [
        mean["work"],
        mean["peer"],
        f"{mean['cases']} of {mean['of']}",
        f"{mean['ratio']:.2f}",
        f"{goal:g}: {verdict(mean['ratio'] >= goal)}" if goal else "",
    ]


def print_run(run, statistic):
    rows = run["rows"]
    peers = [peer for peer in PEERS if any(peer in row["ratios"] for row in rows)]
    print(f"### The fixed suite, on {threads_text(run['threads'])}\n")
    print("Under a peer's name is tk's speed over it.\n")
    header = ["Case", "tk", "Rate", "Of roof", *(TITLES[peer] for peer in peers), "Goal"]
    print_table(header, [case_cells(row, peers) for row in rows])
    goals = [row["goal"]["met"] for row in rows if row["goal"]]
    peaks = [row["roof"]["work"] / row["roof"][statistic] for row in rows if row["flops"]]
    peak = f" The FMA peak is {statistics.median(peaks) * 1e-9:.1f} GFLOP/s." if peaks else ""
    print(f"{sum(goals)} of {len(goals)} goals are met.{peak}\n")
    if len(rows) > 1 and run["means"]:
        header = ["Geometric mean", "Over", "Cases", "tk's speed", "Goal"]
        print_table(header, [mean_cells(mean) for mean in run["means"]])


def print_notes(versions, notes):
    print("### Set-up\n")
    if versions:
        print(f"- {', '.join(f'{TITLES[peer]} {version}' for peer, version in versions.items())}.")
    for note in notes:
        print(f"- {note}")
    print(flush=True)
