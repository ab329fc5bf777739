"""Compiles the drawn cases, and times each beside its fastest peers."""

import concurrent.futures
import importlib
import subprocess
import sys

from .. import cache, roof, sides, timing
from ..measure import summarize
from ..sides import tk
from ..workload import Variant, Workload, WrongAnswer
from . import answers, cases, sources

# A peer's way enters the rounds if its first turn is within this of the best.
CONTENDER_RATIO = 1.5


def output_of(command, text, case):
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    if done.returncode:
        raise RuntimeError(f"case {case.number}, {case.name}:\n{done.stderr.decode()}")
    return done.stdout


def compile_case(case, options, schedule=""):
    return output_of(tk.compile_command(options.build, "-"), sources.source(case) + schedule, case)


def compile_all(options):
    if options.sources:
        options.sources.mkdir(parents=True, exist_ok=True)
        for case in options.drawn:
            (options.sources / f"{case.number:03}.mlir").write_text(sources.source(case))
    with concurrent.futures.ThreadPoolExecutor(cache.cores()) as pool:
        return list(pool.map(lambda case: compile_case(case, options), options.drawn))


def tune(case, options):
    command = [options.build / "bin" / "tk-run", "-", f"--tune={options.tune}"]
    timing.wait_until_quiet()
    schedule = output_of([*command, *sources.size_flags(case)], sources.source(case), case)
    return compile_case(case, options, schedule.decode())


def right_ways(workload, modules, options, notes):
    """Pairs of a side and a variant. A wrong answer from tk or NumPy fails the run."""
    arguments = [tk.tensor_argument(array) for array in workload.tensors]
    ways = [
        ("tk", Variant(name, tk.bind(options.build, code, arguments))) for name, code in modules
    ]
    for side in (side for side in sides.LIBRARIES if side in options.sides):
        peer = importlib.import_module(f"{__package__}.{side}")
        ways += [(side, variant) for variant in peer.variants(workload, options)]
    for side, variant in ways:
        try:
            workload.check(variant)
            yield side, variant
        except WrongAnswer as error:
            case = f"case {workload.case.number} of seed {options.seed}, {workload.case.name}"
            message = f"{case}: {sides.TITLES[side]} ({variant.name}) {error}"
            if side in ("tk", "numpy"):
                raise WrongAnswer(message) from None
            notes.append(message)


def contenders(ways):
    if len(ways) < 2:
        return ways
    times = [min(own) for own in timing.interleave([variant.run for _, variant in ways], 1)]
    return [
        way for way, time in zip(ways, times, strict=True) if time <= CONTENDER_RATIO * min(times)
    ]


def measure_case(case, code, options):
    modules = [("default", code), *([("tuned", tune(case, options))] if options.tune else [])]
    workload, notes = Workload(case, answers.reference(case)), []
    ways = list(right_ways(workload, modules, options, notes))
    ways[len(modules) :] = contenders(ways[len(modules) :])
    samples = timing.interleave([variant.run for _, variant in ways], options.rounds)
    times = [
        {"side": side, **summarize(variant, own)}
        for (side, variant), own in zip(ways, samples, strict=True)
    ]
    return {
        "number": case.number,
        "case": case.name,
        "kind": case.kind,
        "element": case.element,
        "flops": 2 * case.multiply_adds,
        "bytes": case.bytes,
        "tk": times[0],
        "tuned": times[1] if options.tune else None,
        "peers": times[len(modules) :],
        "notes": notes,
    }


def measure_peaks(options):
    peaks = {name: roof.peak(size, options) for name, size in cases.ELEMENT_BYTES.items()}
    samples = timing.interleave([variant.run for variant, _ in peaks.values()], options.rounds)
    return {
        name: {**summarize(variant, own), "work": flops}
        for (name, (variant, flops)), own in zip(peaks.items(), samples, strict=True)
    }


def run(modules, options, threads):
    rows, count = [], len(options.drawn)
    for case, code in zip(options.drawn, modules, strict=True):
        if options.tune or (count > 20 and len(rows) % 20 == 0):
            print(f"threads {threads}, drawn case {len(rows) + 1}/{count}", file=sys.stderr)
        rows.append(measure_case(case, code, options))
    return {"threads": threads, "seed": options.seed, "peaks": measure_peaks(options), "rows": rows}
