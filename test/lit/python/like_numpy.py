# RUN: %venv %s %t
"""Each operator, on each pair of types and on numbers, gives NumPy's type and value, or refuses.

All types are compared. So are all values of pairs of tensors, but for the functions that are slow
to compile; of those and of the cases with numbers, one in 17 is, or with --all each.
"""

import collections
import itertools
import operator
import re
import sys

import ml_dtypes
import numpy as np
import support  # noqa: F401 - for its folder
import tkernel
from tkernel import compute, kernel, placeholder

np.seterr(all="ignore")
BF16 = ml_dtypes.bfloat16
INTEGERS = [np.dtype(f"{kind}{size}").type for kind in "iu" for size in (1, 2, 4, 8)]
TYPES = [np.bool_, *INTEGERS, np.float16, BF16, np.float32, np.float64]
NAMES = {placeholder("X", (), t).dtype: t for t in TYPES} | {"index": np.int64}
COUNT = 12  # values of each type. Each meets each.


def samples(dtype):
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        values = [0, 1, 2, 7, -1, -7, 100, info.bits, info.bits - 1, info.min, info.max]
        return np.array([v % 2**64 for v in [*values, info.max // 3]], np.uint64).astype(dtype)
    values = [0, -0.0, 1, -1, 0.1, 2.5, -7, 300, 60000, np.inf, -np.inf, np.nan]
    return np.array(values).astype(dtype)


LEFT = {t: np.repeat(samples(t), COUNT) for t in TYPES}
RIGHT = {t: np.tile(samples(t), COUNT) for t in TYPES}
ARRAYS = [*LEFT.values(), *RIGHT.values()]
TENSORS = [placeholder(f"X{n}", COUNT**2, x.dtype) for n, x in enumerate(ARRAYS)]


class Operands:
    """What a case computes with, in NumPy or in tkernel."""

    def __init__(self, library, arrays, index, size):
        self.np, self.i, self.n = library, index, size
        self.left = dict(zip(TYPES, arrays[: len(TYPES)], strict=True))
        self.right = dict(zip(TYPES, arrays[len(TYPES) :], strict=True))
        self.c = self.right[np.int8] > 1


def power(o, a, b):
    """NumPy refuses a whole array for one negative exponent."""
    is_signed = hasattr(b, "astype") and re.fullmatch(r"i(nt)?(8|16|32|64)|index", str(b.dtype))
    if isinstance(a, np.ndarray) and a.dtype == bool:  # where ** 2 takes a shortcut to an int8
        return np.power(a, b & 63 if is_signed else b)
    return a ** (b & 63 if is_signed else b)


SIGNS = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne"
BINARY = {name: lambda o, a, b, name=name: getattr(operator, name)(a, b) for name in SIGNS.split()}
FUNCTIONS = {
    "maximum": lambda o, a, b: o.np.maximum(a, b),
    "minimum": lambda o, a, b: o.np.minimum(a, b),
    "atan2": lambda o, a, b: o.np.atan2(a, b),
    "where": lambda o, a, b: o.np.where(o.c, a, b),
}
BINARY |= FUNCTIONS | {"pow": power}
NUMBERS = [True, 2, -1, 0, 300, 2**63, 0.1, 0.5, np.True_, np.int32(2), np.uint64(3)]
NUMBERS += [np.float16(0.1), np.float64(0.1), np.array(-3, np.int8)]

cases, sampled = {}, set()


def add_pair(words, operands, names=BINARY, has_number=False):
    for name in names:
        cases[f"{name}({words})"] = lambda o, f=BINARY[name]: f(o, *operands(o))
        if has_number or name in ("pow", "atan2"):
            sampled.add(f"{name}({words})")


def add_both_ways(words, operands, **options):
    add_pair(words, operands, **options)
    add_pair(f"{words}, swapped", lambda o: operands(o)[::-1], **options)


for a, b in itertools.product(TYPES, repeat=2):
    add_pair(f"{a.__name__}, {b.__name__}", lambda o, a=a, b=b: (o.left[a], o.right[b]))
for a, b in itertools.product(NUMBERS, repeat=2):
    add_pair(f"{a!r}, {b!r}", lambda o, a=a, b=b: (a, b), FUNCTIONS, has_number=True)
for a, b in itertools.product((0.0, -0.0), repeat=2):
    cases[f"atan2 of {a} and {b}"] = lambda o, a=a, b=b: o.np.atan2(a, b)
for t in TYPES:
    name = t.__name__
    for number in NUMBERS:
        if t is not BF16 or type(number) not in (int, float):  # ml_dtypes has no weak numbers
            add_both_ways(
                f"{name}, {number!r}", lambda o, t=t, n=number: (o.left[t], n), has_number=True
            )
    add_both_ways(f"{name}, index", lambda o, t=t: (o.left[t], o.i - 9))
    for f in (operator.neg, operator.abs, operator.invert):
        cases[f"{f.__name__}({name})"] = lambda o, t=t, f=f: f(o.left[t])
    for f in ("sqrt", "exp", "floor", "ceil", "rint"):
        cases[f"{f}({name})"] = lambda o, t=t, f=f: getattr(o.np, f)(o.left[t])
    cases[f"{name} / sqrt(2)"] = lambda o, t=t: o.left[t] / o.np.sqrt(2)
    cases[f"{name} * where(c, .1, .2)"] = lambda o, t=t: o.left[t] * o.np.where(o.c, 0.1, 0.2)
    cases[f"{name} * where(c, 2, 300)"] = lambda o, t=t: o.left[t] * o.np.where(o.c, 2, 300)
    cases[f"{name} * np.int32(2)"] = lambda o, t=t: o.left[t] * np.int32(2)
    cases[f"{name} > -n"] = lambda o, t=t: o.left[t] > -o.n
    if t is not BF16:
        cases[f"{name} / n"] = lambda o, t=t: o.left[t] / o.n
        cases[f"{name} * -n ** -0.5"] = lambda o, t=t: o.left[t] * -(o.n**-0.5)
        cases[f"{name} / sqrt(n)"] = lambda o, t=t: o.left[t] / o.np.sqrt(o.n)

# What tkernel refuses though NumPy has a value, as the manual lists it.
REFUSALS = re.compile(
    r"'(//|%)' does not take b?f|'\*\*' does not take u|does not take two bools"
    r"|no integer holds both|does not fit in"
)
size, in_numpy = tkernel.size("n"), Operands(np, ARRAYS, np.arange(COUNT**2), 1000)
counts, problems = collections.Counter(), []


def in_tkernel(i):
    return Operands(tkernel, [tensor[i] for tensor in TENSORS], i, size)


def expected_of(case):
    try:
        return np.broadcast_to(case(in_numpy), COUNT**2)
    except (TypeError, OverflowError, ValueError):
        return None


def accepted(name, expected, o):
    try:
        value = cases[name](o)
    except tkernel.CompileError as error:
        if expected is not None and not REFUSALS.search(str(error)):
            problems.append(f"{name}: {error}")
        return None
    if expected is None:
        # These are exact, where NumPy finds no type for the number.
        if not re.match(r"(lt|le|gt|ge|eq|ne|truediv)\(bool, 9223", name):
            problems.append(f"{name}: NumPy refuses it")
    elif NAMES[value.dtype] != expected.dtype:
        problems.append(f"{name}: {value.dtype}, but NumPy gives {expected.dtype}")
    return value


def chosen(values, k, first=0):
    """values[k], so that one stage holds them all."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    lower, upper = chosen(values[:half], k, first), chosen(values[half:], k, first + half)
    return tkernel.where(k < first + half, lower, upper)


def compare(name, got, expected):
    wanted = expected.astype(got.dtype)
    is_right = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    if got.dtype == float and re.match(r"pow|atan2|exp", name):
        is_right |= np.isclose(got, wanted, 2 * float(ml_dtypes.finfo(expected.dtype).eps), 0)
    if not re.match(r"maximum|minimum", name):  # of two zeros, NumPy gives either
        is_right &= (np.signbit(got) == np.signbit(wanted)) | np.isnan(got)
    for at in np.flatnonzero(~is_right)[:1]:
        problems.append(f"{name}: element {at} is {got[at]!r}, but NumPy gives {wanted[at]!r}")


def check(batch, wide):
    """`wide` holds each result exactly."""
    kept = []

    def body(k, i):
        o = in_tkernel(i)
        values = [(name, expected, accepted(name, expected, o)) for name, expected in batch]
        kept.extend(each for each in values if each[2] is not None)
        result = chosen([value.astype(wide) for *_, value in kept], k)
        # A condition that needs every element keeps the loads out of the branches.
        elements = [*o.left.values(), *o.right.values()]
        return tkernel.where(sum(x == x for x in elements) > 0, result, 0)  # noqa: PLR0124

    stage = compute("Y", ("K", COUNT**2), body)
    function = kernel("f", [*TENSORS, size, stage])
    function.schedule().loops(stage)
    got = np.zeros((len(kept), COUNT**2), wide)
    tkernel.compile(function, cache=False)(*ARRAYS, 1000, got)
    for row, (name, expected, _) in zip(got, kept, strict=True):
        compare(name, row, expected)
    counts["compared"] += len(kept)


batches = {np.float64: [], np.int64: []}
anywhere = in_tkernel(tkernel.reduce_axis("i", 1))
for n, (name, case) in enumerate(cases.items()):
    expected = expected_of(case)
    if expected is None or (name in sampled and n % 17 and "--all" not in sys.argv):
        accepted(name, expected, anywhere)
    else:
        batches[np.int64 if expected.dtype.kind in "biu" else np.float64].append((name, expected))
for wide, batch in batches.items():
    for first in range(0, len(batch), 1000):
        check(batch[first : first + 1000], wide)
assert not problems, "\n".join([f"{len(problems)} problems", *problems])
assert counts["compared"] > 3500, counts
