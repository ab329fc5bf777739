"""Draws strided, divided and padded accesses and a tile for them, and compares with NumPy.

Usage: lanes.py FIRST_SEED COUNT. Each tensor lies against an unreadable page, once at each end.
"""

import random
import sys

import numpy as np
import tk
from fenced import fenced
from numpy.testing import assert_array_equal

TYPES = {"f32": np.float32, "f64": np.float64, "f16": np.float16, "i16": np.int16}
# The vector code for each is finished for this machine.
BASELINES = ["x86-64-v3", "x86-64-v4", "x86-64-v3", "x86-64-v2"]
OPS = {"+": "addi", "*": "muli", "//": "floordivsi", "%": "remsi"}
EXTENTS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14, 16, 17, 24, 31, 33]


def draw_index(rng, axis, other):
    """An axis's number, a constant in a list, or an operator with its operands."""
    k = rng.choice([2, 2, 3, 4, 5, 6, 7, 8])
    strided = ("*", axis, [k])
    forms = [strided, ("+", strided, other), ("+", axis, other), ("*", axis, [-1])]
    forms += [("//", axis, [k]), ("%", axis, [k]), ("*", ("//", axis, [k]), [k])]
    return rng.choice(forms) if rng.random() < 0.5 else axis


def evaluate(index, grid):
    if isinstance(index, tuple):
        x, y = (evaluate(part, grid) for part in index[1:])
        return {"+": np.add, "*": np.multiply, "//": np.floor_divide, "%": np.mod}[index[0]](x, y)
    return grid[index] if isinstance(index, int) else index[0]


