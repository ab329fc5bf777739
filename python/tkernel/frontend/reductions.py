"""The reductions: those that are one stage, and those that are several, such as a mean."""

import builtins
import functools
import math
import operator
from collections.abc import Callable, Sequence

from .combiners import Combine, Combiner, several, typed_like
from .expressions import Axis, Expr, Reduction, Value
from .functions import exp, isfinite, isnan, log, maximum, minimum, sqrt, where
from .origins import mistake
from .promotion import as_floats, expression, widened
from .ranges import bound_of, is_ragged
from .scalars import BOOL, bits_of, is_float, is_unsigned, scalar_type

Axes = Axis | Sequence[Axis]


class Combined(Reduction):
    """What one tk.compute reduces. `how` is one of its kinds, or a combiner with `initial` values.

    If `kept` is a position, only that result is the user's, and the others are temporaries.
    """

    def __init__(
        self,
        how: str | Combiner,
        values: list[Expr],
        axes: list[Axis],
        initial: Sequence[Expr] = (),
    ) -> None:
        super().__init__()
        self.how, self.values, self.axes, self.initial = how, values, axes, initial
        self.bounds = [bound_of(axis, values) for axis in axes]
        self.dtypes = list(how.dtypes) if isinstance(how, Combiner) else [v.dtype for v in values]
        # A scan or a fold has another word, and may go along one of the stage's own indices.
        self.word, self.flags = "reduce", ""
        self.along: Axis | None = None
        self.in_tuple = False
        self.kept: int | None = None


# Gives a reduction a stage over the same indices, with a suffix to its name, and loads from that.
Staged = Callable[[str, Combined], Expr]


class Formula(Reduction):
    """An expression of other reductions."""

    def __init__(self, write: Callable[[Staged], Expr]) -> None:
        super().__init__()
        self.write = write


def _axes(axis: Axes) -> list[Axis]:
    axes = several(axis)
    reducing = [each for each in axes if isinstance(each, Axis) and each.reduces]
    if not axes or len(reducing) < len(axes):
        raise mistake("a reduction's axes come from tkernel.reduce_axis")
    if len(set(map(id, axes))) < len(axes):
        raise mistake("a reduction names one axis twice")
    return reducing


def _ordered(kind: str, value: Value, axis: Axes) -> Combined:
    made = expression(value)
    return Combined(f"u{kind}" if is_unsigned(made.dtype) else kind, [made], _axes(axis))


def _accumulated(value: Value, dtype: object) -> Expr:
    made = expression(value)
    if dtype is not None:
        made = made.astype(dtype)
        if made.dtype == BOOL:
            raise mistake("a sum or a product cannot be a bool; use tkernel.any or tkernel.all")
    elif not is_float(made.dtype) and bits_of(made.dtype) < 64:
        made = made.astype("u64" if made.dtype[0] == "u" else "i64")
    return made


def sum(value: Value, axis: Axes, dtype: object = None) -> Combined:
    """Adds up, in `dtype`. Without one, floats keep their type, and the rest take 64 bits."""
    return Combined("add", [_accumulated(value, dtype)], _axes(axis))


def prod(value: Value, axis: Axes, dtype: object = None) -> Combined:
    return Combined("mul", [_accumulated(value, dtype)], _axes(axis))


def max(value: Value, axis: Axes) -> Combined:
    """Of no values, it is the type's lowest."""
    return _ordered("max", value, axis)


def min(value: Value, axis: Axes) -> Combined:
    """Of no values, it is the type's highest."""
    return _ordered("min", value, axis)


def all(value: Value, axis: Axes) -> Combined:
    return Combined("and", [expression(value).astype(BOOL)], _axes(axis))


def any(value: Value, axis: Axes) -> Combined:
    return Combined("or", [expression(value).astype(BOOL)], _axes(axis))


def reduce(
    value: "Value | Sequence[Value]", axis: Axes, combine: Combine, init: "Value | Sequence[Value]"
) -> Combined:
    """Reduces with `combine(a, b)`, which must be associative and commutative.

    If `value` is a tuple, so are `a`, `b`, `init` and the stage. `init` is combined exactly once.
    """
    values, in_tuple = list(map(expression, several(value))), isinstance(value, tuple | list)
    if not values:
        raise mistake("a reduction needs at least one value")
    dtypes = [each.dtype for each in values]
    initial = typed_like(init, dtypes, "init")
    if builtins.any(each.varies for each in initial):
        raise mistake("init cannot depend on an index or an element; use tkernel.update with onto")
    result = Combined(Combiner(combine, dtypes, in_tuple), values, _axes(axis), initial)
    result.in_tuple = in_tuple
    return result


def _limit(dtype: str, is_highest: bool) -> int | float:
    if is_float(dtype):
        return math.inf if is_highest else -math.inf
    least = 0 if is_unsigned(dtype) else -(1 << (bits_of(dtype) - 1))
    return least + (1 << bits_of(dtype)) - 1 if is_highest else least


