"""Builds the runtime, checks tk on this GPU, and times it beside its peers.

The steps that are likeliest to fail come first, and the files in --out are whole after each.
"""

import argparse
import json
import os
import pathlib
import sys
import time

from ..cpu.suite import ROOT
from . import build, cases, report
from .processes import Runner
from .steps import Steps

DRIVERS = "cuda", "vulkan", "opencl"
SECONDS, PATIENCE = 520, 45
# Of the time that is left, a step may take its weight's share among the steps that are left,
# times this. So one that hangs leaves time for the others.
LEEWAY = 2
WEIGHTS = {
    "tensor_cores": 3,
    "streams": 1,
    "pytorch": 1,
    "models": 2,
    "conformance": 2,
    "launch": 0.5,
    "kernels": 12,
}


def parse_options():
    parser = argparse.ArgumentParser(prog=f"python3 {ROOT.name}", description=__doc__)
    add = parser.add_argument

    def among(known):
        def parse(text):
            if not set(text.split(",")) <= set(known):
                raise argparse.ArgumentTypeError(f"expected some of {','.join(known)}")
            return [word for word in known if word in text.split(",")]

        return parse

    add("--out", type=pathlib.Path, default=ROOT / "results", help="for report.md and results.json")
    add("--steps", type=among(WEIGHTS), help=f"some of {','.join(WEIGHTS)}")
    add("--only", help="check and time these kernels or cases alone: softmax,matmul_f16")
    add("--drivers", type=among(DRIVERS), help="these must open. Default: cuda, and any others")
    add("--seconds", type=float, default=SECONDS, help="what is not done by then has failed")
    add("--patience", type=float, default=PATIENCE, help="seconds without progress that are a hang")
    add("--jobs", type=int, default=min(8, os.cpu_count()), help="processes that check at once")
    add("--small", action="store_true", help="tiny sizes: checks answers alone")
    add("--no-peers", action="store_true", help="leave out all that needs PyTorch")
    options = parser.parse_args(namespace=argparse.Namespace(**contents()))
    if options.only:
        try:
            kernels, options.cases = cases.select(options.only.split(","))
        except ValueError as error:
            parser.error(str(error))
        if missing := set(kernels) - set(options.kernels):
            parser.error(f"the folder was prepared without {', '.join(sorted(missing))}")
        options.kernels = kernels
    usual = ["tensor_cores", "kernels"] if options.only else WEIGHTS
    options.steps = options.steps or [s for s in usual if s != "pytorch" or not options.no_peers]
    options.asked = list(dict.fromkeys(["cuda", *(options.drivers or [])]))
    looks_around = "conformance" in options.steps and not options.drivers
    options.drivers = DRIVERS if looks_around else options.asked
    return options


def contents():
    return json.loads((ROOT / "contents.json").read_text())


def environment():
    paths = [ROOT / "test/lit/Inputs", ROOT / "python", os.environ.get("PYTHONPATH")]
    python_path = os.pathsep.join(map(str, filter(None, paths)))
    return os.environ | {"TK_LIB": str(build.FOLDER), "PYTHONPATH": python_path}


class Results:
    def __init__(self, folder):
        self.folder, self.rows, self.text = folder, {}, ""
        folder.mkdir(parents=True, exist_ok=True)
        self.save()

    def save(self):
        (self.folder / "results.json").write_text(json.dumps(self.rows, indent=1) + "\n")
        (self.folder / "report.md").write_text(self.text)

    def show(self, text):
        self.text += text
        self.save()
        print(text, end="", flush=True)

    def add(self, step, rows):
        self.rows[step] = []
        for row in rows:
            self.rows[step].append(row)
            self.save()
        self.show(report.section(step, self.rows[step]))


def main():
    options = parse_options()
    results, end = Results(options.out), time.monotonic() + options.seconds
    runner = Runner(environment(), PATIENCE, max(options.jobs, 1))
    steps = Steps(runner, options)
    build.unpack_modules()
    if error := build.runtime(runner):
        results.add("devices", [{"item": "building the runtime", "error": error}])
    else:
        results.add("devices", steps.devices())
    runner.patience = options.patience
    for number, step in enumerate(options.steps if "cuda" in steps.drivers else []):
        share = LEEWAY * WEIGHTS[step] / sum(WEIGHTS[later] for later in options.steps[number:])
        runner.deadline = time.monotonic() + min(share, 1) * (end - time.monotonic())
        results.add(step, getattr(steps, step)())
    results.show(report.summary(results.rows))
    rows = [row for step in results.rows.values() for row in step]
    if count := sum("error" in row for row in rows):
        sys.exit(f"bench: error: {count} of {len(rows)} checks failed; see {options.out}")
