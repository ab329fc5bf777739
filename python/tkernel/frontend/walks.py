"""Walks a graph without recursion, because a Python loop can chain thousands of expressions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def post_order(roots: Iterable[Node], inputs: Callable[[Node], Sequence[Node]]) -> Iterator[Node]:
    """Each node once, after its inputs."""
    seen: set[int] = set()
    pending = [(root, False) for root in roots][::-1]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            pending += [(node, True), *((each, False) for each in reversed(inputs(node)))]
