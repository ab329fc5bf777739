"""constants.py TARGET [TYPE...]: checks float ops whose operands a compiler or a driver can know.

Each is tempted to fold x * 0 or x - x, which is wrong for inf, NaN or a zero's sign.
"""

import sys

import numpy as np
from harness import BF16, F16, F32, F64, Case, Report, Wide, call, integer_type, run, same_floats

CONSTANTS = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]
ARGUMENTS = [*CONSTANTS, 2.0, -0.5]


def extremum(function, zero):
    """Of two zeros, `zero` tells whether the result is negative."""
    return lambda x, y: np.where(
        (x == 0) & (y == 0), np.where(zero(np.signbit(x), np.signbit(y)), -0.0, 0.0), function(x, y)
    )


ARITHMETIC = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
OPS = ARITHMETIC | {
    "maximumf": extremum(np.maximum, np.logical_and),
    "minimumf": extremum(np.minimum, np.logical_or),
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
COMPARISONS = {"oeq": np.equal, "une": np.not_equal, "olt": np.less, "oge": np.greater_equal}

# Each makes a %z that is +0 once a loop is unrolled, or a store is forwarded to its load.
LATE_ZEROS = {
    "index": "%j = arith.index_cast %k : index to i32\n%z = arith.sitofp %j : i32 to {t}",
    "bits": "%j = arith.index_cast %k : index to {i}\n%z = arith.bitcast %j : {i} to {t}",
    "select": """%is_first = arith.cmpi eq, %k, %c0 : index
        %chosen = arith.select %is_first, %one, %two : {t}
        %z = arith.subf %chosen, %one : {t}""",
    "counter": "%z = arith.subf %count, %one : {t}",
    "stored": """%cells = tk.alloc local : memref<2x{t}>
        memref.store %one, %cells[%c0] : memref<2x{t}>
        memref.store %two, %cells[%c1] : memref<2x{t}>
        %cell = memref.load %cells[%k] : memref<2x{t}>
        %z = arith.subf %cell, %one : {t}""",
}
FIRST_OF_TWO_TRIPS = """
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %one = arith.constant 1.0 : {t}
    %two = arith.constant 2.0 : {t}
    %r, %last = scf.for %k = %c0 to %c2 step %c1
        iter_args(%kept = %x, %count = %one) -> ({t}, {t}) {{
      {zero}
      %v = arith.{op} %z, %x : {t}
      %keeps = arith.cmpi eq, %k, %c0 : index
      %next = arith.select %keeps, %v, %kept : {t}
      %more = arith.addf %count, %one : {t}
      scf.yield %next, %more : {t}, {t}
    }}"""


def checks(kind):
    """Each is a body that makes %r from %x, and what that is for ARGUMENTS."""
    x, t = np.array(ARGUMENTS, Wide), kind.name

    def constant(name, value):
        return f"%{name} = arith.constant 0x{int(kind.encode([value])[0]):X} : {t}\n"

    for op, oracle in OPS.items():
        yield f"%r = arith.{op} %x, %x : {t}", oracle(x, x)
        for c in CONSTANTS:
            yield constant("c", c) + f"%r = arith.{op} %x, %c : {t}", oracle(x, c)
            if op in ("subf", "divf"):
                yield constant("c", c) + f"%r = arith.{op} %c, %x : {t}", oracle(c, x)
    for predicate, oracle in COMPARISONS.items():
        for other, c in (("%x", x), ("%c", np.inf), ("%c", 0.0)):
            test = f"%is = arith.cmpf {predicate}, %x, {other} : {t}\n"
            choice = f"%r = arith.select %is, %x, %c : {t}"
            fill = 0.0 if other == "%x" else c
            yield constant("c", fill) + test + choice, np.where(oracle(x, c), x, fill)
    for c in (0.0, -0.0):
        yield constant("c", c) + f"%r = math.fma %x, %c, %x : {t}", x * c + x
        yield constant("c", c) + f"%r = math.fma %x, %x, %c : {t}", x * x + c
        yield constant("c", c) + f"%r = math.fma %c, %c, %x : {t}", c * c + x
        yield constant("c", c) + f"%r = math.copysign %c, %x : {t}", np.copysign(c, x)
    yield f"%n = arith.negf %x : {t}\n%r = arith.addf %n, %x : {t}", -x + x
    for narrow in [other for other in (F16, F32) if other.width < kind.width]:
        there = f"%m = arith.mulf %x, %c : {t}\n%n = arith.truncf %m : {t} to {narrow.name}\n"
        back = f"%r = arith.extf %n : {narrow.name} to {t}"
        yield constant("c", 1 + kind.ulp(Wide(1))) + there + back, x
    for zero in LATE_ZEROS.values():
        for op in ("subf", "mulf", "divf"):
            made = zero.format(t=t, i=integer_type(t))
            yield FIRST_OF_TWO_TRIPS.format(t=t, zero=made, op=op), ARITHMETIC[op](0.0, x)


def main(target, *names, call=call):
    kinds = [kind for kind in (F16, BF16, F32, F64) if kind.name in names or not names]
    all_checks = [(kind, *check) for kind in kinds for check in checks(kind)]
    cases = [
        Case(body, kind.name, [(kind.name, kind.encode(ARGUMENTS))]) for kind, body, _ in all_checks
    ]
    report = Report()
    for (kind, body, expected), bits in zip(all_checks, run(cases, target, call), strict=True):
        got = kind.decode(bits)
        right = same_floats(got, expected)
        if "numf" in body:  # either zero, if both operands are zeros
            right |= (got == 0) & (expected == 0)
        if "copysign" in body:  # the sign of a NaN is lost on the way in
            right |= np.isnan(ARGUMENTS)
        report.expect(" ".join(body.split()), right, [ARGUMENTS], got, expected)
    report.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
