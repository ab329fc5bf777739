"""Prints the times, the ratios and the memory as Markdown."""

import importlib.metadata
import statistics
from typing import Any

from ..cpu.cache import cores, processor
from ..cpu.report import print_table, time_text, verdict
from .sides import TITLES

CASE_GOAL, MEAN_GOAL = 0.9, 1.0


def print_times(rows: dict[str, dict[str, float]], threads: int) -> None:
    """`rows` has the seconds of each case on each side."""
    names = list(next(iter(rows.values())))
    table, ratios = [], []
    for case, seconds in rows.items():
        table.append([case, *(time_text(seconds[name]) for name in names)])
        if peers := [seconds[name] for name in names if name != "tk"]:
            ratios.append(min(peers) / seconds["tk"])
            table[-1] += [f"{ratios[-1]:.2f}", verdict(ratios[-1] >= CASE_GOAL)]
    header = [f"{threads} thread{'s' * (threads > 1)}", *(TITLES[name] for name in names)]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        header += ["Speed over the fastest", "Goal"]
        blanks = [""] * len(names)
        table.append(["Geometric mean", *blanks, f"{mean:.2f}", verdict(mean >= MEAN_GOAL)])
    print_table(header, table)


def print_costs(cases: dict[str, Any]) -> None:
    header, table = ["Case", "tk's error", "tk compiles in", "tk's peak"], []
    for name, case in cases.items():
        error = max(run["tk"]["error"] for run in case["threads"].values())
        peaks = case["peak_mb"]
        table.append([name, f"{error:.1e}", f"{case['compile_s']:.1f} s", f"{peaks['tk']:.0f} MB"])
        if "ort" in peaks:
            header[4:] = ["ONNX Runtime's", "Goal"]
            table[-1] += [f"{peaks['ort']:.0f} MB", verdict(peaks["tk"] <= peaks["ort"])]
    print_table(header, table)


def print_cases(cases: dict[str, Any], statistic: str) -> None:
    name = processor().get("model name", "An unnamed processor")
    versions = ", ".join(f"{p} {importlib.metadata.version(p)}" for p in ("onnxruntime", "torch"))
    kind = "Medians" if statistic == "median_s" else "Least times"
    print(f"{name}, {cores()} cores; {versions}. {kind} of a call, in f32.\n")
    for threads in next(iter(cases.values()))["threads"]:
        rows = {
            name: {side: times[statistic] for side, times in case["threads"][threads].items()}
            for name, case in cases.items()
        }
        print_times(rows, threads)
    print_costs(cases)
