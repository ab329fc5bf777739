"""Usage: doubts_random.py FIRST_SEED END_SEED

Indices that are not affine, or come from data: what the call does is compared with enumeration.
"""

import collections
import itertools
import operator
import sys

import numpy as np
import tk
from random_indices import BINARY, Value, Writer, toward_zero, unsigned

NONLINEAR = {
    "muli": operator.mul,
    "divsi": toward_zero,
    "remsi": lambda x, y: x - y * toward_zero(x, y),
    "divui": lambda x, y: unsigned(x) // unsigned(y),
    "remui": lambda x, y: unsigned(x) % unsigned(y),
    "andi": operator.and_,
}
DATA = [3, -1, 0, 7, 2, 2, 40, 1, 5, 2**63 - 1, -(2**63), 4]
WORDS = ("past the end", "before the start", "out of bounds")
BUFFERS = "%A: memref<?xi32>, %D: memref<3x4xindex>"


def loaded(w, name):
    """An element of D, in the row that the call chooses."""
    column = w.apply(NONLINEAR, "remui", Value(f"%{name}", lambda v: v[name]), w.constant(4))
    text = f"memref.load %D[%row, {column.name}] : memref<3x4xindex>"
    return w.emit(text, lambda v: DATA[4 * v["row"] + column.of(v)])


def draw(w, loops, depth=2):
    choice = w.random.random()
    if depth == 0:
        return loaded(w, w.random.choice([*loops, "n"])) if choice < 0.2 else w.index(loops, 0)
    x = draw(w, loops, depth - 1)
    if choice < 0.5:
        name = w.random.choice(["muli", "muli", *NONLINEAR])
        y = w.index(["n", "s"], 0)
        if name not in ("muli", "andi"):
            y = w.apply(BINARY, "maxsi", y, w.constant(1))
        return w.apply(NONLINEAR, name, x, y)
    y = draw(w, loops, w.random.randrange(depth))
    return w.apply(BINARY, w.random.choice(["addi", "addi", "addi", *BINARY]), x, y)


def guard_of(w, loops):
    if w.random.random() < 0.5:
        return w.emit("arith.constant true", lambda _: True)
    x, y = loaded(w, loops[-1]), w.index([*loops, "n"], 0)
    return w.emit(f"arith.cmpi slt, {x.name}, {y.name} : index", lambda v: x.of(v) < y.of(v))


def increments(w, kinds):
    """Adds one to A at a drawn index, in two loops. Gives the text, and the indices of a call."""
    w.lines += [f"tk.for %i in %n {kinds[0]} {{", f"tk.for %j in %s {kinds[1]} {{"]
    guard = guard_of(w, ["i", "j"])
    w.lines.append(f"scf.if {guard.name} {{")
    if w.random.random() < 0.4:
        i, j = w.random.sample([Value(f"%{x}", operator.itemgetter(x)) for x in "ij"], 2)
        start = w.apply(NONLINEAR, "muli", i, w.index(["n", "s", "m"], 0))
        index = w.apply(BINARY, "addi", start, w.apply(BINARY, "addi", j, draw(w, ["n"], 0)))
    else:
        index = draw(w, ["i", "j"])
    w.lines += [
        f"%old = memref.load %A[{index.name}] : memref<?xi32>",
        "%new = arith.addi %old, %one : i32",
        f"memref.store %new, %A[{index.name}] : memref<?xi32> }} }} }}",
    ]

    def touched(**call):
        points = [call | {"i": i, "j": j} for i in range(call["n"]) for j in range(call["s"])]
        return [index.of(v) for v in points if guard.of(v)]

    return w.function(f"{BUFFERS}, %n: index, %s: index, %m: index, %row: index"), touched


def check(seed, kinds, device):
    source, touched = increments(Writer(seed), kinds)
    try:
        module = tk.Module(source, device)
    except tk.Refused as refusal:
        assert any(word in str(refusal) for word in (*WORDS, "has a race")), f"{refusal}\n{source}"
        yield "error"
        return
    data = np.array(DATA, np.int64).reshape(3, 4)
    for size, n, s, m, row in itertools.product([0, 9, 70], [1, 5], [0, 3, 6], [-2, 4], range(3)):
        at = touched(n=n, s=s, m=m, row=row)
        fits = all(0 <= index < size for index in at)
        array, call = np.zeros(size, np.int32), (size, n, s, m, row)
        try:
            module(array, data, n, s, m, row)
        except tk.Refused as refusal:
            is_race = "has a race" in str(refusal) and len(set(at)) < len(at)
            is_overrun = any(word in str(refusal) for word in WORDS) and not fits
            assert is_race or is_overrun, f"{call}: {refusal}\n{source}"
            assert set(np.flatnonzero(array)) <= set(at), f"{call} wrote astray\n{source}"
            yield "refused"
            continue
        assert fits, f"{call} passed\n{source}"
        assert (array == np.bincount(at, minlength=size)).all(), f"{call}: {array}\n{source}"
        yield "passed"


# The simulator reports any race that was let through, and a vector would lose an increment.
WAYS = [
    (("", ""), "cpu"),
    (("", "vectorize"), "cpu"),
    (("parallel", ""), "sim-cuda"),
    (("blockIdx.x", "threadIdx.x"), "sim-cuda"),
]
counts = collections.Counter()
for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    print(seed, flush=True)
    counts.update(check(seed, *WAYS[seed % len(WAYS)]))
print(dict(counts))
assert min(counts["refused"], counts["passed"]) > counts.total() / 20
