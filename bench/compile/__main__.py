"""python -m bench.compile: prints tables, and writes bench/compile.json in the build folder."""

import argparse
import dataclasses
import importlib.metadata
import json
import math
import pathlib
import random
import shutil
import subprocess
import sys

from ..cpu import sides
from ..cpu.__main__ import positive, whole, words
from ..cpu.cache import cores, processor_name
from ..models.cases import TIMED
from . import first, limits, models, ptx, report, translate
from .worker import FAILURES

SECTIONS = {
    "first": first.run,
    "translate": translate.run,
    "models": models.run,
    "ptx": ptx.run,
    "outliers": limits.outliers,
    "growth": limits.growth,
}
PEERS = [*first.PEERS, "torch", "triton"]
SMALL = {
    "sections": ["first", "translate", "ptx"],
    "peers": ["triton"],
    "kernels": ["matmul"],
    "rounds": 1,
}
USUAL = {"sections": list(SECTIONS), "peers": PEERS, "kernels": list(first.SIZES), "rounds": 3}


def some_of(known):
    def chosen(text):
        names = [] if text == "none" else words(text)
        for name in set(names) - set(known):
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return names

    return {"type": chosen, "help": f"some of {','.join(known)}, or none"}


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m bench.compile", description=__doc__)
    add = parser.add_argument
    add("--sections", **some_of(SECTIONS))
    add("--peers", **some_of(PEERS))
    add("--kernels", type=words, help="for `first`: softmax,matmul:96x80x700")
    add("--models", default=TIMED, **some_of(TIMED))
    add("--baseline", type=pathlib.Path, help="another build's tk-translate")
    add("--rounds", type=positive, help=f"by default {USUAL['rounds']}")
    add("--patience", type=positive, default=4, help="stop a model's peer at this multiple of tk")
    add("--seed", type=whole, default=random.randrange(10**6), help="the first, for `outliers`")
    add("--count", type=positive, default=1, help="programs of each kind, for `outliers`")
    add("--decades", type=positive, default=1, help="tenfold steps from 10, for `growth`")
    add("--cpu-time", action="store_true", help="compare least CPU times: for a busy machine")
    add("--small", action="store_true", help="a few cases, and only Triton: checks answers alone")
    add("--cache", type=pathlib.Path, help="the exports' folder; by default models in the build's")
    add("--build", type=pathlib.Path, default="build", help="tk's build folder")
    options = parser.parse_args()

    for name, value in (SMALL if options.small else USUAL).items():
        if getattr(options, name) is None:
            setattr(options, name, value)
    try:
        options.kernels = [first.case_of(name) for name in dict.fromkeys(options.kernels)]
    except ValueError as error:
        parser.error(str(error))
    if options.patience < (least := math.ceil(1 / models.GOAL)):
        parser.error(f"a --patience under {least} would not settle the goal")
    if options.baseline and not shutil.which(options.baseline.absolute()):
        parser.error(f"--baseline must name a tk-translate, but {options.baseline} is no program")
    options.baseline = options.baseline and options.baseline.absolute()
    options.build = options.build.resolve()
    options.cache = (options.cache or options.build / "models").resolve()
    return options


def installed_versions(options):
    versions = {}
    for peer in options.peers:
        package = sides.PACKAGES.get(peer, peer)
        try:
            versions[peer] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            options.notes.append(f"{report.TITLES[peer]} is left out: {package} is not installed.")
    return versions


def main():
    options = parse_options()
    sys.path.insert(0, str(options.build / "python"))
    options.notes, failures = [], []
    versions = options.peers = installed_versions(options)
    statistic = "Least CPU times" if options.cpu_time else "Medians of wall time"
    peers = "".join(f"; {report.TITLES[peer]} {version}" for peer, version in versions.items())
    print(f"{processor_name()}, {cores()} cores{peers}. {statistic}, with empty caches.\n")

    results = {"processor": processor_name(), "cores": cores(), "versions": versions}
    for name in options.sections:
        try:
            results[name] = SECTIONS[name](options)
        except (*FAILURES, subprocess.CalledProcessError) as error:
            failures.append(f"bench: error: {name}: {error}")
    results |= {"statistic": statistic, "notes": list(dict.fromkeys(options.notes))}
    for note in results["notes"]:
        print(f"- {note}")

    path = options.build / "bench" / "compile.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(results, indent=1, default=dataclasses.asdict) + "\n")
    print(f"bench: wrote {path}", file=sys.stderr)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
