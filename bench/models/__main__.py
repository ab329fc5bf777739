"""python -m bench.models: prints tables, and writes models.json in the build folder."""

import argparse
import json
import pathlib
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from ..cpu.__main__ import positive, words
from ..cpu.cache import cores, processor
from . import cache, checks, compile_time, measure, report, sides
from .cases import TIMED, Case, WrongAnswer

EXAMPLE = pathlib.Path(__file__).resolve().parents[2] / "examples" / "generate_text.py"


def exported(name: str, options: argparse.Namespace) -> Case:
    case = Case(name, options.cache)
    cache.fill(case, ["model.mlir"])
    return case


def check_on(device: str, name: str) -> Callable[[argparse.Namespace], str]:
    def check(options: argparse.Namespace) -> str:
        error = checks.on_device(exported(name, options), options.build, device)
        return f"{name} on {device} is within {error:.1e} of PyTorch."

    return check


def check_tokens(options: argparse.Namespace) -> str:
    case = exported("smollm2_decode", options)
    if case.name not in options.only:
        cache.translate(options.build, case.file("model.mlir"), case.file("model.tkm"), "cpu")
    command = [sys.executable, EXAMPLE, "--check", "--module", case.file("model.tkm")]
    return subprocess.check_output(command, text=True).splitlines()[-1]


def check_layers(options: argparse.Namespace) -> str:
    few, all_30 = (
        compile_time.without_weights(exported(name, options), options.build)
        for name in ("smollm2_prefill_2layers", "smollm2_prefill")
    )
    return (
        f"Reading and writing the weights aside, SmolLM2's 30 layers compile in {all_30:.1f} s "
        f"and 2 in {few:.1f} s: {all_30 / few:.2f} times as long. "
        f"The goal of 2 is {report.verdict(all_30 <= 2 * few)}."
    )


CHECKS = {
    "dynamic": check_on("cpu", "minilm_dynamic"),
    "vulkan": check_on("vulkan", "minilm_dynamic"),
    "sim": check_on("sim", "minilm_1layer"),
    "generate": check_tokens,
    "layers": check_layers,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.models", description=__doc__)
    add = parser.add_argument

    def add_choices(flag: str, known: list[str]) -> None:
        def chosen(text: str) -> list[str]:
            names = [] if text == "none" else words(text)
            for name in set(names) - set(known):
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
            return names

        add(flag, type=chosen, default=known, help=f"some of {','.join(known)}, or none")

    add_choices("--only", TIMED)
    add_choices("--peers", sides.PEERS)
    add_choices("--checks", list(CHECKS))
    add("--threads", type=lambda text: [positive(w) for w in words(text)], help="by default 1,ALL")
    add("--rounds", type=positive, default=15, help="the most turns for each side")
    add("--least", action="store_true", help="compare least times, not medians: for a busy machine")
    add("--cache", type=pathlib.Path, help="the exports' folder; by default models in the build's")
    add("--build", type=pathlib.Path, default="build", help="tk's build folder")
    options = parser.parse_args()
    options.threads = options.threads or sorted({1, cores()})
    options.build = options.build.resolve()
    options.cache = (options.cache or options.build / "models").resolve()
    return options


def measure_case(case: Case, options: argparse.Namespace) -> dict[str, Any]:
    has_ort = "ort" in options.peers
    cache.fill(case, ["model.mlir", *["model.onnx"] * has_ort])
    print(f"bench: {case.name}", file=sys.stderr)
    seconds = cache.translate(options.build, case.file("model.mlir"), case.file("model.tkm"), "cpu")
    return {
        "compile_s": seconds,
        "threads": {
            threads: measure.times(case, ["tk", *options.peers], threads, options.rounds)
            for threads in options.threads
        },
        "peak_mb": {
            side: measure.peak_megabytes(case, side, max(options.threads))
            for side in ["tk", *["ort"] * has_ort]
        },
    }


def main() -> None:
    options = parse_options()
    results: dict[str, Any] = {"processor": processor(), "cases": {}, "checks": {}}
    failures = []

    def attempt(part: str, name: str, work: Callable[..., Any], *arguments: Any) -> None:
        try:
            results[part][name] = work(*arguments)
        except (WrongAnswer, subprocess.CalledProcessError) as error:
            failures.append(f"bench: error: {name}: {error}")

    for name in options.only:
        attempt("cases", name, measure_case, Case(name, options.cache), options)
    if results["cases"]:
        report.print_cases(results["cases"], "min_s" if options.least else "median_s")
    for name in options.checks:
        attempt("checks", name, CHECKS[name], options)
        print(f"- {name}: {results['checks'].get(name, '**failed**')}", flush=True)
    (options.build / "models.json").write_text(json.dumps(results, indent=1) + "\n")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
