# RUN: %venv %s %t
"""`where` reads only its chosen side, in text that grows with the expression and no faster."""

import random

import numpy as np
import tkernel
from harness import same
from support import raises, ramp
from tkernel import compute, kernel, placeholder, where

M, X = placeholder("M", ("n", "k"), bool), placeholder("X", ("n", "k"))

CHAINS = {
    "both sides": lambda acc, m, x, where: where(m, acc + x, acc),
    "one side": lambda acc, m, x, where: where(m, x, acc),
    "its own condition": lambda acc, m, x, where: where(acc < 50, acc + x, 0),
    "nested": lambda acc, m, x, where: where(m, where(x > 2, acc + x, acc), acc),
    "not every side": lambda acc, m, x, where: where(m, acc + x, where(x > 0, acc - x, 0)),
    "two choices": lambda acc, m, x, where: where(m, acc, 0) + where(x > 2, x, acc),
}


def chain(step, length, m, x, where):
    acc = x(0)
    for k in range(length):
        acc = step(acc, m(k), x(k), where)
    return acc


def chain_kernel(step, length):
    Y = compute(
        "Y", "n", lambda i: chain(step, length, lambda k: M[i, k], lambda k: X[i, k], where)
    )
    return kernel("f", [M, X, Y])


generator = np.random.default_rng(0)
m, x = generator.random((19, 400)) < 0.5, generator.integers(0, 5, (19, 400)).astype(np.float32)
y = np.zeros(19, np.float32)
for name, step in CHAINS.items():
    short, long = (str(chain_kernel(step, length)).count("\n") for length in (100, 200))
    assert long < 2.1 * short and long < 200 * 100, (name, short, long)
    tkernel.compile(chain_kernel(step, 8))(m, x, y)
    same(y, chain(step, 8, lambda k: m[:, k], lambda k: x[:, k], np.where))

step = CHAINS["both sides"]
Y = compute("Y", "n", lambda i: chain(step, 400, lambda k: i > k % 7, lambda k: X[i, k % 3], where))
tkernel.compile(kernel("f", [X, Y]))(x, y)
same(y, chain(step, 400, lambda k: np.arange(19) > k % 7, lambda k: x[:, k % 3], np.where))

# No walk recurses: not writing, printing, comparing, hashing or freeing.
function = chain_kernel(CHAINS["one side"], 10_000)
value = function.stages[0].value
assert str(function).count("\n") < 10_000 * 20 and repr(value) and {value: 1}[value]
assert isinstance(value == value, tkernel.Expr)  # noqa: PLR0124
del function, value
extent = tkernel.size("n")
for _ in range(1000):
    extent = where(extent > 1, extent - 1, extent)
assert str(
    kernel("f", [X, compute("Y", (), lambda: tkernel.sum(1, tkernel.reduce_axis("r", extent)))])
)

# Each guard reaches the proof of bounds, which would refuse these loads without it.
A = placeholder("A", "n")
(n,) = A.shape


def shared(i, count):
    before = A[i - 1]
    return sum(where(i > k, before, 0) for k in range(count))


stages = [
    compute(
        "nested", n, lambda i: where(i == 0, 0, where(i + 1 < n, A[i - 1] + A[i + 1], A[i - 1]))
    ),
    compute("few", n, lambda i: shared(i, 2)),
    compute("many", n, lambda i: shared(i, 6)),
]
a, outputs = ramp(8) + 1, np.zeros((3, 8), np.float32)
tkernel.compile(kernel("f", [A, *stages]))(a, *outputs)
before, after = np.roll(a, 1), np.float32([*a[1:], 0])
same(outputs[0], np.where(ramp(8) == 0, 0, before + after))
same(outputs[1:], before * np.minimum(ramp(8), np.float32([[2], [6]])))


# Random graphs with shared parts. Each load goes through an index of its own, which is made wild
# wherever the load is not needed, and every index is checked.
def lazily(graph, row, needed):
    known = {}

    def value(at):
        if at not in known:
            kind, *parts = graph[at]
            if kind == "load":
                needed.add(at)
                known[at] = int(row[at])
            elif kind == "add":
                known[at] = value(parts[0]) + value(parts[1])
            else:
                known[at] = value(parts[1] if value(parts[0]) & 1 else parts[2])
        return known[at]

    return value(len(graph) - 1)


def as_expression(graph, load):
    values = []
    for at, (kind, *parts) in enumerate(graph):
        c, a, b = (values[part] for part in parts) if parts else (None,) * 3
        values.append(
            load(at) if kind == "load" else c + a if kind == "add" else where(c & 1, a, b)
        )
    return values[-1]


ROWS, LOADS, GRAPHS = 64, 6, 12
draw = random.Random(0)
graphs = []
for _ in range(GRAPHS):
    graph = [("load",)] * LOADS
    for at in range(LOADS, 16):
        graph.append((draw.choice(["where"] * 4 + ["add"]), *draw.choices(range(at), k=3)))
    graph += [("where", draw.randrange(LOADS), at - 1, draw.randrange(at)) for at in range(16, 22)]
    graphs.append(graph)
table = generator.integers(0, 100, (ROWS, LOADS))
ids, expected = np.full((GRAPHS, ROWS, LOADS), 1 << 40), np.zeros((GRAPHS, ROWS), np.int64)
for g, row in np.ndindex(GRAPHS, ROWS):
    needed = set()
    expected[g, row] = lazily(graphs[g], table[row], needed)
    ids[g, row, list(needed)] = row
assert (ids != 1 << 40).mean() < 0.9
T, Ids = placeholder("T", table.shape, "i64"), placeholder("Ids", ids.shape, "i64")
stages = [
    compute(f"Y{g}", ROWS, lambda i, g=g: as_expression(graphs[g], lambda at: T[Ids[g, i, at], at]))
    for g in range(GRAPHS)
]
function, got = kernel("f", [T, Ids, *stages]), np.zeros_like(expected)
list(map(function.schedule().loops, stages))
tkernel.compile(function, bounds_checks=True)(table, ids, *got)
same(got, expected)

# An assertion is guarded as a load is.
E = placeholder("E", "n", "i32")
guarded = compute("guarded", "n", lambda i: where(E[i] >= 0, 2 ** E[i], -1))
bare = compute("bare", "n", lambda i: 2 ** E[i])
module = tkernel.compile([kernel(stage.name, [E, stage]) for stage in (guarded, bare)])
e, y = np.int32([3, -1, 0]), np.zeros(3, np.int32)
module["guarded"](e, y)
same(y, np.int32([8, -1, 1]))
with raises(
    tkernel.ArgumentError, "an integer cannot be raised to a negative power", "choices.py:"
):
    module["bare"](e, y)

# Here a value is needed to know whether it is needed, so each step would take two copies of it.
with raises(tkernel.CompileError, "too many of the conditions under which it is itself needed"):
    chain_kernel(lambda acc, m, x, where: where(where(m, acc, 0) > 0, acc + x, 0), 20)
