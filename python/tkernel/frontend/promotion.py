"""Makes expressions of numbers, and brings values to one type by the rules of NumPy 2.

A number of Python's own is weak: it takes the type beside it, if that is of its kind or a higher
one. A scalar of NumPy has a type, as an expression does. A size is weak beside a float.
"""

import functools

from ..errors import ArgumentError
from ..lenders import number_of
from .expressions import Assertion, Constant, Expr, Reduction, is_weak
from .origins import mistake
from .scalars import BOOL, INDEX, bits_of, common_type, fits, float_type, is_float, scalar_type

_F16_OVERFLOW = 65520  # the least number that rounds to inf


def _number(value: object) -> int | float:
    if isinstance(value, Reduction):
        value.refuse()
    try:
        return value if isinstance(value, bool) else number_of(value)
    except ArgumentError:
        hint = "; index it" if hasattr(value, "__getitem__") and hasattr(value, "origin") else ""
        raise mistake(
            f"expected an expression or a number, but got {type(value).__name__}{hint}"
        ) from None


def type_of(value: object) -> str:
    """The type that it has when it stands alone."""
    if isinstance(value, Expr):
        return value.dtype
    number = _number(value)
    if hasattr(value, "dtype"):
        return scalar_type(value.dtype)
    if isinstance(number, bool):
        return BOOL
    return "f64" if isinstance(number, float) else "i64"


def expression(value: object, dtype: str | None = None) -> Expr:
    """Makes an expression of a number, and gives either the type, if there is one."""
    if isinstance(value, Expr):
        return value if dtype in (None, value.dtype) else value.astype(dtype)
    return Constant(_number(value), dtype or type_of(value))


def _yields(value: object, to: str) -> bool:
    if not is_weak(value) or is_float(to):
        return is_weak(value)
    return isinstance(value, int) and to != BOOL


def deciding_types(*values: object) -> list[str]:
    """The types of those that do not yield to another."""
    strong = [type_of(value) for value in values if not is_weak(value)]
    strong = strong or [value.dtype for value in values if isinstance(value, Expr)]
    weak = (v for v in values if is_weak(v) and not any(_yields(v, to) for to in strong))
    return strong + [type_of(value) for value in weak]


def converted(value: object, dtype: str) -> Expr:
    """NumPy warns of a size that becomes inf, and a kernel can only fail."""
    if dtype == "f16" and isinstance(value, Expr) and value.is_weak and value.dtype == INDEX:
        message = "a size does not fit in f16; convert the value beside it with astype"
        value = Assertion(value, (value < _F16_OVERFLOW) & (value > -_F16_OVERFLOW), message)
    return expression(value, dtype)


def alike(*values: object) -> list[Expr]:
    dtype = functools.reduce(common_type, deciding_types(*values))
    return [converted(value, dtype) for value in values]


def as_floats(*values: object) -> list[Expr]:
    """For a function that takes only floats."""
    types = deciding_types(*values)
    floats = [dtype for dtype in types if is_float(dtype)]
    dtype = functools.reduce(common_type, floats + types if floats else map(float_type, types))
    return [converted(value, dtype) for value in values]


def widened(value: Expr) -> Expr:
    """A float under 32 bits as an f32, for a formula that should round only at its end."""
    return value.astype("f32") if is_float(value.dtype) and bits_of(value.dtype) < 32 else value


def is_out_of_range(value: object, beside: object) -> bool:
    """Whether it is a Python integer that the integer type beside it cannot hold."""
    dtype = type_of(beside)
    return type(value) is int and not is_float(dtype) and not fits(value, dtype)
