# RUN: %python %s 0 12
"""Random programs of slices, updates, loops and branches: no tensor changes while it is needed."""

import random
import sys

import numpy as np
import tk

T, HALF = "tensor<8xi32>", "tensor<4xi32>"
MAPS = '{indexing_maps = [#each, #each], iterator_types = ["parallel"]}'


class Program:
    """Each op is written twice, as MLIR and as Python on arrays that never change."""

    def __init__(self, seed):
        self.rng, self.mlir, self.python, self.count = random.Random(seed), [], [], 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def write(self, depth, mlir, python=None):
        self.mlir.append(mlir)
        if python:
            self.python.append(" " * depth + python)

    def pick(self, values):
        return self.rng.choice(values[-3:] if self.rng.random() < 0.7 else values)

    def element(self, depth, tensors):
        e, x, at = self.name(), self.pick(tensors), self.rng.randrange(4)
        self.write(depth, f"%{e} = tensor.extract %{x}[%c{at}] : {T}", f"{e} = {x}[{at}]")
        return e

    def condition(self, depth, tensors):
        c, e = self.name(), self.element(depth, tensors)
        self.write(depth, f"%{c} = arith.trunci %{e} : i32 to i1", f"{c} = {e} & 1")
        return c

    def block(self, depth, tensors, halves, length):
        tensors, halves = list(tensors), list(halves)
        for _ in range(length):
            self.op(depth, tensors, halves)
        return tensors

    def op(self, depth, tensors, halves):
        kinds = ["add", "onto", "onto", "insert", "slice", "slice", "patch", "patch", "select"]
        kind = self.rng.choice(kinds + ["if", "for", "while"] * (depth < 2))
        r, x, y, at = self.name(), self.pick(tensors), self.pick(tensors), self.rng.randrange(4)
        if kind == "slice" or (kind == "patch" and not halves):
            text = f"%{r} = tensor.extract_slice %{x}[{at}] [4] [1] : {T} to {HALF}"
            self.write(depth, text, f"{r} = {x}[{at}:{at + 4}]")
            halves.append(r)
            return
        if kind in ("if", "for", "while"):
            tensors += self.control(depth, kind, tensors, halves)
            return
        if kind == "add":
            self.write(depth, f"%{r} = arith.addi %{x}, %{y} : {T}", f"{r} = {x} + {y}")
        elif kind == "onto":
            body = "^bb0(%p: i32, %q: i32): %s = arith.subi %p, %q : i32 linalg.yield %s : i32"
            text = (
                f"%{r} = linalg.generic {MAPS} ins(%{x} : {T}) outs(%{y} : {T}) {{{body}}} -> {T}"
            )
            self.write(depth, text, f"{r} = {x} - {y}")
        elif kind == "insert":
            e = self.element(depth, tensors)
            text = f"%{r} = tensor.insert %{e} into %{x}[%c{at}] : {T}"
            self.write(depth, text, f"{r} = {x}.copy(); {r}[{at}] = {e}")
        elif kind == "patch":
            h = self.pick(halves)
            text = f"%{r} = tensor.insert_slice %{h} into %{x}[{at}] [4] [1] : {HALF} into {T}"
            self.write(depth, text, f"{r} = {x}.copy(); {r}[{at}:{at + 4}] = {h}")
        else:
            c = self.condition(depth, tensors)
            text = f"%{r} = arith.select %{c}, %{x}, %{y} : {T}"
            self.write(depth, text, f"{r} = {x} if {c} else {y}")
        tensors.append(r)

    def control(self, depth, kind, tensors, halves):
        r, s, p, q, u, w, i = (self.name() for _ in range(7))
        x, y, pair = self.pick(tensors), self.pick(tensors), f"{T}, {T}"

        def region(arguments, length):
            inner = self.block(depth + 1, tensors + arguments, halves, length)
            return self.pick(inner), self.pick(inner)

        if kind == "if":
            c = self.condition(depth, tensors)
            for opening in (
                (f"%{r}, %{s} = scf.if %{c} -> ({pair}) {{", f"if {c}:"),
                ("else {", "else:"),
            ):
                self.write(depth, *opening)
                a, b = region([], 2)
                self.write(depth + 1, f"scf.yield %{a}, %{b} : {pair} }}", f"{r}, {s} = {a}, {b}")
            return [r, s]
        starts = f"%{p} = %{x}, %{q} = %{y}"
        self.write(depth, "", f"{p}, {q} = {x}, {y}")
        if kind == "for":
            loop = f"scf.for %{i} = %c0 to %c3 step %c1 iter_args({starts}) -> ({pair}) {{"
            self.write(depth, f"%{r}, %{s} = {loop}", "for _ in range(3):")
            a, b = region([p, q], 4)
            self.write(depth + 1, f"scf.yield %{a}, %{b} : {pair} }}", f"{p}, {q} = {a}, {b}")
            self.write(depth, "", f"{r}, {s} = {p}, {q}")
            return [r, s]
        types = f"{pair}, index"
        loop = f"scf.while ({starts}, %{i} = %c0) : ({types}) -> ({types}) {{"
        self.write(depth, f"%{r}, %{s}, %{i}end = {loop}", f"for {i} in range(3):")
        a, b = region([p, q], self.rng.choice([0, 2]))
        self.write(depth + 1, f"%{i}go = arith.cmpi slt, %{i}, %c2 : index")
        text = f"scf.condition(%{i}go) %{a}, %{b}, %{i} : {types} }} do {{"
        self.write(depth + 1, text, f"{r}, {s} = {u}, {w} = {a}, {b}")
        self.write(depth + 1, f"^bb0(%{u}: {T}, %{w}: {T}, %{i}: index):")
        a, b = region([u, w], 3)
        self.write(depth + 1, f"%{i}next = arith.addi %{i}, %c1 : index")
        text = f"scf.yield %{a}, %{b}, %{i}next : {types} }}"
        self.write(depth + 1, text, f"{p}, {q} = {a}, {b}")
        return [r, s]


for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    program = Program(seed)
    made = program.block(0, ["x", "y"], [], 9)
    returned = made[-1], made[-2], program.pick(made)
    source = "\n".join(
        [
            "#each = affine_map<(i) -> (i)>",
            f"func.func @f(%x: {T}, %y: {T}) -> ({T}, {T}, {T}) {{",
            *(f"%c{n} = arith.constant {n} : index" for n in range(4)),
            *program.mlir,
            f"return %{', %'.join(returned)} : {T}, {T}, {T} }}",
        ]
    )
    x, y = np.random.default_rng(seed).integers(-999, 999, (2, 8), np.int32)
    values, results = (
        {"x": x.copy(), "y": y.copy()},
        [tk.poison(8, dtype=np.int32) for _ in returned],
    )
    exec("\n".join(program.python), values)
    tk.Module(source, "cpu")(x, y, *results)
    expected = [values[name] for name in ("x", "y", *returned)]
    np.testing.assert_array_equal([x, y, *results], expected, f"seed {seed}\n{source}")
