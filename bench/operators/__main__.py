"""python -m bench.operators: prints tables, and writes operators.json in the build folder."""

import argparse
import importlib.metadata
import json
import os
import pathlib
import re
import sys

from ..cpu.__main__ import in_new_process, list_of, positive
from ..cpu.cache import processor
from ..cpu.report import print_table, threads_text, time_text, verdict
from ..cpu.sides.tk import default_threads
from ..cpu.workload import WrongAnswer
from . import measure_cases


def pattern(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is no regular expression: {error}") from None


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m bench.operators", description=__doc__)
    add = parser.add_argument
    add("--only", type=pattern, default="", help="cases whose names match: 'causal:12x|int4'")
    add("--threads", type=list_of(positive), help="by default 1,ALL")
    add("--rounds", type=positive, default=7, help="turns for each side")
    add("--least", action="store_true", help="compare least times, not medians: for a busy machine")
    add("--static", action="store_true", help="give tk the tokens and rows as static extents")
    add("--flex", action="store_true", help="also compile flex_attention, which is slow")
    add("--small", action="store_true", help="one tiny case of each family: checks answers alone")
    add("--sources", type=pathlib.Path, help="a folder to write each case's source in")
    add("--build", type=pathlib.Path, default="build", help="tk's build folder")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.threads = options.threads or sorted({1, default_threads(options.build)})
    options.rounds = 1 if options.small else options.rounds
    return options


def cells(row, statistic):
    """The goal is over PyTorch, and then tk must beat its own f32 too. Or else it is over f32."""
    seconds = {side: times[statistic] for side, times in row["sides"].items()}
    ratios = {side: time / seconds["tk"] for side, time in seconds.items()}
    peer = ["", ""]
    goals = {"f32": row["goal"]}
    if "torch" in ratios:
        peer = [row["sides"]["torch"]["variant"], time_text(seconds["torch"])]
        goals = {"torch": row["goal"], "f32": 1}
    is_met = all(ratios[side] >= goal for side, goal in goals.items() if side in ratios)
    return [
        row["case"].replace(":", " "),
        time_text(seconds["tk"]),
        f"{row['temporary_bytes'] / 1e6:.1f} MB",
        *peer,
        *(f"{ratios[side]:.2f}" if side in ratios else "" for side in ("torch", "f32")),
        f"{row['goal']:g}: {verdict(is_met)}",
    ]


def main():
    options = parse_options()
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(options.build / "inductor"))
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # its workers would outlive the compiling
    version = importlib.metadata.version("torch")
    results = {"processor": processor(), "torch": version, "threads": {}}
    for threads in options.threads:
        rows = results["threads"][threads] = in_new_process(threads, measure_cases, options)
        if not rows:
            sys.exit(f"bench: error: no case matches '{options.only.pattern}'")
        header = [threads_text(threads), "tk", "Temporaries", f"PyTorch {version}", "Its time"]
        header += ["Speed over it", "Over tk's f32", "Goal"]
        print_table(header, [cells(row, "min_s" if options.least else "median_s") for row in rows])
    (options.build / "operators.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    try:
        main()
    except WrongAnswer as error:
        sys.exit(f"bench: error: {error}")
