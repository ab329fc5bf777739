"""Writes a function: its parameters, the stages that they depend on, and its schedules."""

from collections.abc import Iterable

from .expressions import Expr, Symbol
from .ordering import in_order
from .origins import here, mistake, quoted
from .scalars import spelling
from .schedules import Schedule
from .stages import Buffer, Definition, Stage, formula
from .writer import Block, Line


def _stored(parameter: Buffer | Symbol) -> Buffer | Symbol:
    return parameter.storage if isinstance(parameter, Buffer) else parameter


def _refuse_repeats(things: Iterable[Buffer | Symbol | Definition]) -> None:
    names = set()
    for thing in things:
        if thing.name in names:
            raise thing.origin.error(f"the kernel has {thing.name} twice")
        names.add(thing.name)


def _check_names(parameters: list[Buffer | Symbol], definitions: list[Definition]) -> None:
    listed: dict[int, Buffer | Symbol] = {}
    for each in parameters:
        if (first := listed.setdefault(id(_stored(each)), each)) is not each:
            raise mistake(
                f"{first.name} and {each.name} are one tensor; list only its last update, "
                "in its place"
            )
    outputs = [stage for definition in definitions for stage in definition.outputs]
    for stage in outputs:
        if stage.old and listed.get(id(stage.storage)) is stage.old:
            raise mistake(
                f"{stage.name} overwrites {stage.old.name}, which the kernel lists; "
                f"list {stage.name} in its place"
            )
    temporaries = [stage for stage in outputs if not stage.old and id(stage) not in listed]
    _refuse_repeats([*map(_stored, parameters), *temporaries])
    _refuse_repeats(definitions)


class Kernel:
    """A function, for `tkernel.compile`. Printing it gives its tk text."""

    def __init__(
        self, name: str, parameters: Iterable[Buffer | Symbol], *, unchecked: bool = False
    ) -> None:
        self.name, self.parameters, self.origin = name, list(parameters), here()
        self._symbol = f"@{quoted(name)}"
        if name.isascii() and name.isidentifier():
            self._symbol = f"@{name}"
        for each in self.parameters:
            if not isinstance(each, Buffer | Symbol):
                raise mistake(
                    "a parameter comes from placeholder, compute, scalar or size, "
                    f"but got {type(each).__name__}"
                )
        definitions = in_order(each for each in self.parameters if isinstance(each, Stage))
        if not definitions:
            raise mistake(f"{name} computes nothing; list its results among its parameters")
        self.stages = [definition.outputs[0] for definition in definitions]
        _check_names(self.parameters, definitions)
        self._schedules: list[Schedule] = []
        self._body = Block()
        stored = list(map(_stored, self.parameters))
        self._names = list(map(self._name_parameter, stored))
        self._declarations = list(map(self._declare, stored, self._names))
        for definition in definitions:
            for stage in definition.outputs:
                self._allocate(stage)
            definition.write(self._body, unchecked)

    def schedule(self, target: str | None = None) -> Schedule:
        """Adds a schedule, for "cpu", "gpu", "cuda:sm_90" and the like, or for every target."""
        self._schedules.append(Schedule(self._symbol, self.parameters, target))
        return self._schedules[-1]

    def _name_parameter(self, parameter: Buffer | Symbol) -> str:
        name = self._body.new_name(parameter.name)
        self._body.known[parameter.key if isinstance(parameter, Symbol) else id(parameter)] = name
        return name

    def _declare(self, parameter: Buffer | Symbol, name: str) -> Line:
        """Also reads the sizes that the parameter is the first to give."""
        body, attributes = self._body, f"tk.name = {quoted(parameter.name)}"
        if isinstance(parameter, Symbol):
            return Line(f"{name}: {spelling(parameter.dtype)} {{{attributes}}}", parameter.origin)
        for d, extent in enumerate(parameter.shape):
            if isinstance(extent, Symbol) and extent.key not in body.known:
                text = f"tk.dim {name}[{d}] : {parameter.type()}"
                body.known[extent.key] = body.op(text, extent.origin, extent.name)
        if any(isinstance(extent, Expr) for extent in parameter.shape):
            attributes += f', tk.shape = "{", ".join(map(formula, parameter.shape))}"'
        return Line(f"{name}: {parameter.type()} {{{attributes}}}", parameter.origin)

    def _allocate(self, stage: Stage) -> None:
        body = self._body
        extents = [body.value(n) for n in stage.shape if isinstance(n, Expr)]
        if not stage.old and id(stage) not in body.known:
            name = body.known[id(stage)] = body.new_name(stage.name)
            sizes = f"({', '.join(extents)})" if extents else ""
            body.lines.append(Line(f"{name} = tk.alloc{sizes} : {stage.type()}", stage.origin))

    def text(self, locations: bool = False) -> str:
        """The function and its schedules. With `locations`, each op names its line of Python."""
        start = f"func.func {self._symbol}("
        declarations = [line.written(locations) for line in self._declarations]
        lines = [
            Line(start + f",\n{' ' * len(start)}".join(declarations) + ") {"),
            *(line.indented() for line in (*self._body.lines, Line("return", self.origin))),
            Line("}", self.origin),
            *(line for schedule in self._schedules for line in schedule.lines()),
        ]
        return "".join(f"{line.written(locations)}\n" for line in lines)

    def __str__(self) -> str:
        return self.text()


def kernel(name: str, parameters: Iterable[Buffer | Symbol], *, unchecked: bool = False) -> Kernel:
    """A function with these parameters. It writes those of them that are stages.

    `unchecked` is as for `compute`, for all of its stages.
    """
    return Kernel(name, parameters, unchecked=unchecked)