def _place_of(is_least: bool, value: Value, axis: Axes, dtype: object) -> Combined:
    made, to = widened(expression(value)), scalar_type(dtype)  # a narrow float may lack inf
    if to not in ("i32", "i64"):
        raise mistake(f"a position is an i32 or an i64, but got {to}")
    first, *others = _axes(axis)
    place: Expr = first
    for each in others:
        place = place * bound_of(each, [made]) + each

    def first_best(left: tuple[Expr, Expr], right: tuple[Expr, Expr]) -> tuple[Expr, Expr]:
        (a, i), (b, j) = left, right
        wins, ties = a < b if is_least else a > b, a == b
        is_earlier = i.view(f"u{bits_of(to)}") < j.view(f"u{bits_of(to)}")  # so -1 comes last
        takes_left = wins | (ties & is_earlier)
        if is_float(a.dtype):
            takes_left |= isnan(a) & (is_earlier | ~isnan(b))
        return where(takes_left, a, b), where(takes_left, i, j)

    result = reduce((made, place.astype(to)), axis, first_best, (_limit(made.dtype, is_least), -1))
    result.in_tuple, result.kept = False, 1
    return result


def argmax(value: Value, axis: Axes, dtype: object = "i64") -> Combined:
    """The first place of the greatest value or of a NaN, row-major over the axes; -1 of none."""
    return _place_of(False, value, axis, dtype)


def argmin(value: Value, axis: Axes, dtype: object = "i64") -> Combined:
    """The first place of the least value or of a NaN, row-major over the axes; -1 of none."""
    return _place_of(True, value, axis, dtype)


def _averaged(value: Value, dtype: object) -> Expr:
    made = expression(value)
    if dtype is None:
        return made if is_float(made.dtype) else made.astype("f64")
    if not is_float(scalar_type(dtype)):
        raise mistake(f"a mean or a variance is a float, but got {scalar_type(dtype)}")
    return made.astype(dtype)


def _count(staged: Staged, axes: list[Axis], value: Expr) -> Expr:
    """Of the values, in their type."""
    if len(axes) == 1 and is_ragged(axes[0]):
        end = maximum(minimum(axes[0].extent, bound_of(axes[0], [value])), 0)
        start = 0 if axes[0].start is None else minimum(maximum(axes[0].start, 0), end)
        return (end - start).astype(value.dtype)
    if builtins.any(map(is_ragged, axes)):
        ones = sum(1, [Axis("any", 1, reduces=True)])
        ones.axes, ones.bounds = axes, [bound_of(axis, [value]) for axis in axes]
        return staged("count", ones).astype(value.dtype)
    sizes = (n if isinstance(n, int) else maximum(n, 0) for n in (axis.extent for axis in axes))
    return expression(functools.reduce(operator.mul, sizes), value.dtype)


def mean(value: Value, axis: Axes, dtype: object = None) -> Reduction:
    """Floats keep their type, and the rest take f64. Of no values, it is NaN."""
    made, axes = _averaged(value, dtype), _axes(axis)
    wide = widened(made)

    def write(staged: Staged) -> Expr:
        total = staged("sum", sum(wide, axes))
        return (total / _count(staged, axes, wide)).astype(made.dtype)

    return Formula(write)


def _spread(value: Value, axis: Axes, dtype: object, ddof: Value, is_root: bool) -> Reduction:
    made, axes = _averaged(value, dtype), _axes(axis)
    wide = widened(made)

    def write(staged: Staged) -> Expr:
        count = _count(staged, axes, wide)
        center = staged("sum", sum(wide, axes)) / count
        squares = staged("squares", sum((wide - center) ** 2, axes))
        variance = squares / maximum(count - expression(ddof, wide.dtype), 0)
        return (sqrt(variance) if is_root else variance).astype(made.dtype)

    return Formula(write)


def var(value: Value, axis: Axes, dtype: object = None, ddof: Value = 0) -> Reduction:
    """The squared distances from the mean, over the count less `ddof`. It takes two passes."""
    return _spread(value, axis, dtype, ddof, is_root=False)


def std(value: Value, axis: Axes, dtype: object = None, ddof: Value = 0) -> Reduction:
    return _spread(value, axis, dtype, ddof, is_root=True)


def logsumexp(value: Value, axis: Axes) -> Reduction:
    """log(sum(exp(value))), without overflow. Of no values, it is -inf."""
    (made,), axes = as_floats(value), _axes(axis)
    wide = widened(made)

    def write(staged: Staged) -> Expr:
        top = staged("max", max(wide, axes))
        shift = where(isfinite(top), top, 0)
        return (log(staged("sum", sum(exp(wide - shift), axes))) + shift).astype(made.dtype)

    return Formula(write)
