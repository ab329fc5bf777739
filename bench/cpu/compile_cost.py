"""The time and memory that each compiler takes from the source to a loadable module."""

import functools
import pathlib
import statistics
import subprocess
import tempfile

from . import cache, child, compilers
from .sides import tk
from .suite import COMPILE_CASE, KERNELS

REPEATS = 3


def recipes_of(side, options):
    if side == "tk":
        command = tk.compile_command(options.build, KERNELS[COMPILE_CASE.kernel].source)
        return {"tk-translate": lambda path: subprocess.check_call([*command, "-o", path])}
    if not cache.competes(side, COMPILE_CASE, options):
        return {}
    folder = cache.folder_of(side, COMPILE_CASE, options)
    return compilers.load(side).recipes(COMPILE_CASE, folder, cache.cores())


def measure(side, options):
    """Of the side's quickest recipe. Importing a peer and tuning it are not counted."""
    with tempfile.TemporaryDirectory() as scratch:
        runs = {
            name: functools.partial(recipe, pathlib.Path(scratch) / "module.so")
            for name, recipe in recipes_of(side, options).items()
        }
        first = {name: child.run(run, **cache.RECIPE_LIMITS) for name, run in runs.items()}
        working = [name for name in first if not first[name].error]
        if not working:
            return None
        quickest = min(working, key=lambda name: first[name].seconds)
        outcomes = [child.run(runs[quickest]) for _ in range(REPEATS)]
    return {
        "recipe": quickest,
        "seconds": statistics.median(outcome.seconds for outcome in outcomes),
        "megabytes": max(outcome.megabytes for outcome in outcomes),
    }
