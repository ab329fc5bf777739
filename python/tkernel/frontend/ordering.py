"""Puts a kernel's definitions in an order in which each finds the values that it reads.

An update overwrites its tensor, so whatever reads the old value runs before it:

    Y = update("Y", X, lambda i: X[i] + 1)
    S = compute("S", (), lambda: sum(X[k], axis=k))    # S, then Y
"""

from collections import defaultdict
from collections.abc import Iterable

from .expressions import operands_first
from .stages import Buffer, Definition, Load, Stage
from .walks import post_order


def _reads(definition: Definition) -> list[Buffer]:
    """What it updates counts as read, since a part of that may stay."""
    loads = (each for each in operands_first(definition.expressions()) if isinstance(each, Load))
    return [load.buffer for load in loads] + [s.old for s in definition.outputs if s.old]


def _check_values(order: list[Definition], reads: dict[Definition, list[Buffer]]) -> None:
    """Where no order serves, some definition runs after an update of what it reads."""
    overwriters: dict[Buffer, Stage] = {}
    for definition in order:
        for buffer in reads[definition]:
            if buffer in overwriters:
                raise definition.origin.error(
                    f"{definition.name} needs {buffer.name} after {overwriters[buffer].name} has "
                    "overwritten it; copy it with a tkernel.compute first"
                )
        overwriters.update((stage.old, stage) for stage in definition.outputs if stage.old)


def in_order(results: Iterable[Stage]) -> list[Definition]:
    reads: dict[Definition, list[Buffer]] = {}

    def producers(definition: Definition) -> list[Definition]:
        if definition not in reads:
            reads[definition] = _reads(definition)
        return [each.definition for each in reads[definition] if isinstance(each, Stage)]

    needed = list(post_order((stage.definition for stage in results), producers))
    readers: defaultdict[Buffer, list[Definition]] = defaultdict(list)
    for definition in needed:
        for buffer in reads[definition]:
            readers[buffer].append(definition)

    def predecessors(definition: Definition) -> list[Definition]:
        olds = (stage.old for stage in definition.outputs if stage.old)
        return producers(definition) + [reader for old in olds for reader in readers[old]]

    order = list(post_order(needed, predecessors))
    # The walk cuts a cycle anywhere. The order of the producers alone then shows the culprit.
    places = {definition: n for n, definition in enumerate(order)}
    is_cyclic = any(places[p] > places[each] for each in order for p in producers(each))
    _check_values(needed if is_cyclic else order, reads)
    return order
