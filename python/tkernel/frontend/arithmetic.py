"""The operators of two operands. Each gives NumPy's value, also where tk's op leaves it open."""

import operator

from .expressions import Assertion, Axis, Binary, Constant, Expr, Operation, unary
from .origins import mistake
from .promotion import alike, as_floats, deciding_types, expression, is_out_of_range, type_of
from .scalars import BOOL, INDEX, bits_of, is_float, is_unsigned, spelling

# The ops for floats, signed integers and unsigned ones.
_OPS = {
    "+": ("arith.addf", "arith.addi", "arith.addi"),
    "-": ("arith.subf", "arith.subi", "arith.subi"),
    "*": ("arith.mulf", "arith.muli", "arith.muli"),
    "/": ("arith.divf", None, None),
    "//": (None, "arith.floordivsi", "arith.divui"),
    "%": (None, None, "arith.remui"),
    "**": ("math.powf", "math.ipowi", None),
    "&": (None, "arith.andi", "arith.andi"),
    "|": (None, "arith.ori", "arith.ori"),
    "^": (None, "arith.xori", "arith.xori"),
    "<<": (None, "arith.shli", "arith.shli"),
    ">>": (None, "arith.shrsi", "arith.shrui"),
    "maximum": ("arith.maximumf", "arith.maxsi", "arith.maxui"),
    "minimum": ("arith.minimumf", "arith.minsi", "arith.minui"),
    "atan2": ("math.atan2", None, None),
    "==": ("arith.cmpf oeq,", "arith.cmpi eq,", "arith.cmpi eq,"),
    "!=": ("arith.cmpf une,", "arith.cmpi ne,", "arith.cmpi ne,"),
    "<": ("arith.cmpf olt,", "arith.cmpi slt,", "arith.cmpi ult,"),
    "<=": ("arith.cmpf ole,", "arith.cmpi sle,", "arith.cmpi ule,"),
    ">": ("arith.cmpf ogt,", "arith.cmpi sgt,", "arith.cmpi ugt,"),
    ">=": ("arith.cmpf oge,", "arith.cmpi sge,", "arith.cmpi uge,"),
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _op(sign: str, a: Expr, b: Expr) -> Expr:
    dtype = a.dtype
    name = _OPS[sign][0 if is_float(dtype) else 2 if is_unsigned(dtype) else 1]
    if not name:
        raise mistake(f"'{sign}' does not take {dtype}")
    form = f"{name} {{}}, {{}} : {spelling(dtype)}"
    return Operation(BOOL if sign in _COMPARISONS else dtype, form, a, b)


def _select(condition: Expr, a: Expr, b: Expr) -> Expr:
    """Unlike `where`, it needs both sides."""
    form = f"arith.select {{}}, {{}}, {{}} : {spelling(a.dtype)}"
    return Operation(a.dtype, form, condition, a, b)


def _compare(sign: str, left: object, right: object) -> Expr:
    """Integers compare exactly, even where no type holds both."""
    holds = _COMPARISONS[sign]
    types = deciding_types(left, right)
    if BOOL not in types and is_out_of_range(left, right):
        return Constant(holds(left, 0), BOOL)  # type: ignore[arg-type]
    if BOOL not in types and is_out_of_range(right, left):
        return Constant(holds(0, right), BOOL)  # type: ignore[arg-type]
    if "u64" not in types or all(is_float(each) or is_unsigned(each) for each in types):
        return _op(sign, *alike(left, right))
    a, b = expression(left), expression(right)
    signed, if_negative = (b, holds(0, -1)) if a.dtype == "u64" else (a, holds(-1, 0))
    otherwise = _op(sign, a.astype("u64"), b.astype("u64"))
    return _select(signed < 0, Constant(if_negative, BOOL), otherwise)


def _divide(sign: str, a: Expr, b: Expr) -> Expr:
    """By 0 both are 0, and the lowest integer by -1 wraps."""
    is_signed = not is_unsigned(a.dtype)
    # A signed remainder has the divisor's sign, and is affine where that is a constant.
    result = a - _op("//", a, b) * b if sign == "%" and is_signed else _op(sign, a, b)
    if isinstance(b, Constant) and b.value not in (0, -1):
        return result
    zero = Constant(0, a.dtype)
    if is_signed:
        result = _select(b == -1, -a if sign == "//" else zero, result)
    return _select(b == 0, zero, result)


def _shift(sign: str, a: Expr, b: Expr) -> Expr:
    """A negative amount, like one of the width or more, shifts all the bits out."""
    bits, result = bits_of(a.dtype), _op(sign, a, b)
    if isinstance(b, Constant) and 0 <= b.value < bits:
        return result
    rest = a >> (bits - 1) if sign == ">>" and not is_unsigned(a.dtype) else Constant(0, a.dtype)
    return _select((b >= 0) & (b < bits), result, rest)


def _power(a: Expr, b: Expr, exponent_may_be_negative: bool) -> Expr:
    exponent = b.value if isinstance(b, Constant) else None
    if exponent == 2:
        return _op("*", a, a)
    if is_float(a.dtype):
        return unary("math.sqrt", a) if exponent == 0.5 else _op("**", a, b)
    message = "an integer cannot be raised to a negative power; convert it with astype"
    if exponent is not None and exponent < 0:
        raise mistake(message)
    if exponent is None and exponent_may_be_negative:
        b = Assertion(b, b >= 0, message)
    dtype = "i64" if a.dtype == INDEX else a.dtype
    return _op("**", a.astype(dtype), b.astype(dtype)).astype(a.dtype)


def _atan2(y: Expr, x: Expr) -> Expr:
    """MLIR folds atan2(0, 0) to NaN. A 1 with the sign of x gives the angle that is due."""
    one = Operation(x.dtype, f"math.copysign {{}}, {{}} : {x.dtype}", Constant(1, x.dtype), x)
    return _op("atan2", y, _select((y == 0) & (x == 0), one, x))


def binary(sign: str, left: object, right: object) -> Expr:
    if sign in _COMPARISONS:
        return _compare(sign, left, right)
    if sign == "/" and not any(map(is_float, deciding_types(left, right))):
        return _op(sign, expression(left, "f64"), expression(right, "f64"))
    if sign == "atan2":
        return _atan2(*as_floats(left, right))
    a, b = alike(left, right)
    if a.dtype == BOOL and sign in ("+", "-", "*", "//", "%", "**", "<<", ">>"):
        raise mistake(f"'{sign}' does not take two bools; convert one with astype")
    if sign == "**":
        return _power(a, b, not (isinstance(right, Axis) or is_unsigned(type_of(right))))
    if is_float(a.dtype):
        return _op(sign, a, b)
    write = _divide if sign in ("//", "%") else _shift if sign in ("<<", ">>") else _op
    result = write(sign, a, b)
    return Binary(result, sign, a, b) if a.dtype == INDEX else result
