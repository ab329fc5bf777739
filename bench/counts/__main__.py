"""python -m bench.counts: prints tk beside Triton, from the SASS that one ptxas makes of both."""

import argparse
import pathlib
import re
import sys

from . import cases, measure, report, triton_side
from .tk_side import TkSide
from .tools import Failed, Tools
from .trace import Lost


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m bench.counts", description=__doc__)
    add = parser.add_argument
    add("--only", default="*", help="cases or patterns, such as softmax,attention_*")
    add("--quick", action="store_true", help="assemble only the kernels that the call launches")
    add("--check", action="store_true", help="exit with 1 if a condition is missed")
    add("--build", type=pathlib.Path, default="build", help="tk's build folder")
    add(
        "--cache", type=pathlib.Path, help="for the tools' output; by default in BUILD/bench/counts"
    )
    options = parser.parse_args()
    try:
        options.cases = cases.select(options.only.split(","))
    except ValueError as error:
        parser.error(str(error))
    options.build = options.build.resolve()
    options.out = options.build / "bench" / "counts"
    return options


def count_case(case, tk, tools, folder):
    """Prints its rows and writes its listings. Gives tk's counts, and those of Triton's best."""
    peers = {
        f"Triton {setting.title}": measure.count(
            case, triton_side.launches(case, setting, tools), tools.assemble
        )
        for setting in triton_side.settings(case)
    }
    best = min(peers.values(), key=lambda counts: counts.loop)
    own = measure.count(case, tk.launches(case), tools.assemble)
    for side, counts in {f"tk {case.target}": own, **peers}.items():
        name = re.sub(r"\W+", "_", "tk" if counts is own else side.lower())
        (folder / f"{case.name}.{name}.sass").write_text(counts.listing)
        print(report.row(case, side + "*" * (counts is best), counts, counts is own), flush=True)
    return own, best


def main():
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    tools, tk = Tools(options.cache or options.out / "cache", options.quick), TkSide(options.build)
    print(f"ptxas {tools.version}, Triton {triton_side.version()}. Nothing here runs on a GPU.")
    print(f"{report.LEGEND}\n\n{report.heading()}")
    pairs, failures, softmax_ptx = [], [], None
    for case in options.cases:
        (options.out / f"{case.name}.mlir").write_text(case.source)
        try:
            pairs.append((case, *count_case(case, tk, tools, options.out)))
            if case.kernel == "softmax":
                softmax_ptx = len(tk.compile(case.source, case.target, "ptx"))
        except (Failed, Lost) as error:
            print(f"{case.name:<20} not counted: {error}")
            failures.append(case.name)
    conditions = {"every case is counted": failures, **report.misses(pairs, softmax_ptx)}
    print(f"\n{report.verdict(conditions)}\n\n{report.remark(pairs)}")
    print(f"The sources and their SASS are in {options.out}.")
    sys.exit(bool(failures) or (options.check and any(conditions.values())))


if __name__ == "__main__":
    try:
        main()
    except Failed as error:
        sys.exit(f"bench.counts: error: {error}")
