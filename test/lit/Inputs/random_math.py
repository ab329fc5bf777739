"""Draws math ops on whole numbers, such that every right implementation gives the same bits.

A function that rounds is scaled up and rounded to an integer, whose low bits are kept. The scale is
the largest at which any result within the bound of docs/numerics.md gives the same integer.
"""

import math

import numpy as np
from random_tensors import F32, I32

# The worst of docs/numerics.md is 3.24 ULP. The small floats round an f32 result again.
ULPS, SMALL_FLOAT_ULPS = 4, 0.51
LIMIT = 24  # of an argument, before it is scaled


def away_from_zero(x):
    return np.trunc(x + np.copysign(0.5, x))


# The oracle, the step between arguments, and the least argument if they must not be negative.
FUNCTIONS = {
    "exp": (np.exp, 1 / 8, None),
    "exp2": (np.exp2, 1 / 8, None),
    "expm1": (np.expm1, 1 / 8, None),
    "sinh": (np.sinh, 1 / 8, None),
    "cosh": (np.cosh, 1 / 8, None),
    "tanh": (np.tanh, 1 / 8, None),
    "erf": (np.vectorize(math.erf, otypes=[float]), 1 / 8, None),
    "erfc": (np.vectorize(math.erfc, otypes=[float]), 1 / 8, None),
    "sin": (np.sin, 1, None),
    "cos": (np.cos, 1, None),
    "tan": (np.tan, 1 / 32, None),
    "asin": (np.arcsin, 1 / 32, None),
    "acos": (np.arccos, 1 / 32, None),
    "atan": (np.arctan, 1 / 8, None),
    "asinh": (np.arcsinh, 1 / 8, None),
    "atanh": (np.arctanh, 1 / 32, None),
    "cbrt": (np.cbrt, 1, None),
    "acosh": (np.arccosh, 1 / 8, 1),
    "log": (np.log, 1 / 8, 0),
    "log2": (np.log2, 1 / 8, 0),
    "log10": (np.log10, 1 / 8, 0),
    "log1p": (np.log1p, 1 / 8, 0),
    "sqrt": (np.sqrt, 1 / 8, 0),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1 / 8, 0),
    "atan2": (lambda x: np.arctan2(x, -1.5), 1 / 8, None),
    "powf": (lambda x: x**-1.5, 1 / 8, 1),
}
ROUNDINGS = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": away_from_zero,
    "roundeven": np.rint,
}


class Math:
    """Each method takes and returns a value's text and its grid."""

    def __init__(self, body, element):
        self.body, self.rng, self.element = body, body.rng, element

    def op(self, name, *operands):
        """An operand is a text or a number."""
        texts = [x if isinstance(x, str) else self.body.constant(x, self.element) for x in operands]
        return self.body.emit(f"{name} {', '.join(texts)} : {self.element.name}")

    def clamped(self, text, grid):
        low, high = (self.body.constant(end, self.element) for end in (-LIMIT, LIMIT))
        text = self.body.emit(f"math.clampf {text} to [{low}, {high}] : {self.element.name}")
        return text, np.clip(grid, -LIMIT, LIMIT)

    def on_floats(self, text, grid):
        kind = self.rng.choice(["absf", "copysign", "fma", "remf", "fpowi", *ROUNDINGS])
        if kind == "absf":
            return self.op("math.absf", text), np.abs(grid)
        text, grid = self.clamped(text, grid)
        if kind == "copysign":  # of no zero, whose sign the grid does not have
            sign = self.op("arith.subf", 0.5, text)
            return self.op("math.copysign", text, sign), np.where(grid > 0, -grid, abs(grid))
        if kind == "fma":
            return self.op("math.fma", text, 3, text), 4 * grid
        if kind == "remf":
            return self.op("arith.remf", text, 5), np.fmod(grid, 5)
        if kind == "fpowi":
            two, name = self.body.constant(2, I32), self.element.name
            square = self.body.emit(f"math.fpowi {text}, {two} : {name}, i32")
            return square, self.element.fit(grid * grid)
        quarter = self.op("arith.mulf", text, 0.25)
        return self.op(f"math.{kind}", quarter), ROUNDINGS[kind](grid / 4).astype(np.int64)

    def on_integers(self, text, grid):
        kind = self.rng.choice(["absi", "ctpop", "ctlz", "cttz", "ipowi"])
        if kind == "ipowi":
            with np.errstate(over="ignore"):
                return self.op("math.ipowi", text, 3), self.element.fit(grid**3)
        if kind == "absi":
            return self.op("math.absi", text), self.element.fit(np.abs(grid))
        width = 8 * self.element.dtype.itemsize
        distinct, at = np.unique(grid, return_inverse=True)
        count = {
            "ctpop": lambda bits: bits.count("1"),
            "ctlz": lambda bits: width - len(bits.lstrip("0")),
            "cttz": lambda bits: width - len(bits.rstrip("0")),
        }[kind]
        counts = [count(f"{int(x) % (1 << width):0{width}b}") for x in distinct]
        return self.op(f"math.{kind}", text), np.array(counts, np.int64)[at].reshape(np.shape(grid))

    def function(self, text, grid):
        """Gives an i32 from 0 to 15."""
        name = self.rng.choice(sorted(FUNCTIONS))
        oracle, step, least = FUNCTIONS[name]
        text, grid = self.clamped(text, grid)
        if least is not None:
            text, grid = self.op("math.absf", text), np.abs(grid)
        start = (least or 0) + step / 2
        text = self.op("arith.addf", self.op("arith.mulf", text, step), start)
        text = self.op(f"math.{name}", text, *[-1.5] * (name in ("atan2", "powf")))
        exact = oracle(np.asarray(grid * step + start))

        digits, distinct = self.element.digits, np.unique(exact)
        ulps = ULPS if digits >= F32.digits else SMALL_FLOAT_ULPS
        # 2^-44 leaves room for the oracle's own error. A denormal's ULP is at most 2^-24.
        error = ulps * np.ldexp(1.0, np.frexp(distinct)[1] - min(digits, 44))
        error = np.maximum(error, 2.0**-24 * (digits < F32.digits))
        scale = 2.0 ** min(digits, 24)
        while (np.rint((distinct - error) * scale) != np.rint((distinct + error) * scale)).any():
            scale /= 2

        wide = self if digits >= F32.digits else Math(self.body, F32)
        text = self.body.convert(text, self.element, wide.element)
        text = wide.op("math.roundeven", wide.op("arith.mulf", text, scale))
        text = self.body.emit(f"arith.fptosi {text} : {wide.element.name} to i32")
        whole = np.rint(exact * scale).astype(np.int64)
        return Math(self.body, I32).op("arith.andi", text, 15), whole & 15


def draw(body, value, element):
    program, (text, grid) = body.program, value
    if body.rng.random() < 0.5 or program.has_function:  # whose expansion is long to compile
        ops = Math(body, element)
        return (ops.on_floats if element.digits else ops.on_integers)(text, grid)
    program.has_function = True
    real = element if element.digits else F32
    text, grid = body.convert(text, element, real), grid if element.digits else I32.fit(grid)
    text, grid = Math(body, real).function(text, grid)
    return body.convert(text, I32, element), grid
