"""The functions of expressions."""

import math
from collections.abc import Callable

from .arithmetic import binary
from .expressions import Alias, Choice, Constant, Expr, Operation, Value, unary
from .promotion import alike, as_floats, expression, widened
from .scalars import BOOL, is_float, scalar_type


def const(value: int | float, dtype: object) -> Expr:
    """A number of a given type. It then behaves as a scalar of NumPy does."""
    return expression(value, scalar_type(dtype))


def bitcast(value: Value, dtype: object) -> Expr:
    """The same bits, as another type of the same width."""
    return expression(value).view(dtype)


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


def clip(x: Value, low: "Value | None" = None, high: "Value | None" = None) -> Expr:
    above = expression(x) if low is None else maximum(x, low)
    return above if high is None else minimum(above, high)


def sign(x: Value) -> Expr:
    """-1, 0 or 1, and NaN for NaN."""
    made = expression(x)
    size = (made != 0).astype(made.dtype)
    return where(isnan(made), made, where(made < 0, 0 - size, size))


def square(x: Value) -> Expr:
    return expression(x) ** 2


def copysign(size: Value, sign: Value) -> Expr:
    a, b = as_floats(size, sign)
    return Operation(a.dtype, f"math.copysign {{}}, {{}} : {a.dtype}", a, b)


def fma(a: Value, b: Value, c: Value) -> Expr:
    """a * b + c, rounded once where the target can."""
    values = as_floats(a, b, c)
    return Operation(values[0].dtype, f"math.fma {{}}, {{}}, {{}} : {values[0].dtype}", *values)


def isnan(x: Value) -> Expr:
    made = expression(x)
    return made != made if is_float(made.dtype) else Constant(False, BOOL)


def isinf(x: Value) -> Expr:
    made = expression(x)
    return abs(widened(made)) == math.inf if is_float(made.dtype) else Constant(False, BOOL)


def isfinite(x: Value) -> Expr:
    made = expression(x)
    return abs(widened(made)) < math.inf if is_float(made.dtype) else Constant(True, BOOL)


def _math(name: str) -> Callable[[Value], Expr]:
    def function(x: Value) -> Expr:
        if name in ("floor", "ceil", "trunc") and not is_float((made := expression(x)).dtype):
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
trunc, cbrt, erfc = _math("trunc"), _math("cbrt"), _math("erfc")
asin, acos, atan = _math("asin"), _math("acos"), _math("atan")
sinh, cosh = _math("sinh"), _math("cosh")
asinh, acosh, atanh = _math("asinh"), _math("acosh"), _math("atanh")
