"""Writes expressions as ops."""

import itertools
import re
from collections import ChainMap
from typing import NamedTuple

from .expressions import Alias, Argument, Assertion, Axis, Binary, Choice, Expr, Operation, Symbol
from .guards import Guard, Instance, plan
from .origins import Origin, quoted
from .scalars import literal, spelling
from .stages import Buffer, Extent, Load


class Line(NamedTuple):
    text: str
    origin: Origin | None = None  # on the line that ends an op

    def indented(self) -> "Line":
        return Line(f"  {self.text}", self.origin)

    def written(self, locations: bool) -> str:
        return f"{self.text} {self.origin.location()}" if locations and self.origin else self.text


class Block:
    """The ops of one region. An op that it or an outer region has already is not written again."""

    def __init__(self, outer: "Block | None" = None, unchecked: bool = False) -> None:
        self.lines: list[Line] = []
        self._load_attributes = " {tk.unchecked}" if unchecked else ""
        # Values by an axis's id, a buffer's id, a symbol's key or an op's text.
        self.known: ChainMap[int | str, str] = outer.known.new_child() if outer else ChainMap()
        self._taken: set[str] = outer._taken if outer else set()
        self._numbers: itertools.count[int] = outer._numbers if outer else itertools.count()

    def new_name(self, hint: str | None = None) -> str:
        if hint is None:
            return f"%{next(self._numbers)}"
        word = re.sub(r"^(?=\d|$)|\W", "_", hint, flags=re.ASCII)
        names = itertools.chain([word], (f"{word}_{n}" for n in itertools.count(1)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return f"%{name}"

    def op(self, text: str, origin: Origin, hint: str | None = None) -> str:
        if text not in self.known:
            self.known[text] = self.new_name(hint)
            self.lines.append(Line(f"{self.known[text]} = {text}", origin))
        return self.known[text]

    def yielding(self, *values: Expr) -> list[Line]:
        """The whole region, indented."""
        names = ", ".join([self.value(value) for value in values])
        types = ", ".join(spelling(value.dtype) for value in values)
        last = Line(f"tk.yield {names} : {types}", values[0].origin)
        return [line.indented() for line in (*self.lines, last)]

    def buffer(self, buffer: Buffer, user: Origin) -> str:
        if id(buffer.storage) not in self.known:
            raise user.error(f"{buffer.storage.name} is not among the kernel's parameters")
        return self.known[id(buffer.storage)]

    def extent(self, extent: Extent) -> str:
        return str(extent) if isinstance(extent, int) else self.value(extent)

    def value(self, root: Expr) -> str:
        names: dict[Instance | Guard, str] = {}
        for step in plan(root):
            inputs = [names[each] for each in step.inputs]
            if isinstance(step, Guard):
                names[step] = self._predicate(step, inputs)
            else:
                names[step] = self._write(step, inputs)
        return names[step]

    def _negation(self, condition: str, origin: Origin) -> str:
        true = self.op("arith.constant true", origin)
        return self.op(f"arith.xori {condition}, {true} : i1", origin)

    def _predicate(self, guard: Guard, inputs: list[str]) -> str:
        result, *others = inputs
        if guard.negates:
            result = self._negation(result, guard.origin)
        name = "arith.ori" if guard.parent is None else "arith.andi"
        for other in others:
            result = self.op(f"{name} {other}, {result} : i1", guard.origin)
        return result

    def _write(self, instance: Instance, inputs: list[str]) -> str:
        value = instance.value
        operands, predicates = inputs[: len(value.operands)], inputs[len(value.operands) :]
        match value:
            case Operation():
                return self.op(value.form.format(*operands), value.origin)
            case Load():
                return self._load(value, operands, *predicates)
            case Assertion():
                self._assert(value, operands[1], *predicates)
                return operands[0]
            case Alias() | Binary():
                return operands[0]
            case Choice():
                text = f"arith.select {', '.join(operands)} : {spelling(value.dtype)}"
                return self.op(text, value.origin)
            case Symbol(key=key) if key in self.known:
                return self.known[key]
            case Symbol(name=name):
                raise value.origin.error(
                    f"nothing gives {name} a value; it must be one of the kernel's parameters, "
                    "or a whole extent of one"
                )
            case Axis() | Argument() if id(value) in self.known:
                return self.known[id(value)]
            case Argument():
                raise instance.user.error("an argument of a combiner is used outside the combiner")
            case Axis(name=name, reduces=reduces):
                place = "a reduction over it" if reduces else "the body of its own stage"
                raise instance.user.error(f"the axis {name} is used outside {place}")
        raise AssertionError(type(value))

    def _load(self, load: Load, indices: list[str], predicate: str | None = None) -> str:
        origin, dtype = load.origin, spelling(load.dtype)
        element = f"{self.buffer(load.buffer, origin)}[{', '.join(indices)}]"
        text = f"memref.load {element}{self._load_attributes} : {load.buffer.type()}"
        if predicate is None or text in self.known:
            return self.op(text, origin)
        if (key := f"{text} if {predicate}") not in self.known:
            unused = self.op(f"arith.constant {literal(0, load.dtype)}", origin)
            self.known[key], loaded = self.new_name(), self.new_name()
            self.lines += [
                Line(f"{self.known[key]} = scf.if {predicate} -> ({dtype}) {{"),
                Line(f"  {loaded} = {text}", origin),
                Line(f"  scf.yield {loaded} : {dtype}", origin),
                Line("} else {"),
                Line(f"  scf.yield {unused} : {dtype}", origin),
                Line("}", origin),
            ]
        return self.known[key]

    def _assert(self, assertion: Assertion, holds: str, predicate: str | None = None) -> None:
        origin = assertion.origin
        if predicate:
            holds = self.op(f"arith.ori {self._negation(predicate, origin)}, {holds} : i1", origin)
        self.lines.append(Line(f"cf.assert {holds}, {quoted(assertion.message)}", origin))
