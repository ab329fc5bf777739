"""Reduction axes whose ends depend on an index or an element.

The stage still has a rectangle, and tk.where leaves out the rest. That rectangle is `within` if it
was given, else the most that the end can be, else the extent of a tensor that the axis indexes:

    reduce_axis("k", i + 1)         with i below n, k runs below n
    reduce_axis("k", Lengths[b])    with X[b, k] in the body, k runs below X.shape[1]
"""

from collections.abc import Sequence

from .expressions import Axis, Binary, Choice, Constant, Expr, operands_first
from .functions import maximum
from .origins import mistake
from .promotion import expression
from .scalars import INDEX
from .stages import Extent, Load, extents_of
from .walks import post_order


def is_ragged(axis: Axis) -> bool:
    return axis.start is not None or axis.within is not None or _varies(axis.extent)


def _varies(extent: Extent) -> bool:
    return isinstance(extent, Expr) and extent.varies


def condition_of(axis: Axis) -> Expr:
    if axis.start is None:
        return axis < axis.extent
    if axis.within is None and not _varies(axis.extent):
        return axis >= axis.start
    return (axis >= axis.start) & (axis < axis.extent)


def _is_positive(value: Expr) -> bool:
    return isinstance(value, Constant) and value.value > 0


def _moved(value: Extent, by: int) -> Extent:
    """Their sum. (n - 1) + 1 is n again, which the compiler then knows for a tensor's extent."""
    match value:
        case Binary(sign="+", sides=(rest, Constant(value=number))):
            value, by = rest, by + int(number)
    return value + by if by else value


def _extreme(value: Extent, is_most: bool) -> Extent | None:
    """The most or the least that it can be, in terms of sizes; None if that is not plain."""
    if isinstance(value, Constant):
        return int(value.value)
    if not _varies(value):
        return value
    if isinstance(value, Axis):
        end = _extreme(value.extent, True) if value.within is None else value.within
        return 0 if not is_most else None if end is None else _moved(end, -1)
    if not isinstance(value, Binary):
        return None
    left, right = value.sides
    if value.sign == "*" and _is_positive(left):
        left, right = right, left
    a, b = _extreme(left, is_most), _extreme(right, is_most != (value.sign == "-"))
    if value.sign == ("minimum" if is_most else "maximum"):
        return b if a is None else a
    if a is None or b is None:
        return None
    match value.sign:
        case "+":
            return (
                _moved(a, b)
                if isinstance(b, int)
                else _moved(b, a)
                if isinstance(a, int)
                else a + b
            )
        case "-":
            return _moved(a, -b) if isinstance(b, int) else a - b
        case "*" if _is_positive(right):
            return a * b
        case "//" if _is_positive(right):
            return a // b
        case "maximum" if is_most:
            return maximum(expression(a, INDEX), b)
    return None


def _reach(index: Expr, axis: Axis, extent: Extent) -> Extent | None:
    """How far the axis can run while the index stays below the extent."""
    if index is axis:
        return extent
    if not isinstance(index, Binary):
        return None
    left, right = index.sides
    if index.sign == "//" and isinstance(right, Constant) and right.value > 0:
        return _reach(left, axis, extent * int(right.value))
    if index.sign == "+" and left is not axis:
        left, right = right, left
    if index.sign == "+" and not any(each is axis for each in operands_first([right])):
        return _reach(left, axis, extent)  # were the offset negative, the first load would fail
    return None


def bound_of(axis: Axis, values: Sequence[Expr]) -> Extent:
    """The extent of the rectangle, for a body that gives these values."""
    if axis.within is not None:
        return axis.within
    if (most := _extreme(axis.extent, True)) is not None:
        return max(most, 0) if isinstance(most, int) else extents_of(most)[0]
    unguarded = post_order(values, lambda v: v.operands[: 1 if isinstance(v, Choice) else None])
    for load in (each for each in unguarded if isinstance(each, Load)):
        for index, extent in zip(load.operands, load.buffer.shape, strict=True):
            if (reach := _reach(index, axis, extent)) is not None:
                return reach
    raise mistake(
        f"nothing shows how far the axis {axis.name} can run; give reduce_axis a size as within="
    )
