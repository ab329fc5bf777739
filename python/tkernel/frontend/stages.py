"""Tensors of the front end: those that the caller gives, and those that stages compute."""

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from .expressions import Axis, Binary, Constant, Expr, Symbol, Value
from .origins import here, mistake, quoted
from .promotion import expression
from .scalars import BOOL, INDEX, is_float, scalar_type, spelling

if TYPE_CHECKING:
    from .writer import Block

Extent = int | Expr
Shape = Sequence[Extent | str] | Extent | str

_LONGEST_FORMULA = 1000


def size(name: str) -> Symbol:
    """An extent that each call fixes. Sizes of one name are one size; in a shape, "n" will do."""
    return Symbol(name, INDEX)


def scalar(name: str, dtype: object = "f32") -> Symbol:
    """A number that the caller gives."""
    return Symbol(name, scalar_type(dtype))


def formula(extent: Extent) -> str:
    """An extent as tk.shape writes it."""
    words: list[str] = []
    pending: list[Extent | str] = [extent]
    while pending:
        match part := pending.pop():
            case int() | str():
                words.append(str(part))
            case Constant(value=value):
                words.append(str(value) if value >= 0 else f"(0 - {-value})")
            case Symbol(name=name) if part.dtype == INDEX:
                words.append(name)
            case Binary(sign="+" | "-" | "*" | "//" | "%") if (
                len(words) + len(pending) < 2 * _LONGEST_FORMULA
            ):
                left, right = ([")", x, "("] if x.operands else [x] for x in part.sides)
                pending += [*right, f" {part.sign.replace('//', '/')} ", *left]
            case _:
                raise part.origin.error(
                    "an extent of a parameter is made of sizes, numbers, +, -, *, // and %, "
                    f"and of at most {_LONGEST_FORMULA} of those"
                )
    return "".join(words)


def _index(value: object, role: str) -> Expr:
    made = value if isinstance(value, Expr) else expression(value)
    if is_float(made.dtype) or made.dtype == BOOL:
        raise mistake(f"{role} must be an integer, but got {made.dtype}")
    return expression(value, INDEX)


def _extent(value: object) -> Extent:
    made = size(value) if isinstance(value, str) else _index(value, "an extent")
    if made.varies:
        raise mistake(
            "this extent cannot depend on an index or an element; that of a reduce_axis can"
        )
    if not isinstance(made, Constant):
        return made
    if made.value < 0:
        raise mistake(f"an extent cannot be negative, but got {made.value}")
    return int(made.value)


def extents_of(shape: Shape) -> tuple[Extent, ...]:
    return tuple(map(_extent, shape if isinstance(shape, list | tuple) else [shape]))


def reduce_axis(
    name: str, extent: Extent | str, *, start: Extent = 0, within: Extent | str | None = None
) -> Axis:
    """An index for a reduction to run over, from `start` below the extent.

    Both may depend on the stage's indices and on elements. The axis then stays at 0 or more and
    below `within`. Give that if neither its extent nor a tensor that it indexes shows a bound.
    """
    varies = isinstance(extent, Expr) and extent.varies
    axis = Axis(name, _index(extent, "an extent") if varies else _extent(extent), reduces=True)
    if isinstance(start, Expr) or start != 0:
        axis.start = _index(start, "a start")
    axis.within = None if within is None else _extent(within)
    return axis


class Buffer:
    """A tensor with a name, which expressions index."""

    def __init__(self, name: str, shape: Shape, dtype: str, strided: bool = False) -> None:
        quoted(name)
        self.name, self.shape, self.dtype = name, extents_of(shape), dtype
        self.strided, self.origin = strided, here()
        self.storage = self  # the tensor whose memory it is, which differs for an update

    def type(self) -> str:
        extents = "".join(f"{n}x" if isinstance(n, int) else "?x" for n in self.shape)
        strides = f", strided<[{', '.join('?' * len(self.shape))}], offset: ?>"
        return f"memref<{extents}{spelling(self.dtype)}{strides if self.strided else ''}>"

    def __getitem__(self, key: "Value | tuple[Value, ...]") -> Expr:
        indices = key if isinstance(key, tuple) else (key,)
        if len(indices) != len(self.shape):
            raise mistake(
                f"{self.name} has rank {len(self.shape)}, but is indexed with {len(indices)}"
            )
        return Load(self, *(_index(index, "an index") for index in indices))

    def __iter__(self) -> NoReturn:
        raise mistake(f"{self.name} has no elements until the kernel runs; use a reduction")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Expr) or hasattr(other, "__float__"):
            expression(self)  # which refuses, where Python would say False
        return self is other

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<{self.name}: {self.dtype}, of rank {len(self.shape)}>"


class Load(Expr):
    def __init__(self, buffer: Buffer, *indices: Expr) -> None:
        super().__init__(buffer.dtype, *indices)
        self.buffer, self.varies, self.may_fail = buffer, True, True


class Definition(abc.ABC):
    """One op that writes tensors: a tk.compute, or another kind of stage."""

    def __init__(self, name: str, loop_count: int) -> None:
        self.name, self.loop_count, self.origin = name, loop_count, here()
        self.outputs: list[Stage] = []  # each Stage adds itself

    @abc.abstractmethod
    def expressions(self) -> Sequence[Expr]:
        """All that it evaluates, the outputs' values first. What they load is written before."""

    @abc.abstractmethod
    def write(self, block: "Block", unchecked: bool) -> None:
        """Adds its lines to the function's block, where its outputs exist by now."""


class Stage(Buffer):
    """A tensor that a definition writes. With `old`, it is the next value of that tensor."""

    def __init__(
        self, name: str, shape: Shape, dtype: str, definition: Definition, old: Buffer | None = None
    ) -> None:
        super().__init__(name, shape, dtype, old.strided if old else False)
        self.definition, self.old = definition, old
        self.storage = old.storage if old else self
        definition.outputs.append(self)

    @property
    def value(self) -> Expr:
        """What the definition's body gives for it."""
        return self.definition.expressions()[self.definition.outputs.index(self)]


def placeholder(name: str, shape: Shape, dtype: object = "f32", *, strided: bool = False) -> Buffer:
    """A tensor that the caller gives: row-major, or with `strided` any view."""
    return Buffer(name, shape, scalar_type(dtype), strided)
