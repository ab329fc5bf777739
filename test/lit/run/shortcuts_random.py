# RUN: %python %s 0 100
"""What is proved with no condition and no test is true, by enumeration.

Each buffer is just as large as its index needs in the last iteration, or one less or more. That is
where a proof by structure would go wrong. Usage: shortcuts_random.py FIRST_SEED COUNT
"""

import itertools
import operator
import random
import re
import subprocess
import sys


def unsigned(x):
    return x % 2**64


def toward_zero(x, y):
    return x // y if x >= 0 else -(-x // y)


BINARY = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}
BINARY |= {"minsi": min, "maxsi": max}
BY_CONSTANT = {
    "muli": operator.mul,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda x, y: -(-x // y),
    "divsi": toward_zero,
    "remsi": lambda x, y: x - y * toward_zero(x, y),
    "divui": lambda x, y: unsigned(x) // y,
    "remui": lambda x, y: unsigned(x) % y,
}
TESTS = {"slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge}
TESTS |= {"eq": operator.eq, "ult": lambda x, y: unsigned(x) < unsigned(y)}
OPS = BINARY | BY_CONSTANT | TESTS | {"select": lambda c, x, y: x if c else y}
LAST = {"i": ("subi", "n", 1), "j": ("subi", "m", 1)}


def draw_index(rng, depth, names="iijjnm"):
    """A tree of tuples, with names and numbers as its leaves."""
    kind = rng.random()
    if depth == 0 or kind < 0.15:
        return rng.choice([*names, rng.randint(0, 3)])
    x = draw_index(rng, depth - 1, names)
    if kind < 0.45:
        return rng.choice(list(BY_CONSTANT)), x, rng.randint(1, 4)
    y = draw_index(rng, depth - 1, names)
    if kind < 0.92:
        return rng.choice([*BINARY, "addi", "addi"]), x, y
    return "select", draw_test(rng, x, names), x, y


def draw_test(rng, x, names="iijjnm"):
    return rng.choice(list(TESTS)), x, draw_index(rng, 1, names)


def at_last(tree):
    return (tree[0], *map(at_last, tree[1:])) if isinstance(tree, tuple) else LAST.get(tree, tree)


def value(tree, names):
    if not isinstance(tree, tuple):
        return names.get(tree, tree)
    return (OPS[tree[0]](*(value(x, names) for x in tree[1:])) + 2**63) % 2**64 - 2**63


def emit(lines, tree):
    if isinstance(tree, str):
        return f"%{tree}"
    if isinstance(tree, int):
        text = f"constant {tree}"
    else:
        op = f"cmpi {tree[0]}," if tree[0] in TESTS else tree[0]
        text = f"{op} {', '.join([emit(lines, x) for x in tree[1:]])}"
    lines.append(f"%v{len(lines)} = arith.{text} : index")
    return f"%v{len(lines) - 1}"


def access(rng, lines):
    """Writes the body, and returns whether a call with n and m stays in bounds and has no race."""
    index, guard, holds = draw_index(rng, 3), None, rng.random() < 0.5
    if is_parallel := rng.random() < 0.3:
        within = rng.choice(["minsi", "remui"]), draw_index(rng, 1), rng.randint(1, 4)
        index = "addi", ("muli", "i", rng.randint(1, 4)), within
    extent = "addi", at_last(index), rng.choice([0, 1, 1, 1, 4])
    if rng.random() < 0.3:
        guard = draw_test(rng, index, "nm")
        extent = "addi", guard[2], rng.randint(0, 1)
    lines.append(f"%T = tk.alloc({emit(lines, extent)}) : memref<?xf32>")
    lines += [f"tk.for %i in %n {'parallel' * is_parallel} {{", "tk.for %j in %m {"]
    store = f"memref.store %x, %T[{emit(lines, index)}] : memref<?xf32>"
    if guard:
        store = f"scf.if {emit(lines, guard)} {{ {'' if holds else '} else {'} {store} }}"
    lines += [store, "}", "}"]

    def is_safe(n, m):
        points = [{"n": n, "m": m, "i": i, "j": j} for i in range(n) for j in range(m)]
        touched = {
            (value(index, v), v["i"]) for v in points if not guard or value(guard, v) == holds
        }
        if is_parallel and len(touched) > len(dict(touched)):
            return False
        return all(0 <= at < value(extent, {"n": n, "m": m}) for at, _ in touched)

    return is_safe


def view(rng, lines):
    """The same, for a stage that fills a reinterpreted buffer."""
    sizes = [draw_index(rng, rng.randint(0, 1), "nnm") for _ in range(3)]
    strides = [("muli", sizes[1], sizes[2]), sizes[2], 1]
    count, offset = ("muli", sizes[0], strides[0]), rng.choice([0, 0, 0, 1])
    if rng.random() < 0.3:
        strides[rng.randrange(3)] = rng.choice([0, 1, 2, "n", "m"])
    extents = rng.choice([[count, 1], [sizes[0], strides[0]], [("addi", count, 1), 1], ["n", "m"]])
    order = rng.sample(range(3), 3) if rng.random() < 0.3 else range(3)
    lists = [extents, [sizes[d] for d in order], [strides[d] for d in order]]
    spelled = [", ".join([emit(lines, x) for x in items]) for items in lists]
    kind = f"memref<?x?x?xf32, strided<[?, ?, ?], offset: {offset}>>"
    lines += [
        f"%T = tk.alloc({spelled[0]}) : memref<?x?xf32>",
        f"%V = memref.reinterpret_cast %T to offset: [{offset}], sizes: [{spelled[1]}], "
        f"strides: [{spelled[2]}] : memref<?x?xf32> to {kind}",
        f'tk.compute "V" %V[%i, %j, %k] : {kind} {{ tk.yield %x : f32 }}',
    ]

    def is_safe(n, m):
        (rows, columns), shape, steps = ([value(x, {"n": n, "m": m}) for x in s] for s in lists)
        points = itertools.product(*map(range, shape))
        touched = [offset + sum(map(operator.mul, point, steps)) for point in points]
        room = max(rows, 0) * max(columns, 0)
        return len(set(touched)) == len(touched) and all(0 <= at < room for at in touched)

    return is_safe


def draw(seed):
    rng, lines = random.Random(seed), []
    is_safe = rng.choice([access] * 4 + [view])(rng, lines)
    head = f"""func.func @f{seed}(%A: memref<?x?xf32>, %x: f32) {{
%n = tk.dim %A[0] : memref<?x?xf32>
%m = tk.dim %A[1] : memref<?x?xf32>"""
    return "\n".join([head, *lines, "return", "}\n"]), is_safe


def proved(cases, tool="tk-opt"):
    """The seeds of the functions that the proofs leave as they are."""
    command = [tool, "--tk-prove-bounds", "--tk-prove-races", "--split-input-file"]
    text = "// -----\n".join(source for source, _ in cases.values())
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    functions = {int(f.split("(")[0]): f for f in done.stdout.split("func.func @f")[1:]}
    return [
        seed
        for seed, function in functions.items()
        if not re.search(r"cf\.assert|tk\.expect", function)
        and all(function.count(w) == cases[seed][0].count(w) for w in ("tk.for", "parallel"))
    ]


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    cases = {seed: draw(seed) for seed in range(first, first + count)}
    seeds = proved(cases)
    for seed, n, m in itertools.product(seeds, range(6), range(6)):
        assert cases[seed][1](n, m), f"n = {n}, m = {m}\n{cases[seed][0]}"
    print(len(seeds), "of", count, "were proved")
    assert count / 5 < len(seeds) < count * 4 / 5
