"""Usage: proofs_random.py FIRST_SEED END_SEED"""

import collections
import itertools
import operator
import subprocess
import sys

import numpy as np
import tk
from random_indices import BINARY, BY_CONSTANT, Value, Writer


def compare(source, calls, outcome, words):
    """`outcome` tells of a call whether the accesses run, and whether it must be refused."""
    try:
        module = tk.Module(source, "cpu")
    except tk.Refused as refusal:
        assert any(word in str(refusal) for word in words), f"{refusal}\n{source}"
        for call in calls:
            runs, bad = outcome(*call)
            assert bad or not runs, f"{refusal}\nbut {call} is fine\n{source}"
        yield "error"
        return
    for size, *scalars in calls:
        array = np.zeros(size, np.int32)
        try:
            module(array, *scalars)
            refused = False
        except tk.Refused as refusal:
            assert any(word in str(refusal) for word in words) and not array.any(), refusal
            refused = True
        assert refused == outcome(size, *scalars)[1], f"{size, scalars}: {refused}\n{source}"
        yield "refused" if refused else "passed"


def check_bounds(seed):
    w = Writer(seed)
    w.lines += ["%m = tk.dim %A[0] : memref<?xi32>", "tk.for %i in %n {"]
    first, below = w.index(["i"], 0), w.index(["i", "n", "m"], 1)
    step = w.constant(w.random.randint(1, 3))
    w.lines.append(f"scf.for %j = {first.name} to {below.name} step {step.name} {{")
    variables = ["i", "j", "i", "j", "n", "m", "s"]
    guard, side = w.condition(variables, w.random.randrange(2)), w.random.random() < 0.5
    w.lines.append(f"scf.if {guard.name} {{" + ("" if side else "} else {"))
    index = w.index(variables, 2)
    w.lines.append(f"memref.store %one, %A[{index.name}] : memref<?xi32> }} }} }}")

    def outcome(m, n, s):
        touched = []
        for i in range(n):
            v = {"m": m, "n": n, "s": s, "i": i}
            for j in range(first.of(v), below.of(v), step.of(v)):
                v["j"] = j
                touched += [index.of(v)] if guard.of(v) == side else []
        return bool(touched), any(not 0 <= at < m for at in touched)

    calls = list(itertools.product([0, 1, 2, 5, 11], [-1, 0, 1, 2, 3, 6], [-3, 0, 1, 4]))
    source = w.function("%A: memref<?xi32>, %n: index, %s: index")
    return compare(source, calls, outcome, ["past the end", "before the start"])


def check_products(seed):
    """A flat index is least and greatest at corners of its loops, so its check is exact too."""
    w = Writer(seed)
    w.lines += ["%m = tk.dim %A[0] : memref<?xi32>", "tk.for %i in %n {"]
    first, below = w.index(["s"], 0), w.index(["n", "s"], 1)
    step = w.constant(w.random.randint(1, 3))
    w.lines.append(f"scf.for %j = {first.name} to {below.name} step {step.name} {{")
    index = w.index(["n", "s"], 0)
    for loop in w.random.sample("ij", 2):
        index = w.apply(
            BINARY, w.random.choice(["addi", "addi", "subi"]), w.index([loop], 0), index
        )
        if w.random.random() < 0.7:
            index = w.apply(BY_CONSTANT, "muli", index, w.index(["n", "s"], 0))
    w.lines.append(f"memref.store %one, %A[{index.name}] : memref<?xi32> }} }}")

    def outcome(m, n, s):
        v = {"n": n, "s": s}
        columns = range(first.of(v), below.of(v), step.of(v))
        touched = [index.of(v | {"i": i, "j": j}) for i in range(n) for j in columns]
        return bool(touched), any(not 0 <= at < m for at in touched)

    calls = list(itertools.product([0, 1, 5, 20, 90], [0, 1, 2, 3, 6], [-3, 0, 1, 4]))
    source = w.function("%A: memref<?xi32>, %n: index, %s: index")
    return compare(source, calls, outcome, ["past the end", "before the start"])


