"""A combiner of the user's own: a Python function, called once to find its expressions."""

from collections.abc import Callable, Sequence
from typing import Any

from .expressions import Argument, Expr, is_weak
from .origins import here, mistake
from .promotion import expression
from .scalars import BOOL, is_float, spelling
from .writer import Block, Line

Combine = Callable[[Any, Any], Any]  # of two values, or of two tuples of values


def several(values: object) -> list[object]:
    """The values of a tuple or a list, or else the one value."""
    return list(values) if isinstance(values, tuple | list) else [values]


def typed_like(values: object, dtypes: Sequence[str], role: str) -> list[Expr]:
    """One expression of each type. A Python number takes the type, but nothing else converts."""
    given = several(values)
    if len(given) != len(dtypes):
        wanted = "1 value" if len(dtypes) == 1 else f"{len(dtypes)} values"
        raise mistake(f"{role} must give {wanted}, but gives {len(given)}")
    made = []
    for value, dtype in zip(given, dtypes, strict=True):
        adapts = is_weak(value) and (is_float(dtype) or not isinstance(value, Expr))
        made.append(expression(value, dtype if adapts else None))
        if spelling(made[-1].dtype) != spelling(dtype):
            raise mistake(
                f"{role} must give {dtype}, but gives {made[-1].dtype}; convert it with astype"
            )
    return made


class Combiner:
    """`combine` takes two values of these types, or with `in_tuples` two tuples of them.

    It gives the same types, unless it is a comparator. A fold's step takes `taken` as its second.
    """

    def __init__(
        self,
        combine: Combine,
        dtypes: Sequence[str],
        in_tuples: bool,
        compares: bool = False,
        *,
        taken: Sequence[str] = (),
    ) -> None:
        role = "comparator" if compares else "step" if taken else "combiner"
        if not callable(combine):
            raise mistake(f"a {role} is a function of two values, but got {combine!r}")
        self.origin, self.dtypes = here(), dtypes
        left, right = (tuple(map(Argument, types)) for types in (dtypes, taken or dtypes))
        self.arguments = [*left, *right]
        result = combine(left, right) if in_tuples else combine(left[0], right[0])
        self.results = typed_like(result, [BOOL] if compares else dtypes, f"the {role}")

    def ignore(self, dtype: str) -> None:
        """Has it take one more value at the end of each tuple."""
        half = len(self.arguments) // 2
        self.arguments.insert(half, Argument(dtype))
        self.arguments.append(Argument(dtype))

    def region(self, outer: Block) -> list[Line]:
        """The lines between its braces."""
        inner = Block(outer)
        for argument in self.arguments:
            inner.known[id(argument)] = inner.new_name("a")
        declared = (f"{inner.value(each)}: {spelling(each.dtype)}" for each in self.arguments)
        return [Line(f"^bb0({', '.join(declared)}):"), *inner.yielding(*self.results)]
