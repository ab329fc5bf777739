"""The types of expressions: tk's scalars, "index", and unsigned integers.

tk's integers are signless, so "u8" is an i8 that takes the unsigned ops.
"""

import math
import re
import sys

from .. import _runtime, dtypes
from ..errors import ArgumentError
from .origins import mistake

INDEX, BOOL = "index", "i1"


def scalar_type(dtype: object) -> str:
    if isinstance(dtype, str) and dtype == INDEX:
        return INDEX
    try:
        element = dtypes.element_of(dtype)
    except ArgumentError as error:
        raise mistake(str(error)) from None
    if element[2] != 1:
        raise mistake("expressions are scalars; give the lanes a dimension of their own")
    return dtypes.name_of(element)


def is_float(dtype: str) -> bool:
    return "f" in dtype


def is_unsigned(dtype: str) -> bool:
    return dtype[0] == "u" or dtype == BOOL


def bits_of(dtype: str) -> int:
    return 64 if dtype == INDEX else int(re.split(r"[biufE]+", dtype)[1])


def spelling(dtype: str) -> str:
    return dtype.replace("u", "i")


def float_type(dtype: str) -> str:
    """The narrowest float that holds the type, or else the widest."""
    return dtype if is_float(dtype) else f"f{min(max(2 * bits_of(dtype), 16), 64)}"


def common_type(a: str, b: str) -> str:
    """NumPy's promotion, in which an index is an i64. NumPy joins u64 and i8 in a lossy f64."""
    narrow, wide = sorted((a, b), key=bits_of)
    if a == b or narrow == BOOL:
        return wide
    if any(is_float(each) and bits_of(each) < 16 for each in (a, b)):
        return common_type(*("f32" if is_float(t) and bits_of(t) < 16 else t for t in (a, b)))
    if is_float(a) or is_float(b):
        if bits_of(narrow) <= 8:
            return wide
        narrow, wide = sorted(map(float_type, (a, b)), key=bits_of)
        return wide if wide == narrow or bits_of(wide) > bits_of(narrow) else "f32"
    signed, unsigned = sorted((a, b), key=is_unsigned)
    if is_unsigned(signed) != is_unsigned(unsigned):
        if bits_of(unsigned) == 64:
            raise mistake(f"no integer holds both {a} and {b}; choose a type with astype")
        wide = f"i{max(bits_of(signed), 2 * bits_of(unsigned))}"
    return INDEX if INDEX in (a, b) else wide


def fits(value: int | float, dtype: str) -> bool:
    if is_float(dtype):
        return isinstance(value, float) or abs(value) <= sys.float_info.max
    least = 0 if is_unsigned(dtype) else -(1 << (bits_of(dtype) - 1))
    return isinstance(value, int) and least <= value < least + (1 << bits_of(dtype))


def literal(value: int | float, dtype: str) -> str:
    """What follows arith.constant."""
    if dtype == BOOL:
        return "true" if value else "false"
    if not is_float(dtype):
        return f"{int(value)} : {spelling(dtype)}"
    if math.isfinite(value):
        digits = repr(float(value))
        return f"{digits if '.' in digits else digits.replace('e', '.0e')} : {dtype}"
    code, bits, _ = dtypes.element_of(dtype)  # MLIR spells inf and NaN by their bits
    return f"0x{_runtime.float_bits(code, bits, value):X} : {dtype}"


def conversion(source: str, to: str) -> list[tuple[str, str]]:
    """The ops of `arith` that convert a value, each with its result's type. Not to a bool."""
    if spelling(source) == spelling(to):
        return []
    if INDEX in (source, to) and (is_float(source) or is_float(to)):
        return conversion(source, "i64") + conversion("i64", to)
    if INDEX in (source, to):
        return [("index_castui" if is_unsigned(source) else "index_cast", to)]
    if is_float(source) != is_float(to):
        sign = "ui" if is_unsigned(source) or is_unsigned(to) else "si"
        return [(f"fpto{sign}" if is_float(source) else f"{sign}tofp", to)]
    if bits_of(source) == bits_of(to):  # such as f16 and bf16
        return conversion(source, "f32") + conversion("f32", to)
    widens = bits_of(to) > bits_of(source)
    if is_float(to):
        return [("extf" if widens else "truncf", to)]
    return [(("extui" if is_unsigned(source) else "extsi") if widens else "trunci", to)]
