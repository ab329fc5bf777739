"""Builds the runtime, runs the conformance suite, and times tk beside its peers.

Each step is a process with a time limit, so that a fault or a hang costs only that step.
"""

import argparse
import concurrent.futures
import dataclasses
import json
import os
import pathlib
import shlex
import subprocess
import sys
import time

from ..cpu.suite import ROOT
from . import cases, report

DRIVERS, PEERS = ("cuda", "vulkan", "opencl"), ("torch", "triton")
SECONDS = 460
# The shares of the time after which these steps are cut short.
CONFORMANCE_SHARE, LAUNCH_SHARE = 0.4, 0.45
TESTS = ROOT / "test" / "lit"


def parse_options():
    parser = argparse.ArgumentParser(prog=f"python3 {ROOT.name}", description=__doc__)
    add = parser.add_argument
    add("--out", type=pathlib.Path, default=ROOT / "results", help="for report.md and results.json")
    add("--only", help="kernels or cases, without the conformance suite: softmax,matmul_f16")
    add("--seconds", type=float, default=SECONDS, help="what is not done by then is left out")
    add("--small", action="store_true", help="tiny sizes: checks answers alone")
    add("--no-peers", action="store_true", help="time tk alone, which needs no PyTorch")
    options = parser.parse_args()
    contents = json.loads((ROOT / "contents.json").read_text())
    try:
        wanted = cases.select(options.only.split(",") if options.only else contents["cases"])
    except ValueError as error:
        parser.error(str(error))
    options.cases, options.topics = wanted, [] if options.only else contents["topics"]
    return options


@dataclasses.dataclass
class Outcome:
    output: str
    error: str | None = None


class Runner:
    def __init__(self, folder, seconds):
        self.folder, self.seconds, self.start = folder, seconds, time.monotonic()
        self.library = folder / "libtkrt.so"
        paths = [str(TESTS / "Inputs"), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = os.environ | {
            "TK_LIB": str(folder),
            "PYTHONPATH": os.pathsep.join(paths),
        }

    def left(self, share=1):
        return self.start + share * self.seconds - time.monotonic()

    def run(self, *command, share=1):
        if self.left(share) <= 0:
            return Outcome("", "there was no time for it")
        settings = {"cwd": ROOT, "env": self.environment, "capture_output": True}
        try:
            done = subprocess.run(command, timeout=self.left(share), **settings)
        except subprocess.TimeoutExpired as late:
            return Outcome((late.stdout or b"").decode(errors="replace"), "it ran out of time")
        except OSError as error:
            return Outcome("", f"cannot run {command[0]}: {error.strerror}")
        output, errors = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        error = errors.strip() or f"it ended with status {done.returncode}"
        return Outcome(output, error if done.returncode else None)

    def each(self, function, items):
        with concurrent.futures.ThreadPoolExecutor(min(8, os.cpu_count())) as pool:
            return list(pool.map(function, items))


def build(runner):
    flags = "-std=c17 -O2 -D_GNU_SOURCE -I. -Iinclude -fPIC -fvisibility=hidden -pthread"
    cc = shlex.split(f"{os.environ.get('CC', 'cc')} {flags} {os.environ.get('CFLAGS', '')}")

    def make(*arguments):
        if error := runner.run(*cc, *arguments).error:
            sys.exit(f"bench: error: building the runtime: {error}")

    runner.folder.mkdir(exist_ok=True)
    sources = sorted(ROOT.glob("runtime/**/*.c"))
    sources += [ROOT / "base/elements.c", ROOT / "base/nibbles.c"]
    objects = [runner.folder / f"{number}.o" for number in range(len(sources))]
    runner.each(lambda pair: make("-c", pair[0], "-o", pair[1]), zip(sources, objects, strict=True))
    link = "-shared", "-Wl,-soname,libtkrt.so,-Bsymbolic-functions,-z,nodelete", "-ldl", "-lm"
    make(*objects, *link, "-o", runner.library)
    program = "bench/gpu/launch.c", "bench/timing.c", runner.library, "-ldl"
    make(*program, f"-Wl,-rpath,{runner.folder}", "-o", runner.folder / "launch")


def conform(runner, topics):
    """Gives each driver's device and its failures, or else why it is absent."""
    script = sys.executable, TESTS / "conformance" / "prebuilt.py", "run", "modules"
    drivers = {}
    for driver in DRIVERS if topics else DRIVERS[:1]:
        found = runner.run(*script, driver, share=CONFORMANCE_SHARE)
        if found.error and driver == "cuda":
            sys.exit(f"bench: error: no CUDA device: {found.error}")
        drivers[driver] = (
            {"absent": found.error} if found.error else {"device": found.output.strip()}
        )
    jobs = [
        (driver, topic) for driver in drivers if "device" in drivers[driver] for topic in topics
    ]
    outcomes = runner.each(lambda job: runner.run(*script, *job, share=CONFORMANCE_SHARE), jobs)
    for (driver, topic), outcome in zip(jobs, outcomes, strict=True):
        failure = outcome.error and outcome.output + outcome.error
        drivers[driver].setdefault("topics", {})[topic] = failure
    return drivers


def time_launches(runner, options):
    command = runner.folder / "launch", "modules/add.tkm", "modules/bare.ptx"
    outcome = runner.run(*command, "3" if options.small else "301", share=LAUNCH_SHARE)
    return {"error": outcome.error} if outcome.error else json.loads(outcome.output)


def time_cases(runner, options):
    """The case that ends a process has failed, and a new process takes the rest."""
    rows, peers = [], [] if options.no_peers else PEERS
    settings = {"library": str(runner.library), "small": options.small, "peers": peers}
    while left := [case.name for case in options.cases[len(rows) :]]:
        command = sys.executable, "-m", "bench.gpu.measure", json.dumps(settings | {"cases": left})
        outcome = runner.run(*command)
        lines = outcome.output.splitlines(keepends=True)
        done = [json.loads(line[4:]) for line in lines if line[:4] + line[-1] == "row:\n"]
        rows += done
        if len(done) < len(left):
            rows.append({"case": left[len(done)], "error": outcome.error or "it gave no result"})
    return rows


def main():
    options, results = parse_options(), {}
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "report.md").write_text("")

    def publish(key, value, text):
        results[key] = value
        (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
        with open(options.out / "report.md", "a") as file:
            file.write(text)
        print(text, end="", flush=True)

    runner = Runner(options.out.resolve() / "build", options.seconds)
    if not (runner.folder / "launch").exists():
        build(runner)
    drivers = conform(runner, options.topics)
    publish("conformance", drivers, report.conformance(drivers))
    launch = time_launches(runner, options)
    publish("launch", launch, report.launch(launch))
    rows = time_cases(runner, options)
    publish("cases", rows, report.times(rows, options.cases))

    failures = [failure for d in drivers.values() for failure in d.get("topics", {}).values()]
    failures += [step.get("error") for step in (launch, *rows)]
    if count := sum(map(bool, failures)):
        sys.exit(f"bench: error: {count} of {len(failures)} steps failed; see {options.out}")
