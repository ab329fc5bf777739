"""python -m bench.cpu: prints tables, and writes results.json and chart.svg."""

import argparse
import concurrent.futures
import importlib.metadata
import json
import multiprocessing
import pathlib
import random
import sys

from . import cache, chart, measure, report, sides, suite
from .drawn import draw
from .drawn import measure as measure_drawn
from .drawn import report as report_drawn
from .sides import tk
from .workload import WrongAnswer

DRAWN_COUNT = 200
SMALL_SEED, SMALL_COUNT = 260, 12  # which has every kind


def words(text):
    return [word for word in text.split(",") if word]


def positive(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number of 1 or more, but got '{text}'")
    return int(text)


def whole(text):
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of 0 or more, but got '{text}'")
    return int(text)


def list_of(parse):
    return lambda text: [parse(word) for word in words(text)]


def add_drawn_options(add):
    add("--drawn", action="store_true", help="these alone, as each option below also asks")
    add("--seed", type=whole, help="by default a new one")
    add("--count", type=positive, help=f"by default {DRAWN_COUNT}")
    add("--kinds", type=words, help=f"some of {','.join(draw.KINDS)}")
    add("--case", type=list_of(whole), help="the seed's cases of these numbers")
    add("--sources", type=pathlib.Path, help="a folder to write each case's source in")
    add("--tune", type=positive, help="also time each case after this many seconds of tuning")


def choose_cases(parser, options):
    asks = [options.seed, options.count, options.kinds, options.case, options.sources, options.tune]
    asks_for_drawn = options.drawn or any(ask is not None for ask in asks)
    for kind in set(options.kinds or []) - set(draw.KINDS):
        parser.error(f"no kind is called '{kind}'; the kinds are {', '.join(draw.KINDS)}")
    if options.case and options.seed is None:
        parser.error("--case needs the --seed that it was drawn from")
    try:
        options.cases = suite.select(options.only or ([] if asks_for_drawn else ["*"]))
    except ValueError as error:
        parser.error(str(error))

    limits, count, seed = draw.USUAL, DRAWN_COUNT, random.randrange(10**6)
    if options.small:
        options.cases, options.rounds = suite.shrink(options.cases), 1
        limits, count, seed = draw.TINY, SMALL_COUNT, SMALL_SEED
    options.seed = seed if options.seed is None else options.seed
    if options.case:
        options.drawn = [draw.one(options.seed, number, limits) for number in options.case]
    elif asks_for_drawn or not options.only:
        kinds = options.kinds or draw.KINDS
        options.drawn = draw.several(options.seed, options.count or count, kinds, limits)


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m bench.cpu", description=__doc__)
    add = parser.add_argument
    add("--only", type=words, help="fixed kernels or cases: add,'conv*',matmul:96x80x700")
    add("--peers", type=words, help=f"some of {','.join(sides.PEERS)}; by default all")
    add("--threads", type=list_of(positive), help="by default 1,ALL")
    add("--rounds", type=positive, default=7, help="turns for each side")
    add("--least", action="store_true", help="compare least times, not medians: for a busy machine")
    add("--small", action="store_true", help="tiny sizes, NumPy and clang: checks answers alone")
    add(
        "--tvm-trials",
        type=positive,
        help=f"tune each case that has had fewer; by default TVM needs {cache.FAIR_TRIALS} cached",
    )
    add("--prepare", action="store_true", help="fill the cache, and measure nothing")
    add("--cache", type=pathlib.Path, default=f"{sys.prefix}/cache", help="the compilers' modules")
    add("--build", type=pathlib.Path, default="build", help="tk's build folder")
    add_drawn_options(parser.add_argument_group("the drawn cases").add_argument)
    options = parser.parse_args()

    if options.peers is None:
        options.peers = ["numpy", "clang"] if options.small else sides.PEERS
    for peer in set(options.peers) - set(sides.PEERS):
        parser.error(f"no peer is called '{peer}'; the peers are {', '.join(sides.PEERS)}")
    choose_cases(parser, options)
    options.statistic = "min_s" if options.least else "median_s"
    options.build, options.cache = options.build.resolve(), options.cache.resolve()
    options.threads = options.threads or sorted({1, tk.default_threads(options.build)})
    return options


def installed_versions(peers, notes):
    versions = {}
    for peer in peers:
        package = sides.PACKAGES.get(peer)
        try:
            versions[peer] = importlib.metadata.version(package) if package else "22"
        except importlib.metadata.PackageNotFoundError:
            notes.append(f"{sides.TITLES[peer]} is left out: {package} is not installed.")
    return versions


def in_new_process(threads, function, *arguments):
    """Each library sizes its pool once, and the compilers each bring an LLVM of their own."""
    measure.set_environment(threads)
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def prepare(side, options):
    cases = [case for case in options.cases if case.is_for_compilers]
    missing = [case for case in cases if cache.lacks(side, case, options)]
    if missing:
        in_new_process(max(options.threads), cache.fill, side, missing, options)
    return cache.notes(side, cases, options)


def run_on(threads, options):
    rows = in_new_process(threads, measure.measure_cases, options.cases, options, threads)
    for row, case in zip(rows, options.cases, strict=True):
        report.judge(row, case, options.statistic)
    run = {"threads": threads, "rows": rows, "means": report.means(rows, options.cases)}
    report.print_run(run, options.statistic)
    return run


def run_drawn(options):
    if not options.drawn or options.prepare:
        return []
    print(f"bench: drawing cases from the seed {options.seed}", file=sys.stderr)
    modules, runs = measure_drawn.compile_all(options), []
    for threads in options.threads:
        runs.append(in_new_process(threads, measure_drawn.run, modules, options, threads))
        report_drawn.judge(runs[-1], options.statistic)
        report_drawn.print_run(runs[-1], options)
    return runs


def main():
    options, notes = parse_options(), []
    peers = [peer for peer in options.peers if options.cases or peer in sides.LIBRARIES]
    versions = installed_versions(peers, notes)
    options.sides = ["tk", *versions]
    drawn = run_drawn(options)
    compilers = [side for side in versions if side in sides.COMPILERS]
    for side in compilers:
        notes += prepare(side, options)
    if options.prepare:
        report.print_notes(versions, notes)
        return

    runs = [run_on(threads, options) for threads in options.threads if options.cases]
    rows = [row for run in drawn + runs for row in run["rows"]]
    notes += dict.fromkeys(note for row in rows for note in row["notes"])
    report.print_notes(versions, notes)
    results = {
        "processor": cache.processor(),
        "versions": versions,
        "statistic": options.statistic,
        "drawn": drawn,
        "runs": runs,
        "notes": notes,
    }
    folder = options.build / "bench"
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    if runs:
        (folder / "chart.svg").write_text(chart.draw(runs))
    print(f"bench: wrote results.json{' and chart.svg' * bool(runs)} in {folder}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except WrongAnswer as error:
        sys.exit(f"bench: error: {error}")
