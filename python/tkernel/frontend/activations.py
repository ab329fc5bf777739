"""The activations of neural networks. None overflows on the way, and each rounds f16 only once."""

import math
from collections.abc import Callable

from .expressions import Expr, Value
from .functions import erf, exp, expm1, log1p, maximum, minimum, where
from .origins import mistake
from .promotion import as_floats, expression, widened


def _rounded_once(formula: Callable[..., Expr], *operands: Value) -> Expr:
    values = as_floats(*operands)
    return formula(*map(widened, values)).astype(values[0].dtype)


def _sigmoid(x: Expr) -> Expr:
    return 1 / (1 + exp(-x))


def _excess(distance: Expr) -> Expr:
    """By how much log(exp(a) + exp(b)) exceeds the greater of a and b."""
    return log1p(exp(-abs(distance)))


def relu(x: Value) -> Expr:
    return maximum(expression(x), 0)


def leaky_relu(x: Value, negative_slope: Value = 0.01) -> Expr:
    return _rounded_once(lambda v: where(v > 0, v, v * negative_slope), x)


def elu(x: Value, alpha: Value = 1.0) -> Expr:
    return _rounded_once(lambda v: where(v > 0, v, alpha * expm1(v)), x)


def sigmoid(x: Value) -> Expr:
    return _rounded_once(_sigmoid, x)


def silu(x: Value) -> Expr:
    return _rounded_once(lambda v: v / (1 + exp(-v)), x)


def gelu(x: Value, approximate: str = "none") -> Expr:
    """`approximate` is "none" or "tanh", as in PyTorch."""
    if approximate == "none":
        return _rounded_once(lambda v: 0.5 * v * (1 + erf(v * math.sqrt(0.5))), x)
    if approximate != "tanh":
        raise mistake(f"gelu's approximation is 'none' or 'tanh', but got {approximate!r}")
    # (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative u.
    scale = 2 * math.sqrt(2 / math.pi)
    return _rounded_once(lambda v: v * _sigmoid(scale * v * (1 + 0.044715 * v * v)), x)


def softplus(x: Value) -> Expr:
    """log(1 + exp(x))."""
    return _rounded_once(lambda v: maximum(v, 0) + _excess(v), x)


def log_sigmoid(x: Value) -> Expr:
    return _rounded_once(lambda v: minimum(v, 0) - _excess(v), x)


def logaddexp(a: Value, b: Value) -> Expr:
    """log(exp(a) + exp(b))."""
    # The difference of equal infinities would be NaN.
    return _rounded_once(lambda x, y: maximum(x, y) + _excess(where(x == y, 0, x - y)), a, b)
