"""Sums up the drawn cases against their goals, and prints that as Markdown."""

from statistics import geometric_mean

from ..cache import processor_name
from ..report import print_table, threads_text, time_text, verdict
from ..sides import TITLES
from .draw import KINDS, PRODUCTS

NEAR, WORST = 0.85, 10
FIGURES = {
    "mean": ("Geometric mean", 1.3),
    "products": ("Geometric mean of the contractions and convolutions", 1.05),
    "near": (f"Share of the cases at {NEAR} or more", 0.95),
    "least": ("The least", 0.6),
    "tuned": ("Geometric mean over tk's own, after {tune} s of tuning", 0.9),
}


def judge_row(row, peaks, statistic):
    seconds = row["seconds"] = row["tk"][statistic]
    peer = row["fastest"] = min(row["peers"], key=lambda way: way[statistic], default=None)
    peak = peaks[row["element"]]
    row["ratio"] = peer and peer[statistic] / seconds
    row["of_tuned"] = row["tuned"] and row["tuned"][statistic] / seconds
    row["of_peak"] = row["flops"] / seconds / (peak["work"] / peak[statistic]) or None


def judge(run, statistic):
    """Adds each case's speed over its fastest peer, and the figures that sum those up."""
    for row in run["rows"]:
        judge_row(row, run["peaks"], statistic)

    def figure(function, key="ratio", kinds=KINDS):
        values = [row[key] for row in run["rows"] if row[key] and row["kind"] in kinds]
        return values and {"value": function(values), "cases": len(values)}

    figures = {
        "mean": figure(geometric_mean),
        "products": figure(geometric_mean, kinds=PRODUCTS),
        "near": figure(lambda ratios: sum(ratio >= NEAR for ratio in ratios) / len(ratios)),
        "least": figure(min),
        "tuned": figure(geometric_mean, "of_tuned"),
    }
    run["figures"] = {
        name: {**found, "goal": FIGURES[name][1], "met": found["value"] >= FIGURES[name][1]}
        for name, found in figures.items()
        if found
    }
    run["kinds"] = {
        kind: {**found, "least": figure(min, kinds=[kind])["value"]}
        for kind in KINDS
        if (found := figure(geometric_mean, kinds=[kind]))
    }


def figure_cells(name, figure, options):
    form = ".1%" if name == "near" else ".2f"
    return [
        FIGURES[name][0].format(tune=options.tune),
        str(figure["cases"]),
        f"{figure['value']:{form}}",
        f"{figure['goal']:{form}}: {verdict(figure['met'])}",
    ]


def case_cells(row):
    peer = row["fastest"]
    return [
        str(row["number"]),
        f"`{row['case']}`",
        time_text(row["seconds"]),
        f"{row['of_peak']:.0%}" if row["of_peak"] else "",
        f"{TITLES[peer['side']]} ({peer['variant']})" if peer else "",
        f"{row['ratio']:.2f}" if peer else "",
        *([f"{row['of_tuned']:.2f}"] if row["tuned"] else []),
    ]


def print_run(run, options):
    print(f"### The drawn cases of seed {run['seed']}, on {threads_text(run['threads'])}\n")
    peaks = (
        f"{peak['work'] / peak[options.statistic] * 1e-9:.1f} GFLOP/s in {element}"
        for element, peak in run["peaks"].items()
    )
    print(f"{processor_name()}. Its FMA peak is {' and '.join(peaks)}.\n")
    print_table(
        ["tk's speed over each case's fastest library", "Cases", "Figure", "Goal"],
        [figure_cells(name, figure, options) for name, figure in run["figures"].items()],
    )
    print_table(
        ["Kind", "Cases", "Geometric mean", "Least"],
        [
            [kind, str(figure["cases"]), f"{figure['value']:.2f}", f"{figure['least']:.2f}"]
            for kind, figure in run["kinds"].items()
        ],
    )
    key = "of_tuned" if options.tune else "ratio"
    worst = sorted(run["rows"], key=lambda row: row[key] or float("inf"))[:WORST]
    header = ["Number", "The worst cases", "tk", "Of peak", "Fastest library", "tk's speed"]
    print_table(header + ["Over tuned"] * bool(options.tune), list(map(case_cells, worst)))
    numbers = ",".join(str(row["number"]) for row in worst)
    flags = f"{'--small ' * options.small}--seed {run['seed']} --case {numbers}"
    print(f'To run them again: `make bench BENCH_FLAGS="{flags}"`\n')
