"""Sorts along an axis: whole rows, or the first few of each."""

from collections.abc import Sequence
from typing import Any

from .combiners import Combine, Combiner, several
from .computes import Names, first_name, output_names
from .expressions import Assertion, Axis, Expr
from .origins import mistake
from .scalars import BOOL, bits_of, is_float, is_unsigned, scalar_type
from .stages import Buffer, Definition, Extent, Stage, extents_of
from .writer import Block, Line

Tensors = Buffer | Sequence[Buffer]


def _differ(a: Sequence[Extent], b: Sequence[Extent]) -> bool:
    """Whether that is plain already. The proofs see to the extents that each call fixes."""
    return len(a) != len(b) or any(
        isinstance(m, int) and isinstance(n, int) and m != n for m, n in zip(a, b, strict=True)
    )


class Sort(Definition):
    """A tk.sort of tensors' elements. The outputs take the last of `values`."""

    def __init__(
        self, name: Names, tensors: Tensors, axis: int, descending: bool, before: Combine | None
    ) -> None:
        super().__init__(first_name(name), 0)
        given = [each for each in several(tensors) if isinstance(each, Buffer)]
        if not given or len(given) < len(several(tensors)):
            raise mistake(f"a sort takes a tensor or a tuple of them, but got {tensors!r}")
        self.shape = given[0].shape
        rank = len(self.shape)
        if any(_differ(each.shape, self.shape) for each in given):
            raise mistake("the tensors of one sort must have one shape")
        if not isinstance(axis, int) or not -rank <= axis < rank:
            raise mistake(f"{given[0].name} has rank {rank}, so it has no axis {axis!r}")
        if before and descending:
            raise mistake("a sort takes a direction or a comparator, not both")
        self.axes = [Axis(f"i{d}", n, reduces=False) for d, n in enumerate(self.shape)]
        self.axis = self.axes[axis]
        self.values = [each[tuple(self.axes)] for each in given]
        self.order = "descending" if descending else "ascending"
        self.order += " unsigned" * is_unsigned(given[0].dtype)
        self.comparator = None
        if before:
            dtypes, in_tuples = [each.dtype for each in given], not isinstance(tensors, Buffer)
            self.order, self.comparator = "by", Combiner(before, dtypes, in_tuples, compares=True)

    def add_positions(self, dtype: object) -> None:
        own = scalar_type(dtype)
        if is_float(own) or own == BOOL:
            raise mistake(f"positions are integers, but got {own}")
        position, length = self.axis.astype(own), self.axis.extent
        count = 1 << (bits_of(own) - (not is_unsigned(own)))
        message = f"a row is too long for positions of {own}, which reach {count - 1}"
        if isinstance(length, int):
            if length > count:
                raise mistake(message)
        elif bits_of(own) < 32:  # no row is longer than an i32 can count
            position = Assertion(position, length <= count, message)
        self.values.append(position)
        if self.comparator:
            self.comparator.ignore(own)

    def stages(self, name: Names, count: int, kept: Extent | None = None) -> list[Stage]:
        """The outputs, which take the last `count` values."""
        shape = [kept if a is self.axis and kept is not None else a.extent for a in self.axes]
        pairs = zip(output_names(name, count), self.values[-count:], strict=True)
        return [Stage(own, shape, value.dtype, self) for own, value in pairs]

    def expressions(self) -> Sequence[Expr]:
        return (
            self.values[-len(self.outputs) :]
            + self.values
            + (self.comparator.results if self.comparator else [])
        )

    def write(self, block: Block, unchecked: bool) -> None:
        length, inner = block.extent(self.axis.extent), Block(block, unchecked)
        for axis in self.axes:
            inner.known[id(axis)] = inner.new_name(axis.name)
        indices = ", ".join(map(inner.value, self.axes))
        outputs = (f"{block.buffer(each, self.origin)}[{indices}]" for each in self.outputs)
        head = f"tk.sort {', '.join(outputs)} {self.order}({inner.value(self.axis)} in {length})"
        region = inner.yielding(*self.values)
        if self.comparator:
            region += [Line("} before {"), *self.comparator.region(block)]
        types = ", ".join(each.type() for each in self.outputs)
        block.lines += [Line(f"{head} : {types} {{"), *region, Line("}", self.origin)]


def sort(
    name: Names,
    tensors: Tensors,
    axis: int = -1,
    *,
    descending: bool = False,
    before: Combine | None = None,
) -> Any:
    """A tensor, sorted stably along an axis. NaN is the greatest value.

    Given a tuple, it sorts all by the first, and gives a tuple. `before(a, b)` says instead whether
    one element, or one tuple of elements, comes before another.
    """
    definition = Sort(name, tensors, axis, descending, before)
    stages = definition.stages(name, len(definition.values))
    return stages[0] if isinstance(tensors, Buffer) else tuple(stages)


def argsort(
    name: str,
    tensors: Tensors,
    axis: int = -1,
    *,
    descending: bool = False,
    before: Combine | None = None,
    dtype: object = "i64",
) -> Stage:
    """The positions from which `sort` would take its elements."""
    definition = Sort(name, tensors, axis, descending, before)
    definition.add_positions(dtype)
    return definition.stages(name, 1)[0]


def topk(
    name: Names,
    tensor: Buffer,
    k: Extent | str,
    axis: int = -1,
    *,
    largest: bool = True,
    dtype: object = "i64",
) -> tuple[Stage, Stage]:
    """The k greatest values along an axis, or the k least, in order; and their positions.

    Of equal values, the earlier comes first.
    """
    definition = Sort(name, tensor, axis, largest, None)
    if len(definition.values) > 1:
        raise mistake(f"topk takes one tensor, but got {tensor!r}")
    definition.add_positions(dtype)
    values, positions = definition.stages(name, 2, extents_of([k])[0])
    return values, positions
