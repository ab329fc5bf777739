"""Writes a function: its parameters, the stages that they depend on, and its schedules."""

from collections.abc import Iterable

from .expressions import Expr, Symbol, operands_first
from .origins import here, mistake, quoted
from .scalars import spelling
from .schedules import Schedule
from .stages import Buffer, Extent, Load, Stage, formula
from .walks import post_order
from .writer import Block, Line


def _stages_read_by(stage: Stage) -> list[Stage]:
    loads = (value for value in operands_first([stage.value]) if isinstance(value, Load))
    return [load.buffer for load in loads if isinstance(load.buffer, Stage)]


def _check_names(things: Iterable[Buffer | Symbol]) -> None:
    names = set()
    for thing in things:
        if thing.name in names:
            raise thing.origin.error(f"the kernel has {thing.name} twice")
        names.add(thing.name)


class Kernel:
    """A function, for `tkernel.compile`. Printing it gives its tk text."""

    def __init__(
        self, name: str, parameters: Iterable[Buffer | Symbol], *, unchecked: bool = False
    ) -> None:
        self.name, self.parameters, self.origin = name, list(parameters), here()
        self._unchecked = unchecked
        self._symbol = f"@{quoted(name)}"
        if name.isascii() and name.isidentifier():
            self._symbol = f"@{name}"
        for each in self.parameters:
            if not isinstance(each, Buffer | Symbol):
                raise mistake(
                    "a parameter comes from placeholder, compute, scalar or size, "
                    f"but got {type(each).__name__}"
                )
        outputs = [each for each in self.parameters if isinstance(each, Stage)]
        self.stages = list(post_order(outputs, _stages_read_by))
        if not self.stages:
            raise mistake(f"{name} computes nothing; list its results among its parameters")
        listed = set(map(id, self.parameters))
        _check_names([*self.parameters, *(s for s in self.stages if id(s) not in listed)])
        self._schedules: list[Schedule] = []
        self._body = Block()
        self._names = [self._name_parameter(each) for each in self.parameters]
        self._declarations = list(map(self._declare, self.parameters, self._names))
        for stage in self.stages:
            self._write_stage(stage)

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

    def _extent(self, extent: Extent) -> str:
        return str(extent) if isinstance(extent, int) else self._body.value(extent)

    def _write_stage(self, stage: Stage) -> None:
        body = self._body
        extents = [body.value(n) for n in stage.shape if isinstance(n, Expr)]
        if id(stage) not in body.known:
            name = body.known[id(stage)] = body.new_name(stage.name)
            sizes = f"({', '.join(extents)})" if extents else ""
            body.lines.append(Line(f"{name} = tk.alloc{sizes} : {stage.type()}", stage.origin))
        bounds = [self._extent(axis.extent) for axis in stage.reduce_axes]
        inner = Block(body, stage.unchecked or self._unchecked)
        for axis in (*stage.axes, *stage.reduce_axes):
            inner.known[id(axis)] = inner.new_name(axis.name)
        head = f"tk.compute {quoted(stage.name)} {body.known[id(stage)]}"
        head += f"[{', '.join(map(inner.value, stage.axes))}]"
        if stage.combiner:
            ranges = zip(map(inner.value, stage.reduce_axes), bounds, strict=True)
            head += f" reduce {stage.combiner}({', '.join(map(' in '.join, ranges))})"
        region = inner.yielding(stage.value)
        body.lines += [Line(f"{head} : {stage.type()} {{"), *region, Line("}", stage.origin)]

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
