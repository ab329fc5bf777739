"""What the other compilers have made of each case: a folder with the modules and a manifest."""

import functools
import hashlib
import importlib.metadata
import json
import os
import pathlib
import re
import shutil
import sys

from . import child, compilers, sides

# With far fewer, TVM's cost model has had little to learn from, and its search is mostly chance.
FAIR_TRIALS = 1000
RECIPE_LIMITS = {"cpu_seconds": 120, "memory_bytes": 4 << 30}


def cores():
    return len(os.sched_getaffinity(0))


@functools.cache
def processor():
    """The lines of /proc/cpuinfo that say which processor this is."""
    text = pathlib.Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    keys = "model name|cpu family|model|CPU implementer|CPU part"
    return dict(re.findall(rf"^({keys})\s*: (.*)", text, re.MULTILINE))


def processor_name():
    """A virtual machine may hide the model's name, so its numbers follow."""
    facts = dict(processor())
    name = facts.pop("model name", "An unnamed processor")
    return f"{name} ({', '.join(f'{key} {value}' for key, value in facts.items())})"


def folder_of(side, case, options):
    version = importlib.metadata.version(sides.PACKAGES[side])
    machine = hashlib.sha256(f"{processor()} {cores()}".encode()).hexdigest()[:8]
    return options.cache / f"{side}-{version}-{machine}" / case.name.replace(":", "-")


def manifest_of(side, case, options):
    path = folder_of(side, case, options) / "manifest.json"
    return json.loads(path.read_text()) if path.exists() else None


def modules_of(side, case, options):
    """Pairs of a recipe's name and its file."""
    folder, manifest = folder_of(side, case, options), manifest_of(side, case, options)
    return [(name, folder / file) for name, file in manifest["modules"].items()]


def lacks(side, case, options):
    """TVM is tuned only when --tvm-trials asks, since a fair budget takes hours."""
    if side == "tvm":
        return trials_of(case, options) < (options.tvm_trials or 0)
    return not manifest_of(side, case, options)


def trials_of(case, options):
    manifest = manifest_of("tvm", case, options)
    return manifest["trials"] if manifest else 0


def competes(side, case, options):
    """Whether a compiler is compared on the case."""
    is_tuned = side != "tvm" or trials_of(case, options) >= (options.tvm_trials or FAIR_TRIALS)
    return case.is_for_compilers and is_tuned


def fill_case(side, case, options):
    compiler, folder = compilers.load(side), folder_of(side, case, options)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    manifest = {"modules": {}, "failures": {}}
    if side == "tvm":
        trials, threads = options.tvm_trials, max(options.threads)
        tuning = child.run(lambda: compiler.tune(case, folder, cores(), threads, trials))
        manifest.update(trials=trials, threads=threads, cpu_seconds=tuning.cpu_seconds)
        if tuning.error:
            manifest["failures"]["MetaSchedule"] = tuning.error
    for name, recipe in compiler.recipes(case, folder, cores()).items():
        file = name.replace(" ", "-") + compiler.SUFFIX
        outcome = child.run(functools.partial(recipe, folder / file), **RECIPE_LIMITS)
        if outcome.error:
            manifest["failures"][name] = outcome.error
        else:
            manifest["modules"][name] = file
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))


def fill(side, cases, options):
    for number, case in enumerate(cases, 1):
        doing = "tuning" if side == "tvm" else "compiling"
        print(f"{sides.TITLES[side]}, {doing} {number}/{len(cases)}: {case.name}", file=sys.stderr)
        fill_case(side, case, options)


def notes(side, cases, options):
    manifests = {c.name: manifest_of(side, c, options) for c in cases if competes(side, c, options)}
    if left_out := len(cases) - len(manifests):
        yield (
            f"TVM is left out of {left_out} of {len(cases)} cases, where its tuner has not had "
            f"a fair budget. `--tvm-trials {FAIR_TRIALS}` gives it one."
        )
    if side == "tvm" and manifests:

        def span(key):
            values = [manifest[key] for manifest in manifests.values()]
            return " to ".join(map(str, sorted({min(values), max(values)})))

        minutes = sum(manifest["cpu_seconds"] for manifest in manifests.values()) / 60
        yield (
            f"TVM's tuner had {span('trials')} trials for each case, timed on {span('threads')} of "
            f"{cores()} cores: {minutes:.1f} CPU minutes in all."
        )
        if min(manifest["trials"] for manifest in manifests.values()) < FAIR_TRIALS:
            yield f"That is no fair budget: quote TVM's figures only from {FAIR_TRIALS} trials."
    for name, manifest in manifests.items():
        for recipe, reason in manifest["failures"].items():
            yield f"{name}: {sides.TITLES[side]} ({recipe}) fails: {reason}"
