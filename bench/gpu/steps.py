"""The steps of a run. Each gives rows, and a row that has an "error" has failed."""

import json
import re
import sys

from ..cpu.suite import ROOT
from . import build, pytorch_tensors, streams
from .cases import NAMED
from .kernels import KERNELS
from .processes import NO_TIME
from .workload import module_path

PREBUILT = sys.executable, ROOT / "test/lit/conformance/prebuilt.py", "run", "modules"
PEERS = "torch", "triton"


class Steps:
    def __init__(self, runner, options):
        self.runner, self.options = runner, options
        self.settings = {"small": options.small, "peers": [] if options.no_peers else PEERS}
        self.drivers = []  # those that have opened a device
        self.portable, self.specific = None, []  # targets: "sm_90", and ["sm_90a"]
        self.broken = set()  # pairs of a kernel and a target, which later steps leave out

    def devices(self):
        for driver in self.options.drivers:
            found = self.runner.run(*PREBUILT, driver)
            if found.error:
                yield {
                    "item": driver,
                    "error" if driver in self.options.asked else "absent": found.error,
                }
                continue
            self.drivers.append(driver)
            yield {"item": driver, "device": found.output.strip()}
            if driver == "cuda":
                self.choose_targets(int(re.search(r", sm_(\d+),", found.output)[1]))

    def choose_targets(self, sm):
        numbers = [int(chip[3:]) for chip in self.options.chips if chip[3:].isdecimal()]
        self.portable = f"sm_{max([n for n in numbers if n <= sm] or numbers)}"
        self.specific = [chip for chip in self.options.chips if chip == f"sm_{sm}a"]

    def targets_of(self, name):
        every = [*(self.specific if KERNELS[name].checked_sizes else []), self.portable]
        return [target for target in every if (name, target) not in self.broken]

    def check_tensor_cores(self, job):
        name, target = job
        sizes = KERNELS[name].checked_sizes[: 2 if self.options.small else None]
        settings = self.settings | {"kernel": name, "target": target}
        rows = list(self.runner.series("tensor_cores", settings, sizes, goes_on_after_hang=False))
        errors = {"x".join(map(str, row["item"])): row["error"] for row in rows if "error" in row}
        code = module_path(name, target).read_bytes()
        unit = next((word for word in ("wgmma", "mma.sync") if word.encode() in code), "none")
        row = {"item": name, "target": target, "unit": unit, "sizes": len(sizes)}
        row["right"] = len(rows) - len(errors)
        if set(errors.values()) == {NO_TIME}:
            row["error"] = NO_TIME
        elif errors:
            self.broken.add(job)
            row["error"] = "\n".join(f"at {size}, {error}" for size, error in errors.items())
        return row

    def tensor_cores(self):
        names = [name for name in self.options.kernels if KERNELS[name].checked_sizes]
        jobs = [(name, target) for name in names for target in self.targets_of(name)]
        return self.runner.each(self.check_tensor_cores, jobs)

    def scenes(self, step, checks, settings):
        """A process for each kernel and target, so that a fault in one's code spares the others."""

        def check(job):
            items = [(check, *job) for check in checks]
            return list(self.runner.series(step, settings, items, goes_on_after_hang=False))

        jobs = [(name, target) for name in streams.SIZES for target in self.targets_of(name)]
        return [row for rows in self.runner.each(check, jobs) for row in rows]

    def streams(self):
        return self.scenes("streams", streams.CHECKS, self.settings)

    def pytorch(self):
        if error := build.extension(self.runner):
            return [{"item": ["building it"], "error": error}]
        settings = self.settings | {"device": "cuda"}
        return self.scenes("pytorch_tensors", pytorch_tensors.CHECKS, settings)

    def models(self):
        def measure(name):
            return next(self.runner.series("models", self.settings, [name]))

        return map(measure, self.options.models)

    def conformance(self):
        def check(job):
            outcome = self.runner.run(*PREBUILT, *job)
            error = outcome.error and outcome.output + outcome.error
            return {"item": job} | ({"error": error} if error else {})

        jobs = [(driver, topic) for driver in self.drivers for topic in self.options.topics]
        return self.runner.each(check, jobs)

    def launch(self):
        arguments = "modules/add.tkm", "modules/bare.ptx", "3" if self.options.small else "301"
        error = build.launch(self.runner)
        outcome = None if error else self.runner.run(build.LAUNCH, *arguments)
        error = error or outcome.error
        return [{"item": "launch", **({"error": error} if error else json.loads(outcome.output))}]

    def kernels(self):
        """Each target has processes of its own, and the cases with goals come first in both."""
        for has_goals in (True, False):
            for target in (*self.specific, self.portable):
                names = [
                    name
                    for name in self.options.cases
                    if bool(NAMED[name].goals) == has_goals
                    and target in self.targets_of(NAMED[name].module)
                ]
                settings = self.settings | {"target": target}
                for row in self.runner.series("measure", settings, names):
                    yield row | {"target": target}
