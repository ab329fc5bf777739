"""Has compilers take turns at each case, in running processes."""

import collections
import contextlib
import sys

from . import clock, report
from .worker import Worker


def names_here(recipes, side, case):
    return list(recipes(side, case))


def sample_here(recipes, side, case, name):
    work, check = recipes(side, case)[name]
    with clock.empty_caches():
        result, sample = clock.of_function(work)
        check(result)
    return sample


def run(recipes, sides, cases, warm_ups, options):
    """The samples, by the case's name, the side and the recipe.

    `recipes(side, case)` maps each name to a function that is timed and one that checks its result.
    Each round starts with another side, and has new processes, so that none meets a case twice.
    """
    samples = {case.name: {side: collections.defaultdict(list) for side in sides} for case in cases}
    for number in range(options.rounds):
        print(f"bench: round {number + 1} of {options.rounds}", file=sys.stderr)
        first = number % len(sides)
        with contextlib.ExitStack() as stack:
            workers = {
                side: stack.enter_context(Worker()) for side in sides[first:] + sides[:first]
            }
            for case in [*warm_ups, *cases]:
                for side, worker in workers.items():
                    for name in worker.ask(names_here, recipes, side, case):
                        try:
                            sample = worker.ask(sample_here, recipes, side, case, name)
                        except clock.Failed as error:
                            what = f"{case.name}: {report.TITLES[side]} ({name}) fails: {error}"
                            if side == "tk":
                                raise clock.Failed(what) from None
                            options.notes.append(what)
                            continue
                        if case not in warm_ups:
                            samples[case.name][side][name].append(sample)
    return samples
