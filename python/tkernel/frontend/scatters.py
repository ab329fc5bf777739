"""Updates a tensor in place, at indices that may come from data."""

from collections.abc import Callable, Sequence

from .combiners import Combine, Combiner, several
from .computes import axes_of, first_name, stored_as
from .expressions import Expr
from .origins import mistake
from .promotion import expression
from .scalars import BOOL, is_float, is_unsigned
from .stages import Buffer, Definition, Shape, Stage
from .writer import Block, Line

_KINDS = ("add", "mul", "max", "min", "and", "or")


def _kind(combine: str, dtype: str) -> str:
    """As tk spells it for this type."""
    if combine not in _KINDS:
        raise mistake(f"combine is a function or one of {', '.join(_KINDS)}, but got {combine!r}")
    if combine in ("and", "or") and is_float(dtype):
        raise mistake(f"'{combine}' works on integers, not on {dtype}")
    if dtype == BOOL:
        return "or" if combine in ("add", "max", "or") else "and"
    return f"u{combine}" if combine in ("max", "min") and is_unsigned(dtype) else combine


class Scatter(Definition):
    """A tk.scatter."""

    def __init__(
        self,
        name: str,
        tensor: Buffer,
        shape: Shape,
        body: Callable[..., object],
        combine: str | Combine | None,
        unique: bool,
    ) -> None:
        super().__init__(first_name(name), 0)
        self.axes, self.unique = axes_of(body, name, shape), unique
        if not self.axes:
            raise mistake("the updates of a scatter need at least one dimension")
        given = several(body(*self.axes))
        if len(given) not in (2, 3):
            raise mistake(f"the body of {name} must give an index, a value and perhaps a condition")
        element = tensor[tuple(several(given[0]))]  # type: ignore[arg-type]
        self.values = [stored_as(given[1], tensor), *element.operands]
        self.conditions = [expression(each).astype(BOOL) for each in given[2:]]
        self.kind, self.combiner = "", None
        if isinstance(combine, str):
            self.kind = _kind(combine, tensor.dtype)
        elif combine is not None:
            self.combiner = Combiner(combine, [tensor.dtype], in_tuples=False)

    def expressions(self) -> Sequence[Expr]:
        return self.values + self.conditions + (self.combiner.results if self.combiner else [])

    def write(self, block: Block, unchecked: bool) -> None:
        bounds = [block.extent(axis.extent) for axis in self.axes]
        inner, (output,) = Block(block, unchecked), self.outputs
        for axis in self.axes:
            inner.known[id(axis)] = inner.new_name(axis.name)
        ranges = zip(map(inner.value, self.axes), bounds, strict=True)
        head = f"tk.scatter {block.buffer(output, self.origin)} {self.kind}"
        head += f"({', '.join(map(' in '.join, ranges))}){' unique' * self.unique}"
        for condition in self.conditions:
            holds = inner.value(condition)
            inner.lines.append(Line(f"tk.where {holds}", condition.origin))
        region = inner.yielding(*self.values)
        if self.combiner:
            region += [Line("} combine {"), *self.combiner.region(block)]
        end = "} attributes {tk.unchecked}" if unchecked else "}"
        block.lines += [Line(f"{head} : {output.type()} {{"), *region, Line(end, self.origin)]


def scatter(
    name: str,
    tensor: Buffer,
    shape: Shape,
    body: Callable[..., object],
    combine: str | Combine | None = None,
    *,
    unique: bool = False,
) -> Stage:
    """The next value of a tensor, written in place as by `update`.

    `body` takes an index for each dimension of `shape`. It gives the tensor's index or tuple of
    indices, the value to put there, and perhaps a condition for doing so. `combine` is "add",
    "mul", "max", "min", "and" or "or", or a function of the old element and the value. Without
    it, the last value stays. With `unique`, you vouch that no two updates meet.
    """
    if not isinstance(tensor, Buffer):
        raise mistake(f"a scatter updates a tensor, but got {tensor!r}")
    definition = Scatter(name, tensor, shape, body, combine, unique)
    return Stage(name, tensor.shape, tensor.dtype, definition, old=tensor)
