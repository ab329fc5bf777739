"""Writes a schedule. Each method is one directive, and the compiler judges whether it fits."""

import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from .expressions import Symbol
from .origins import here, mistake, quoted
from .stages import Buffer, Stage
from .writer import Block, Line

Named = Stage | str  # a cache, like any stage that a directive makes, has only a name


class Loop(NamedTuple):
    """A loop of a stage, as a schedule knows it."""

    schedule: "Schedule"
    stage: str
    handle: str


def _name(stage: Named) -> str:
    if not isinstance(stage, Stage | str):
        raise mistake(f"expected a stage or its name, but got {stage!r}")
    return stage if isinstance(stage, str) else stage.definition.name


def _integer(value: Any) -> str:
    if not hasattr(value, "__index__") or abs(operator.index(value)) >= 1 << 63:
        raise mistake(f"expected an integer, but got {value!r}")
    return str(operator.index(value))


def _integers(values: Sequence[int]) -> str:
    return f"[{', '.join(map(_integer, values))}]"


def _word(word: str) -> str:
    if not isinstance(word, str) or not re.fullmatch(r"[A-Za-z_][\w.]*", word, re.ASCII):
        raise mistake(f"expected a word such as 'threadIdx.x' or 'shared', but got {word!r}")
    return word


class Schedule:
    """How a kernel's stages run. `Kernel.schedule` makes one; it can head a `with`."""

    def __init__(self, symbol: str, parameters: list[Buffer | Symbol], target: str | None) -> None:
        self._head = f"tk.schedule {symbol}" + (f" for {quoted(target)}" if target else "")
        self._parameters, self._origin, self._block = parameters, here(), Block()
        self._added_loops: dict[str, int] = {}  # by splitting and fusing, for each stage

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def lines(self) -> list[Line]:
        inner = (line.indented() for line in self._block.lines)
        return [Line(f"{self._head} {{"), *inner, Line("}", self._origin)]

    def _handles(self, *loops: Loop, least: int = 1) -> str:
        if len(loops) < least:
            raise mistake(f"expected at least {least} of a stage's loops, but got {len(loops)}")
        for loop in loops:
            if not isinstance(loop, Loop) or loop.schedule is not self:
                raise mistake("expected one loop, from this schedule's loops, split or fuse")
        return ", ".join(loop.handle for loop in loops)

    def _at(self, loop: Loop | None) -> str:
        return "" if loop is None else f" at {self._handles(loop)}"

    def _add(self, text: str, stage: str = "", results: int = 0) -> tuple[Loop, ...]:
        loops = tuple(Loop(self, stage, self._block.new_name()) for _ in range(results))
        start = f"{self._handles(*loops)} = " if loops else ""
        self._block.lines.append(Line(f"{start}tk.{text}", here()))
        return loops

    def _grow(self, stage: str, count: int) -> None:
        self._added_loops[stage] = self._added_loops.get(stage, 0) + count

    def loops(self, stage: Named, count: int | None = None) -> tuple[Loop, ...]:
        """The stage's loops as they now stand, outermost first: spatial ones, then reducing ones.

        Give their `count` for a stage that you know only by name, and after `rfactor`.
        """
        name = _name(stage)
        if count is None:
            if not isinstance(stage, Stage):
                raise mistake(f"say how many loops {name} has, as in loops({name!r}, 2)")
            count = stage.definition.loop_count + self._added_loops.get(name, 0)
        return self._add(f"loops {quoted(name)}", name, int(_integer(count)))

    def split(
        self,
        loop: Loop,
        by: int | None = None,
        *,
        into: int | None = None,
        balanced: bool = False,
        spread: bool = False,
    ) -> tuple[Loop, Loop]:
        """Gives an outer and an inner loop: `by` is the inner one's extent, `into` the outer's."""
        words = ["split", self._handles(loop)]
        words += [f"{w} {_integer(n)}" for w, n in (("by", by), ("into", into)) if n is not None]
        words += ["balanced"] * balanced + ["spread"] * spread
        outer, inner = self._add(" ".join(words), loop.stage, 2)
        self._grow(loop.stage, 1)
        return outer, inner

    def fuse(self, *loops: Loop) -> Loop:
        (fused,) = self._add(f"fuse {self._handles(*loops, least=2)}", loops[0].stage, 1)
        self._grow(fused.stage, 1 - len(loops))
        return fused

    def reorder(self, *loops: Loop) -> None:
        self._add(f"reorder {self._handles(*loops)}")

    def bind(self, loop: Loop, to: str) -> None:
        """`to` is "blockIdx.x", "threadIdx.y" and so on, or "warp"."""
        self._add(f"bind {self._handles(loop)} to {_word(to)}")

    def parallel(self, loop: Loop) -> None:
        self._add(f"parallel {self._handles(loop)}")

    def vectorize(self, loop: Loop) -> None:
        self._add(f"vectorize {self._handles(loop)}")

    def unroll(self, loop: Loop) -> None:
        self._add(f"unroll {self._handles(loop)}")

    def inline(self, stage: Named) -> None:
        self._add(f"inline {quoted(_name(stage))}")

    def compute_at(self, stage: Named, at: Loop) -> None:
        self._add(f"compute_at {quoted(_name(stage))} at {self._handles(at)}")

    def cache_read(
        self, stage: Named, source: Buffer | str, space: str, at: Loop | None = None, *, name: str
    ) -> str:
        """`space` is "shared", "local" or "global". Like the next three, it gives the name."""
        storage = source.storage if isinstance(source, Buffer) else source
        stored = (each.storage if isinstance(each, Buffer) else each for each in self._parameters)
        places = [n for n, parameter in enumerate(stored) if parameter is storage]
        is_sole = isinstance(source, Stage) and len(source.definition.outputs) == 1
        if isinstance(source, Stage | str) and (is_sole or not places):
            read = quoted(_name(source))
        elif places:
            read = f"arg {places[0]}"
        else:
            raise mistake(f"{source!r} is not among the kernel's parameters")
        rest = f"in {_word(space)}{self._at(at)} as {quoted(name)}"
        self._add(f"cache_read {quoted(_name(stage))} {read} {rest}")
        return name

    def cache_write(self, stage: Named, space: str, at: Loop | None = None, *, name: str) -> str:
        rest = f"in {_word(space)}{self._at(at)} as {quoted(name)}"
        self._add(f"cache_write {quoted(_name(stage))} {rest}")
        return name

    def hoist(self, loop: Loop, space: str, at: Loop | None = None, *, name: str) -> str:
        self._add(f"hoist {self._handles(loop)} in {_word(space)}{self._at(at)} as {quoted(name)}")
        return name

    def rfactor(self, loop: Loop, *, name: str) -> str:
        self._add(f"rfactor {self._handles(loop)} as {quoted(name)}")
        return name

    def online(self, loop: Loop, *, by: int, parts: int = 1, rounded: bool = False) -> None:
        """Takes a reduction's keys in blocks, with a running maximum and sum."""
        rest = f" parts {int(parts)}" * (parts != 1) + " rounded" * rounded
        self._add(f"online {self._handles(loop)} by {int(by)}{rest}")

    def layout(
        self,
        stage: Named,
        *,
        tile: Sequence[int] = (),
        order: Sequence[int] = (),
        pad: int = 0,
        swizzle: bool = False,
    ) -> None:
        words = ["layout", quoted(_name(stage))]
        words += [f"{w} {_integers(ns)}" for w, ns in (("tile", tile), ("order", order)) if ns]
        words += [f"pad {_integer(pad)}"] * bool(pad) + ["swizzle"] * swizzle
        self._add(" ".join(words))

    def tensorize(self, i: Loop, j: Loop, k: Loop) -> None:
        self._add(f"tensorize {self._handles(i, j, k)}")

    def warpgroups(
        self,
        i: Loop,
        j: Loop,
        k: Loop,
        *,
        tile: Sequence[int],
        by: int,
        depth: int,
        first: Named | None = None,
        through: Named | None = None,
        rounded: bool = False,
        copied: bool = False,
        by_warps: bool = False,
        least: int | None = None,
        shallow: int | None = None,
    ) -> None:
        """Gives a product, or the attention that starts at `first`, a kernel of warpgroups."""
        words = ["warpgroups", self._handles(i, j, k), f"tile {_integers(tile)}"]
        words += [f"by {_integer(by)} depth {_integer(depth)}"]
        ends = ("from", first), ("through", through)
        words += [f"{w} {quoted(_name(stage))}" for w, stage in ends if stage is not None]
        words += ["rounded"] * rounded + ["copied"] * copied + ["by_warps"] * by_warps
        limits = ("least", least), ("shallow", shallow)
        words += [f"{w} {_integer(n)}" for w, n in limits if n is not None]
        self._add(" ".join(words))

    def pipeline(self, loop: Loop, depth: int) -> None:
        self._add(f"pipeline {self._handles(loop)} depth {_integer(depth)}")

    def prefetch(self, stage: Named, at: Loop) -> None:
        self._add(f"prefetch {quoted(_name(stage))} at {self._handles(at)}")
