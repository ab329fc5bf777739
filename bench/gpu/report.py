"""Each step's rows as Markdown."""

import contextlib
import io
import statistics

from ..cpu.report import print_table, time_text, verdict
from .cases import CASES, NAMED
from .processes import NO_TIME

SIDES = ("copy", "cuBLAS", "PyTorch", "Triton")
LAUNCH_GOAL_SECONDS = 1e-6
SHOWN_LINES = 12  # of a failure; results.json has them all


def label(row):
    item = row["item"]
    parts = [item] if isinstance(item, str) else list(item)
    return ", ".join([*parts, *([row["target"]] if "target" in row else [])])


def passed(rows):
    return [row for row in rows if "error" not in row]


def devices(rows):
    for row in passed(rows):
        absent = "absent" in row and f"absent: {row['absent'].splitlines()[-1]}"
        print(f"- {row['item']}: {absent or row['device']}")


def tensor_cores(rows):
    targets, cells = list(dict.fromkeys(row["target"] for row in rows)), {}
    for row in rows:
        text = f"{row['right']} of {row['sizes']} ({row['unit']})"
        cells.setdefault(row["item"], {})[row["target"]] = text
    print("The sizes at which the answer is right, and the instruction in the code.\n")
    print_table(["Kernel", *targets], [[name, *map(c.get, targets)] for name, c in cells.items()])


def scenes(rows):
    print(f"{len(passed(rows))} of {len(rows)} checks pass.")


def conformance(rows):
    for driver in dict.fromkeys(row["item"][0] for row in rows):
        own = [row for row in rows if row["item"][0] == driver]
        print(f"- {driver}: {len(passed(own))} of {len(own)} topics pass.")


def models(rows):
    def cells(row):
        seconds = row["seconds"]
        ratio = f"{seconds['PyTorch'] / seconds['tk']:.2f}" if "PyTorch" in seconds else ""
        return [row["item"], f"{row['difference']:.1e}", time_text(seconds["tk"]), ratio]

    if passed(rows):
        print_table(["Model", "Error", "tk", "Over eager PyTorch"], list(map(cells, passed(rows))))


def launch(rows):
    for row in passed(rows):
        extra = row["tk_s"] - row["bare_s"]
        print(
            f"tk_call takes {time_text(row['tk_s'])} of the host's time, and a bare "
            f"cuLaunchKernel {time_text(row['bare_s'])}: {1e6 * extra:+.2f} µs "
            f"(goal {1e6 * LAUNCH_GOAL_SECONDS:g} µs: {verdict(extra <= LAUNCH_GOAL_SECONDS)})."
        )


def speeds(row):
    """tk's speed over each side. A copy is compared with the kernels that memory bounds."""
    seconds = {title: side["seconds"] for title, side in row["sides"].items()}
    if not row["flops"]:
        seconds["copy"] = row["bytes"] / row["copy_bytes_per_s"]
    return {title: time / seconds["tk"] for title, time in seconds.items()}


def case_cells(row):
    seconds, ratios = row["sides"]["tk"]["seconds"], speeds(row)
    rate = f"{row['bytes'] / seconds * 1e-9:.0f} GB/s"
    if row["flops"]:
        rate = f"{row['flops'] / seconds * 1e-12:.1f} TFLOP/s"
    goals = [
        f"{goal:g} of {side}: {verdict(ratios[side] >= goal) if side in ratios else 'not measured'}"
        for side, goal in NAMED[row["item"]].goals
    ]
    figures = [f"{ratios[side]:.2f}" if side in ratios else "" for side in SIDES]
    name = row["case"].replace(":", " ")
    return [name, row["target"], time_text(seconds), rate, *figures, "; ".join(goals)]


def kernels(rows):
    timed = sorted(passed(rows), key=lambda row: CASES.index(NAMED[row["item"]]))
    if timed:
        bandwidth = statistics.median(row["copy_bytes_per_s"] for row in timed)
        print(f"A copy moves {bandwidth * 1e-9:.0f} GB/s, read and written.", end=" ")
        print("Under a side's name is tk's speed over it.\n")
        print_table(["Case", "Target", "tk", "Rate", *SIDES, "Goal"], list(map(case_cells, timed)))


SECTIONS = {
    "devices": ("Devices", devices),
    "tensor_cores": ("Tensor cores", tensor_cores),
    "streams": ("Streams and graphs", scenes),
    "pytorch": ("tkernel with PyTorch", scenes),
    "models": ("Models", models),
    "conformance": ("Conformance", conformance),
    "launch": ("A launch from C", launch),
    "kernels": ("Kernels", kernels),
}


def print_troubles(rows):
    for note in dict.fromkeys(note for row in rows for note in row.get("notes", ())):
        print(f"- {note}")
    for row in rows:
        if row.get("error", NO_TIME) != NO_TIME:
            print(f"- **{label(row)} fails:**\n")
            for line in row["error"].strip().splitlines()[-SHOWN_LINES:]:
                print(f"      {line}")
    if late := [label(row) for row in rows if row.get("error") == NO_TIME]:
        print(f"- **There was no time for:** {'; '.join(late)}")


def section(step, rows):
    title, print_rows = SECTIONS[step]
    with contextlib.redirect_stdout(io.StringIO()) as text:
        if rows:
            print_rows(rows)
            print()
            print_troubles(rows)
    return f"### {title}\n\n{text.getvalue().strip()}\n\n" if rows else ""


def summary(steps):
    counts = [f"- {SECTIONS[s][0]}: {len(passed(r))} of {len(r)}\n" for s, r in steps.items() if r]
    return "### What passed\n\n" + "".join(counts)