class Case:
    """Y[i0, i1, i2] is the sum of a few loads from X, whose indices differ by constants."""

    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.name, self.lines = f"seed{seed}", []
        self.type = rng.choice(["f32", "f32", "f32", "f64", "f64", "f16", "i16"])
        self.is_dynamic = [rng.random() < 0.4 for _ in range(3)]
        self.shape = [rng.choice(EXTENTS) for _ in range(3)]
        axes = rng.sample(range(3), rng.choice([1, 2, 3, 3]))
        axes = sorted(axes) if rng.random() < 0.5 else axes
        indices = [draw_index(rng, axis, rng.randrange(3)) for axis in axes]
        self.pads = [rng.choice([0, 0, 0, 1, 2]) for _ in axes]
        self.filler = rng.choice([0, 0, -7])
        grid = np.indices(self.shape)
        starts = [
            -int(evaluate(i, grid).min()) - p for i, p in zip(indices, self.pads, strict=True)
        ]
        self.loads = [
            [("+", i, [s]) for i, s in zip(indices, [*starts[:-1], starts[-1] + tap], strict=True)]
            for tap in range(rng.choice([1, 1, 2, 3, 6]))
        ]
        self.source_is_dynamic = [rng.random() < 0.4 for _ in axes]
        self.source_shape = self.shape_read(grid)
        self.has_strides = seed % 7 == 0

    def shape_read(self, grid):
        ends = [int(evaluate(index, grid).max()) + 1 for index in self.loads[-1]]
        return [max(end - pad, 1) for end, pad in zip(ends, self.pads, strict=True)]

    def memref(self, shape, is_dynamic, has_strides=False):
        extents = ("?" if d else str(n) for n, d in zip(shape, is_dynamic, strict=True))
        layout = f", strided<[{', '.join('?' * len(shape))}], offset: ?>" * has_strides
        return f"memref<{'x'.join(extents)}x{self.type}{layout}>"

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def emit_index(self, index):
        if isinstance(index, tuple):
            x, y = (self.emit_index(part) for part in index[1:])
            return self.emit(f"arith.{OPS[index[0]]} {x}, {y} : index")
        if isinstance(index, int):
            return f"%i{index}"
        return self.emit(f"arith.constant {index[0]} : index")

    def emit_number(self, number):
        return self.emit(f"arith.constant {number}{'.0' * (self.type[0] == 'f')} : {self.type}")

    def emit_load(self, load, source):
        indices, inside = [self.emit_index(index) for index in load], None
        for d, index in enumerate(indices):
            for test in [f"sge, {index}, %zero", f"slt, {index}, %n{d}"] * bool(self.pads[d]):
                holds = self.emit(f"arith.cmpi {test} : index")
                inside = self.emit(f"arith.andi {inside}, {holds} : i1") if inside else holds
        text = f"memref.load %X[{', '.join(indices)}] : {source}"
        if not inside:
            return self.emit(text)
        filler = self.emit_number(self.filler)
        return self.emit(
            f"scf.if {inside} -> {self.type} {{ %x = {text}\n scf.yield %x : {self.type} }}"
            f" else {{ scf.yield {filler} : {self.type} }}"
        )

    def schedule(self):
        rng, loops = self.rng, ["%i0", "%i1", "%i2"]
        lines = ['%i0, %i1, %i2 = tk.loops "Y"']
        if rng.random() < 0.35:
            first = rng.randrange(2)
            last = rng.choice([first + 2, 3])
            lines.append(f"%f = tk.fuse {', '.join(loops[first:last])}")
            loops[first:last] = ["%f"]
        tile = []
        for loop in rng.sample(loops, min(len(loops), rng.choice([1, 2, 2]))):
            sizes = [2, 3, 4, 6, 7, 8] if tile else [3, 4, 7, 8, 8, 8, 14, 16, 16, 24]
            lines.append(f"{loop}o, {loop}n = tk.split {loop} by {rng.choice(sizes)}")
            lines.append(f"tk.{'unroll' if tile else 'vectorize'} {loop}n")
            loops[loops.index(loop)] = loop + "o"
            tile.insert(0, loop + "n")
        return "\n".join([*lines, "tk.reorder " + ", ".join(loops + tile)])

    def text(self):
        source = self.memref(self.source_shape, self.source_is_dynamic, self.has_strides)
        result = self.memref(self.shape, self.is_dynamic)
        total, kind = None, self.type[0]
        for weight, load in enumerate(self.loads, 1):
            x, factor = self.emit_load(load, source), self.emit_number(weight)
            x = self.emit(f"arith.mul{kind} {x}, {factor} : {self.type}")
            total = self.emit(f"arith.add{kind} {total}, {x} : {self.type}") if total else x
        extents = [f"%n{d} = tk.dim %X[{d}] : {source}" for d in range(len(self.pads))]
        return "\n".join([
            f"func.func @{self.name}(%X: {source}, %Y: {result}) {{",
            "%zero = arith.constant 0 : index", *extents,
            f'tk.compute "Y" %Y[%i0, %i1, %i2] : {result} {{', *self.lines,
            f"tk.yield {total} : {self.type} }}\nreturn }}",
            f"tk.schedule @{self.name} {{", self.schedule(), "}\n",
        ])  # fmt: skip

    def check(self, module, shape, at_end):
        grid = np.indices(shape)
        fitted = zip(self.shape_read(grid), self.source_shape, self.source_is_dynamic, strict=True)
        tight = not any(evaluate(i, grid).max() < 0 for i in self.loads[0])
        x = tk.numbers(*(a if d and tight else b for a, b, d in fitted), low=-90, high=90)
        x, expected = x.astype(TYPES[self.type]), np.zeros(shape)
        for weight, load in enumerate(self.loads, 1):
            at = [np.broadcast_to(evaluate(index, grid), shape) for index in load]
            inside = np.all([(i >= 0) & (i < n) for i, n in zip(at, x.shape, strict=True)], 0)
            expected += weight * np.where(inside, x[tuple(i * inside for i in at)], self.filler)
        y = fenced(tk.poison(*shape, dtype=x.dtype), at_end)
        x = fenced(x.T[::-1], at_end)[::-1].T if self.has_strides and at_end else fenced(x, at_end)
        module.call_in_place(x, y, function=self.name)
        assert_array_equal(y, expected, f"{self.name} with Y of {shape}")


def main(first, count):
    for seed in range(first, first + count):
        case = Case(seed)
        print(case.name, flush=True)
        target = "cpu:" + BASELINES[seed % len(BASELINES)]
        module = tk.Module(tk.lower_to_gpu(case.text(), target), "cpu")
        for attempt in range(12 if any(case.is_dynamic) else 2):
            sizes = zip(case.shape, case.is_dynamic, strict=True)
            shape = [case.rng.randint(1, n) if d and attempt > 1 else n for n, d in sizes]
            case.check(module, shape, attempt % 2)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
