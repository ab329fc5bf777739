"""Stages that say what each element is: of new tensors, or of tensors that they update."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, overload

from .combiners import Combiner, several
from .expressions import Axis, Expr, Reduction, Value, is_weak
from .origins import mistake, quoted
from .promotion import expression
from .ranges import condition_of, is_ragged
from .reductions import Combined, Formula
from .scalars import BOOL, is_float, spelling
from .stages import Buffer, Definition, Shape, Stage, extents_of
from .writer import Block, Line

Names = str | Sequence[str]


class Compute(Definition):
    """A tk.compute. It yields `values`, which a reduction then combines."""

    def __init__(
        self, name: str, axes: list[Axis], body: list[Expr] | Combined, onto: bool, unchecked: bool
    ) -> None:
        self.values = body.values if isinstance(body, Combined) else body
        self.axes, self.onto, self.unchecked = axes, onto, unchecked
        self.combined = body if isinstance(body, Combined) else None
        self.dtypes = body.dtypes if isinstance(body, Combined) else [v.dtype for v in body]
        self.reduce_axes = body.axes if isinstance(body, Combined) else []
        self.conditions = [condition_of(axis) for axis in self.reduce_axes if is_ragged(axis)]
        how = body.how if isinstance(body, Combined) else None
        self.combiner = how if isinstance(how, Combiner) else None
        super().__init__(name, len(self.axes) + len(self.reduce_axes))

    def expressions(self) -> Sequence[Expr]:
        return self.values + self.conditions + (self.combiner.results if self.combiner else [])

    def _manner(self, combined: Combined, block: Block, inner: Block) -> str:
        """What follows the outputs, such as ` reduce add(%k in %n)`."""
        bounds = map(block.extent, combined.bounds)
        ranges = list(map(" in ".join, zip(map(inner.value, combined.axes), bounds, strict=True)))
        ranges += [] if combined.along is None else [inner.value(combined.along)]
        initial = ", ".join([block.value(each) for each in combined.initial])
        kind = "" if self.combiner else f" {combined.how}"
        text = f" {combined.word}{kind}({', '.join(ranges)}){combined.flags}"
        return text + f" init({initial})" * bool(initial) + " onto" * self.onto

    def write(self, block: Block, unchecked: bool) -> None:
        inner = Block(block, self.unchecked or unchecked)
        for axis in (*self.axes, *self.reduce_axes):
            inner.known[id(axis)] = inner.new_name(axis.name)
        indices = ", ".join(map(inner.value, self.axes))
        outputs = (f"{block.buffer(each, self.origin)}[{indices}]" for each in self.outputs)
        head = f"tk.compute {quoted(self.name)} {', '.join(outputs)}"
        head += "" if self.combined is None else self._manner(self.combined, block, inner)
        for condition in self.conditions:
            name = inner.value(condition)
            inner.lines.append(Line(f"tk.where {name}", condition.origin))
        region = inner.yielding(*self.values)
        if self.combined is not None and self.combiner:
            word = "step" if self.combined.word == "fold" else "combine"
            region += [Line(f"}} {word} {{"), *self.combiner.region(block)]
        types = ", ".join(each.type() for each in self.outputs)
        block.lines += [Line(f"{head} : {types} {{"), *region, Line("}", self.origin)]


def axes_of(body: Callable[..., object], name: str, shape: Shape) -> list[Axis]:
    """An index for each dimension, named as the body's parameters are."""
    extents = extents_of(shape)
    try:
        bound = inspect.signature(body).bind(*range(len(extents)))
    except TypeError:
        indices = "1 index" if len(extents) == 1 else f"{len(extents)} indices"
        raise mistake(f"the body of {name} must be a function of {indices}") from None
    names = {n: given for given, n in bound.arguments.items() if isinstance(n, int)}
    return [Axis(names.get(d, f"i{d}"), n, reduces=False) for d, n in enumerate(extents)]


def output_names(name: Names, count: int) -> list[str]:
    """One name serves several outputs as name_0, name_1 and so on."""
    if isinstance(name, str):
        return [name] if count == 1 else [f"{name}_{n}" for n in range(count)]
    if len(name) != count:
        raise mistake(f"the body of {name[0]} gives {count} values, but has {len(name)} names")
    return list(name)


def first_name(name: Names) -> str:
    """The name by which a schedule knows the stage."""
    first = name[0] if isinstance(name, tuple | list) and name else name
    quoted(first)  # type: ignore[arg-type]
    return str(first)


def stored_as(value: object, tensor: Buffer) -> Expr:
    """Converts as NumPy's `out=` does: within a kind, or to a higher one."""
    made = expression(value, tensor.dtype if is_weak(value) and is_float(tensor.dtype) else None)
    have, want = ((t != BOOL) + is_float(t) for t in (made.dtype, tensor.dtype))
    if have > want:
        raise mistake(
            f"{tensor.name} holds {tensor.dtype}, but is updated with {made.dtype}; "
            "convert it with astype"
        )
    return made.astype(tensor.dtype) if isinstance(value, Expr) else expression(value, tensor.dtype)


