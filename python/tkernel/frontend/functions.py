"""The functions of expressions, and the reductions."""

from collections.abc import Callable, Sequence

from .arithmetic import binary
from .expressions import Alias, Axis, Choice, Expr, Reduction, Value, unary
from .origins import mistake
from .promotion import alike, as_floats, expression
from .scalars import BOOL, bits_of, is_float, is_unsigned, scalar_type

Axes = Axis | Sequence[Axis]


def const(value: int | float, dtype: object) -> Expr:
    """A number of a given type. It then behaves as a scalar of NumPy does."""
    return expression(value, scalar_type(dtype))


def where(condition: Value, then: Value, otherwise: Value) -> Expr:
    """Chooses a value. Only the chosen side reads its tensors, so this can guard an index."""
    a, b = alike(then, otherwise)
    return Choice(a.dtype, expression(condition).astype(BOOL), a, b)


def maximum(a: Value, b: Value) -> Expr:
    """NaN if either is."""
    return binary("maximum", a, b)


def minimum(a: Value, b: Value) -> Expr:
    """NaN if either is."""
    return binary("minimum", a, b)


def atan2(y: Value, x: Value) -> Expr:
    return binary("atan2", y, x)


def _math(name: str) -> Callable[[Value], Expr]:
    def function(x: Value) -> Expr:
        if name in ("floor", "ceil") and not is_float((made := expression(x)).dtype):
            return Alias(made.dtype, made)
        return unary(f"math.{name}", *as_floats(x))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"math.{name} of an expression, in the type that NumPy would give it."
    return function


exp, exp2, expm1 = _math("exp"), _math("exp2"), _math("expm1")
log, log2, log10, log1p = _math("log"), _math("log2"), _math("log10"), _math("log1p")
sqrt, rsqrt, erf, tanh = _math("sqrt"), _math("rsqrt"), _math("erf"), _math("tanh")
sin, cos, tan = _math("sin"), _math("cos"), _math("tan")
floor, ceil, rint = _math("floor"), _math("ceil"), _math("roundeven")


def _reduction(kind: str, value: Expr, axis: Axes) -> Reduction:
    axes = list(axis) if isinstance(axis, list | tuple) else [axis]
    reducing = [each for each in axes if isinstance(each, Axis) and each.reduces]
    if not axes or len(reducing) < len(axes):
        raise mistake("a reduction's axes come from tkernel.reduce_axis")
    if len(set(map(id, axes))) < len(axes):
        raise mistake("a reduction names one axis twice")
    is_order = kind in ("max", "min") and not is_float(value.dtype) and is_unsigned(value.dtype)
    return Reduction(f"u{kind}" if is_order else kind, value, reducing)


def _accumulated(value: Value, dtype: object) -> Expr:
    made = expression(value)
    if dtype is not None:
        made = made.astype(dtype)
        if made.dtype == BOOL:
            raise mistake("a sum or a product cannot be a bool; use tkernel.any or tkernel.all")
    elif not is_float(made.dtype) and bits_of(made.dtype) < 64:
        made = made.astype("u64" if made.dtype[0] == "u" else "i64")
    return made


def sum(value: Value, axis: Axes, dtype: object = None) -> Reduction:
    """Adds up, in `dtype`. Without one, floats keep their type, and the rest take 64 bits."""
    return _reduction("add", _accumulated(value, dtype), axis)


def prod(value: Value, axis: Axes, dtype: object = None) -> Reduction:
    return _reduction("mul", _accumulated(value, dtype), axis)


def max(value: Value, axis: Axes) -> Reduction:
    """Of no values, it is the type's lowest."""
    return _reduction("max", expression(value), axis)


def min(value: Value, axis: Axes) -> Reduction:
    """Of no values, it is the type's highest."""
    return _reduction("min", expression(value), axis)


def all(value: Value, axis: Axes) -> Reduction:
    return _reduction("and", expression(value).astype(BOOL), axis)


def any(value: Value, axis: Axes) -> Reduction:
    return _reduction("or", expression(value).astype(BOOL), axis)
