"""Scalar expressions, which Python's operators build."""

from collections.abc import Callable, Iterable, Iterator
from typing import NoReturn, TypeAlias

from .origins import here, mistake
from .scalars import (
    BOOL,
    INDEX,
    bits_of,
    conversion,
    fits,
    is_float,
    is_unsigned,
    literal,
    scalar_type,
    spelling,
)
from .walks import post_order

Value: TypeAlias = "Expr | int | float"
Operator: TypeAlias = "Callable[[Expr, Value], Expr]"


def _binary(sign: str, left: Value, right: Value) -> "Expr":
    from .arithmetic import binary  # which is built on this module

    result = binary(sign, left, right)
    result.is_weak = is_weak(left) and is_weak(right) and result.dtype != BOOL
    return result


def is_weak(value: object) -> bool:
    """Whether it is a number of Python's own, or would be one in a NumPy program."""
    return value.is_weak if isinstance(value, Expr) else type(value) in (int, float)


def _operator(sign: str) -> Operator:
    return lambda left, right: _binary(sign, left, right)


def _operators(sign: str) -> tuple[Operator, Operator]:
    return _operator(sign), lambda right, left: _binary(sign, left, right)


class Expr:
    """A scalar that a kernel computes. Operators mean what they do in NumPy."""

    __array_ufunc__ = None  # or numpy.float32(2) * x would make an array of objects

    def __init__(self, dtype: str, *operands: "Expr") -> None:
        self.dtype, self.operands, self.origin = dtype, operands, here()
        self.is_weak = False
        # These sum up all that is below, so that nothing need walk it again.
        self.height: int = max((each.height + 1 for each in operands), default=0)
        self.varies: bool = any(each.varies for each in operands)  # with an axis or an element
        self.may_fail: bool = any(each.may_fail for each in operands)

    def astype(self, dtype: object) -> "Expr":
        """Converts the value. A float becomes an integer by rounding toward zero."""
        to = scalar_type(dtype)
        if to == self.dtype:
            return Alias(to, self) if self.is_weak and is_float(to) else self
        if to == BOOL:
            return _binary("!=", self, 0)
        value = self
        for name, step in conversion(self.dtype, to):
            types = f"{spelling(value.dtype)} to {spelling(step)}"
            value = Operation(step, f"arith.{name} {{}} : {types}", value)
        return value if value is not self else Alias(to, self)

    def view(self, dtype: object) -> "Expr":
        """The same bits, as another type of the same width."""
        to = scalar_type(dtype)
        if bits_of(to) != bits_of(self.dtype):
            raise mistake(f"a bitcast keeps the width, so {self.dtype} cannot become {to}")
        if INDEX in (to, self.dtype) and "i64" not in (to, self.dtype):
            return self.view("i64").view(to)
        if is_float(to) == is_float(self.dtype) and (to == self.dtype or not is_float(to)):
            return self.astype(to)
        types = f"{spelling(self.dtype)} to {spelling(to)}"
        return Operation(to, f"arith.bitcast {{}} : {types}", self)

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")
    __pow__, __rpow__ = _operators("**")
    __and__, __rand__ = _operators("&")
    __or__, __ror__ = _operators("|")
    __xor__, __rxor__ = _operators("^")
    __lshift__, __rlshift__ = _operators("<<")
    __rshift__, __rrshift__ = _operators(">>")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __pos__(self) -> "Expr":
        return self

    def __neg__(self) -> "Expr":
        if self.dtype == BOOL:
            raise mistake("'-' does not take a bool; use ~, or convert it with astype")
        return unary("arith.negf", self, is_weak=self.is_weak) if is_float(self.dtype) else 0 - self

    def __abs__(self) -> "Expr":
        if is_float(self.dtype):
            return unary("math.absf", self, is_weak=self.is_weak)
        return self if is_unsigned(self.dtype) else _binary("maximum", self, -self)

    def __invert__(self) -> "Expr":
        ones = (1 << bits_of(self.dtype)) - 1 if is_unsigned(self.dtype) else -1
        return _binary("^", self, True if self.dtype == BOOL else ones)

    def __bool__(self) -> NoReturn:
        raise mistake(
            "an expression has no value until the kernel runs; for 'if', 'and', 'or', 'not', "
            "'max' and 'min', use tkernel.where, &, |, ~, tkernel.maximum and tkernel.minimum"
        )

    def __index__(self) -> NoReturn:
        raise mistake(
            "an expression has no value until the kernel runs, so Python cannot take it as a "
            "number; use tkernel's math functions, astype or reduce_axis"
        )


class Operation(Expr):
    """One op. `form` is its text, with {} for each operand."""

    def __init__(self, dtype: str, form: str, *operands: Expr) -> None:
        super().__init__(dtype, *operands)
        self.form = form


class Constant(Operation):
    def __init__(self, value: int | float, dtype: str) -> None:
        if not fits(value, dtype):
            raise mistake(f"{value} does not fit in {dtype}")
        super().__init__(dtype, f"arith.constant {literal(value, dtype)}")
        self.value = value


def unary(name: str, value: Expr, *, is_weak: bool = False) -> Expr:
    result = Operation(value.dtype, f"{name} {{}} : {spelling(value.dtype)}", value)
    result.is_weak = is_weak
    return result


class Binary(Expr):
    """The `value` of an integer operator, which is remembered since extents are written with it."""

    def __init__(self, value: Expr, sign: str, left: Expr, right: Expr) -> None:
        super().__init__(value.dtype, value)
        self.sign, self.sides = sign, (left, right)


class Alias(Expr):
    """The bits of its operand, perhaps with the other signedness."""


class Choice(Expr):
    """A condition, and the values for when it holds and when it does not."""


class Assertion(Expr):
    """A value, and a condition without which the call fails."""

    def __init__(self, value: Expr, condition: Expr, message: str) -> None:
        super().__init__(value.dtype, value, condition)
        self.message, self.may_fail = message, True


class Symbol(Expr):
    """A value that the call gives: a scalar parameter, or an extent of a tensor."""

    def __init__(self, name: str, dtype: str) -> None:
        if not (isinstance(name, str) and name.isascii() and name.isidentifier() and name != "_"):
            raise mistake(f"a name is letters, digits and underscores, but got {name!r}")
        super().__init__(dtype)
        self.name, self.key = name, f"{name}: {dtype}"  # symbols with one key are one value
        self.is_weak = dtype == INDEX  # as x.shape[0] is

    def __repr__(self) -> str:
        return self.name


class Axis(Expr):
    """An index that runs from 0 below an extent: one of a stage's own, or of a reduction.

    One of a reduction may have a `start`, and a size that it stays `within`.
    """

    def __init__(self, name: str, extent: "int | Expr", reduces: bool) -> None:
        super().__init__(INDEX)
        self.name, self.extent, self.reduces, self.varies = name, extent, reduces, True
        self.start: Expr | None = None
        self.within: int | Expr | None = None


class Argument(Expr):
    """One of the values that a combiner takes."""

    def __init__(self, dtype: str) -> None:
        super().__init__(dtype)
        self.varies = True


class Reduction:
    """The whole of a stage's body: values, combined over axes."""

    def __init__(self) -> None:
        self.origin = here()

    def refuse(self, *_: object) -> NoReturn:
        raise self.origin.error(
            "a reduction must be the whole of its stage; give it a tkernel.compute of its own"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __pow__ = __abs__ = astype = view = refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = refuse
    __hash__ = object.__hash__


def operands_first(roots: Iterable[Expr]) -> Iterator[Expr]:
    return post_order(roots, lambda value: value.operands)