class _Definer:
    """Makes the stages of one body, all over the same indices."""

    def __init__(self, axes: list[Axis], unchecked: bool, onto: bool = False) -> None:
        self.axes, self.unchecked, self.onto = axes, unchecked, onto

    def _stages(
        self, definition: Compute, names: Sequence[str], olds: Sequence[Buffer | None]
    ) -> list[Stage]:
        shape, stages = [axis.extent for axis in self.axes], []
        for name, dtype, old in zip(names, definition.dtypes, olds, strict=True):
            if old and spelling(old.dtype) != spelling(dtype):
                raise mistake(
                    f"{old.name} holds {old.dtype}, but is updated with a reduction of "
                    f"{dtype}; choose its type with astype or dtype"
                )
            stages.append(
                Stage(
                    name, old.shape if old else shape, old.dtype if old else dtype, definition, old
                )
            )
        return stages

    def _reduced(
        self, name: str, names: list[str], olds: list[Buffer | None], body: Combined, onto: bool
    ) -> list[Stage]:
        definition = Compute(name, self.axes, body, onto, self.unchecked)
        if body.kept is None:
            return self._stages(definition, names, olds)
        places = range(len(body.values))
        names = [names[0] if n == body.kept else f"{name}.{n}" for n in places]
        olds = [olds[0] if n == body.kept else None for n in places]
        return [self._stages(definition, names, olds)[body.kept]]

    def _value(self, name: str, part: object, old: Buffer | None) -> Expr:
        def staged(suffix: str, body: Combined) -> Expr:
            own = f"{name}.{suffix}"
            return self._reduced(own, [own], [None], body, onto=False)[0][tuple(self.axes)]

        value = part.write(staged) if isinstance(part, Formula) else part
        return stored_as(value, old) if old else expression(value)

    def define(self, name: Names, result: object, tensors: Sequence[Buffer] = ()) -> Any:
        """The stage, or a tuple of them if the body gave a tuple."""
        parts = several(result)
        counts = [len(p.dtypes) if isinstance(p, Combined) and p.in_tuple else 1 for p in parts]
        first, total = first_name(name), sum(counts)
        if total != (len(tensors) or max(total, 1)):
            wanted = f"one for each of its {len(tensors)} tensors" if tensors else "at least one"
            raise mistake(f"the body of {first} gives {total} values, but must give {wanted}")
        if self.onto and not all(isinstance(p, Combined) and p.kept is None for p in parts):
            raise mistake("onto needs a body that is a sum, prod, max, min, all, any or reduce")
        names = output_names(name, total)
        olds: list[Buffer | None] = list(tensors) or [None] * total
        stages: dict[int, Stage] = {}
        values: dict[int, Expr] = {}  # which share one tk.compute; each reduction has its own
        for n, part in enumerate(parts):
            start, end = sum(counts[:n]), sum(counts[: n + 1])
            if isinstance(part, Combined):
                own = first if len(parts) == 1 else names[start]
                made = self._reduced(own, names[start:end], olds[start:end], part, self.onto)
                stages.update(enumerate(made, start))
            else:
                values[start] = self._value(names[start], part, olds[start])
        if values:
            own = first if len(values) == total else names[min(values)]
            definition = Compute(own, self.axes, list(values.values()), False, self.unchecked)
            made = self._stages(definition, [names[n] for n in values], [olds[n] for n in values])
            stages.update(zip(values, made, strict=True))
        is_tuple = isinstance(result, tuple | list) or getattr(result, "in_tuple", False)
        return tuple(stages[n] for n in range(total)) if is_tuple else stages[0]


@overload
def compute(
    name: str, shape: Shape, body: "Callable[..., Value | Reduction]", *, unchecked: bool = False
) -> Stage: ...
@overload
def compute(
    name: Names, shape: Shape, body: Callable[..., object], *, unchecked: bool = False
) -> Any: ...
def compute(
    name: Names, shape: Shape, body: Callable[..., object], *, unchecked: bool = False
) -> Any:
    """A stage. `body` takes an index for each dimension, and gives an expression or a reduction.

    If it gives a tuple, the result is a tuple of stages, and `name` may be a tuple too. If the
    kernel's parameters do not list a stage, it is a temporary. With `unchecked`, you vouch that
    the indices which it takes from data are within bounds.
    """
    axes = axes_of(body, first_name(name), shape)
    return _Definer(axes, unchecked).define(name, body(*axes))


def update(
    name: Names,
    tensor: Buffer | Sequence[Buffer],
    body: Callable[..., object],
    *,
    onto: bool = False,
    unchecked: bool = False,
) -> Any:
    """The next value of a tensor, or of a tuple of them, written in place.

    Of those tensors, `body` may read only the elements that it defines. With `onto`, its
    reduction starts from those. The kernel's parameters list the result in the tensor's place.
    """
    tensors = [each for each in several(tensor) if isinstance(each, Buffer)]
    if not tensors or len(tensors) < len(several(tensor)):
        raise mistake(f"an update takes a tensor or a tuple of them, but got {tensor!r}")
    if any(len(each.shape) != len(tensors[0].shape) for each in tensors):
        raise mistake("the tensors of one update must have one shape")
    axes = axes_of(body, first_name(name), tensors[0].shape)
    return _Definer(axes, unchecked, onto).define(name, body(*axes), tensors)