def check_huge_scalars(seed):
    """The index is in bounds only if the sum is 0, so the call must find the exact sum's sign."""
    w = Writer(seed, fit=int)
    s, t = (Value(f"%{name}", operator.itemgetter(name)) for name in "st")
    factors = [w.constant(w.random.choice([1, -1, 3, -7, 2**31 + 1, -(2**35)])) for _ in range(2)]
    x, y = (w.apply(BY_CONSTANT, "muli", *both) for both in zip((s, t), factors, strict=True))
    total = w.apply(BINARY, "addi", x, y)
    total = w.apply(BY_CONSTANT, "floordivsi", total, w.constant(w.random.choice([1, 5, 2**33])))
    total = w.apply(BINARY, "subi", total, s)
    zero = w.constant(0)
    w.lines.append(f"memref.store %one, %A[{total.name}] : memref<?xi32>")
    edges = [-(2**63), -(2**62), -(2**24) - 1, -1, 0, 1, 2**48, 2**63 - 2, 2**63 - 1]
    # The kernel's own sum may overflow, so it must not run: a last assertion stops every call.
    w.lines += [f"%go = arith.cmpi eq, %stop, {zero.name} : index", 'cf.assert %go, "stopped"']
    source = w.function("%A: memref<?xi32>, %s: index, %t: index, %stop: index")
    module = tk.Module(source, "cpu")
    for s, t in itertools.product(edges, edges):
        refused = None
        try:
            module(np.zeros(1, np.int32), s, t, 1)
        except tk.Refused as refusal:
            refused = "before the start" in str(refusal)
            assert ("stopped" in str(refusal)) == (total.of({"s": s, "t": t}) == 0), refusal
        assert refused == (total.of({"s": s, "t": t}) < 0), f"{s, t}: {refused}\n{source}"
        yield "refused" if refused else "passed"


def check_races(seed):
    w = Writer(seed)
    w.lines.append("tk.for %i in %n parallel {")
    middle = w.constant(500)
    read, written = (w.apply(BINARY, "addi", w.index(["i", "i", "s"], 2), middle) for _ in range(2))
    guard = w.condition(["i", "n", "s"], 0)
    w.lines += [
        f"%x = memref.load %A[{read.name}] : memref<?xi32>",
        f"scf.if {guard.name} {{ memref.store %one, %A[{written.name}] : memref<?xi32> }} }}",
    ]

    def outcome(_, n, s):
        iterations = [{"i": i, "n": n, "s": s} for i in range(n)]
        pairs = [(a, b) for a, b in itertools.permutations(iterations, 2) if guard.of(a)]
        bad = any(
            written.of(a) == read.of(b) or (guard.of(b) and written.of(a) == written.of(b))
            for a, b in pairs
        )
        # An error needs only that each long loop has a race.
        return n > 64 and sum(map(guard.of, iterations)) > 1 and guard.of(iterations[-1]), bad

    calls = list(itertools.product([5000], [0, 1, 2, 3, 7, 66], [-3, 0, 1, 2, 9]))
    source = w.function("%A: memref<?xi32>, %n: index, %s: index")
    return compare(source, calls, outcome, ["has a race"])


def check_barriers(seed):
    """Four threads run accesses, barriers and serial loops, so the sizes decide at compile time."""
    w = Writer(seed)

    def statements(variables):
        for _ in range(w.random.randint(2, 4)):
            kind = w.random.choice(["load", "store", "barrier", "barrier", "loop"])
            if kind == "barrier":
                w.lines.append("tk.barrier")
                yield kind, None
            elif kind == "loop" and len(variables) < 3:
                name, trips = f"k{len(variables)}", w.random.randint(1, 3)
                w.lines.append(f"tk.for %{name} in {trips} {{")
                yield kind, (name, trips, list(statements([*variables, name])))
                w.lines.append("}")
            else:
                at = w.apply(BINARY, "addi", w.index(variables[:1], 0), w.index(variables, 0))
                thread = Value("%t", operator.itemgetter("t"))
                if w.random.random() < 0.8:
                    at = w.apply(BINARY, "addi", thread, w.index(variables[-1:], 0))
                access = f"%A[{at.name}] : memref<99xi32>"
                store = kind == "store"
                text = "memref.store %one," if store else f"%x{len(w.lines)} = memref.load"
                w.lines.append(f"{text} {access}")
                yield "store" if store else "load", at

    def trace(program, v):
        for kind, detail in program:
            if kind == "loop":
                for k in range(detail[1]):
                    yield from trace(detail[2], v | {detail[0]: k})
            else:
                yield kind, detail and detail.of(v)

    w.lines.append("tk.for %t in 4 threadIdx.x {")
    program = list(statements(["t"]))
    w.lines.append("}")
    threads, written = collections.defaultdict(set), set()
    for t in range(4):
        phase = 0
        for kind, at in trace(program, {"t": t}):
            phase += kind == "barrier"
            threads[phase, at].add(t)
            written |= {(phase, at)} if kind == "store" else set()
    races = any(len(threads[place]) > 1 for place in written)
    source = w.function("%A: memref<99xi32>")
    done = subprocess.run(
        ["tk-opt", "--tk-prove-races"], input=source, capture_output=True, text=True
    )
    assert (done.returncode, "has a race" in done.stderr) == (races, races), done.stderr + source
    yield "refused" if races else "passed"


for check in (check_bounds, check_products, check_huge_scalars, check_races, check_barriers):
    counts = collections.Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        print(check.__name__, seed, flush=True)
        counts.update(check(seed))
    print(dict(counts))
    assert min(counts["refused"], counts["passed"]) > counts.total() / 20
