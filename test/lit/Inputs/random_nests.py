"""Random functions on memrefs: affine nests and linalg's ops, over parts of their buffers."""

import itertools

import numpy as np
from random_functions import Function, listed, run, spell, typed, window


class NestFunction(Function):
    def __init__(self, rng, element):
        super().__init__(rng, element)
        self.roots, self.ranges = {}, {}  # each memref's buffer; the values that each index takes
        for _ in range(rng.randint(1, 3)):
            self.buffer()
        ops = [self.nest] * 6 + [self.subview] * 3 + [self.structured] * 2 + [self.parallel]
        for _ in range(rng.randint(0, 3)):
            rng.choice(ops)()
        self.nest()

    def memref(self, shape, dynamic, layout=""):
        return self.value(f"memref<{spell(shape, dynamic)}{self.element}{layout}>", shape, dynamic)

    def memrefs(self):
        return [x for x in self.visible if x in self.roots]

    def buffer(self, shape=None):
        rank = self.rng.choice([1, 1, 2, 2, 3])
        shape = shape or [
            self.rng.choice([1, 2, 3, 4, 5, 8, 9, 18][: 9 - rank]) for _ in range(rank)
        ]
        x = self.memref(shape, self.hide(shape))
        if self.roots and self.chance(0.25):
            extents = listed(self.fixed(n) for n in itertools.compress(shape, x.dynamic))
            text = f"memref.alloc({extents}) : {x.type}"
            self.define(x, text, lambda: np.full(shape, 2, self.dtype))
            self.write(f"linalg.fill ins({typed(self.constant(2, self.element))}) outs({typed(x)})")
        else:
            self.parameter(x, self.data(shape))
        self.roots[x] = x
        self.visible.append(x)
        return x

    def subview(self, x=None, shape=None):
        x = x or self.rng.choice(self.memrefs())
        shape = shape or [self.rng.choice([n, self.rng.randint(1, n)]) for n in x.shape]
        offsets, strides = [], []
        for whole, n in zip(x.shape, shape, strict=True):
            strides.append(self.rng.choice([s for s in (1, 1, 2) if (n - 1) * s < whole]))
            offsets.append(self.rng.randint(0, whole - (n - 1) * strides[-1] - 1))
        layout = f", strided<[{listed('?' * len(shape))}], offset: ?>"
        view = self.memref(shape, self.hide(shape), layout)
        starts = [
            self.fixed(n) if self.chance(self.dynamism / 2) else self.constant(n) for n in offsets
        ]
        sizes = [
            self.fixed(n) if hides else n for n, hides in zip(shape, view.dynamic, strict=True)
        ]
        where = f"[{listed(starts)}] [{listed(sizes)}] [{listed(map(self.constant, strides))}]"
        text = f"memref.subview {x}{where} : {x.type} to {view.type}"
        self.define(view, text, lambda a: a[window(offsets, shape, strides)], x)
        self.roots[view] = self.roots[x]
        self.visible.append(view)
        return view

    def apart_from(self, x):
        """A memref of the same shape, in another buffer."""
        for y in self.memrefs():
            fits = len(y.shape) == len(x.shape) and all(map(int.__ge__, y.shape, x.shape))
            if fits and self.roots[y] is not self.roots[x]:
                return y if y.shape == x.shape else self.subview(y, x.shape)
        return self.buffer(x.shape)

    def structured(self):
        out, kind = self.rng.choice(self.memrefs()), self.rng.choice(["fill", "copy", "sub"])
        if kind == "fill":
            inputs = [self.constant(self.rng.randint(-1, 1), self.element)]
        else:
            inputs = [self.apart_from(out)] + [out] * (kind == "sub")
        if kind == "copy" and self.chance(0.5):
            self.write(f"memref.copy {inputs[0]}, {out} : {inputs[0].type} to {out.type}")
        else:
            self.write(f"linalg.{kind} ins({typed(*inputs)}) outs({typed(out)})")

        def step(values):
            given = [values[x] for x in inputs]
            values[out][...] = self.exact(np.subtract(*given)) if kind == "sub" else given[0]

        self.steps.append(step)

    def parallel(self):
        out = self.rng.choice(self.memrefs())
        x, axes = self.apart_from(out), [self.value("index") for _ in out.shape]
        ends = [self.rng.choice([n, self.rng.randint(0, n)]) for n in out.shape]
        starts, strides = ([self.rng.choice(c) for _ in ends] for c in ([0, 0, 1], [1, 1, 2]))
        bounds = f"({listed(starts)}) to ({listed(ends)}) step ({listed(strides)})"
        self.write(f"affine.parallel ({listed(axes)}) = {bounds} {{")
        place = listed(axes), lambda values: tuple(values[axis] for axis in axes)
        with self.region() as steps:
            self.store(self.combine("sub", self.load(x, place), self.load(out, place)), out, place)
        self.write("}")

        def step(values):
            for at in itertools.product(*map(range, starts, ends, strides)):
                values.update(zip(axes, at, strict=True))
                run(steps, values)

        self.steps.append(step)

    # --- Accesses ---

    def counters(self):
        return [x for x in self.visible if x in self.ranges]

    def index(self, extent, unused):
        """An affine index below `extent`, as text and as a function. It prefers an unused loop."""
        counters = self.counters()
        if not counters or self.chance(0.1):
            n = self.rng.randrange(extent)
            return str(n), lambda _: n
        i = unused.pop(0) if unused and self.chance(0.85) else self.rng.choice(counters)
        terms = [(i, self.rng.choice([1] * 8 + [2, -1]))]
        terms += [(self.rng.choice(counters), self.rng.choice([1, 1, 2, -1]))] * self.chance(0.12)
        low, high = (
            sum(end(k * n for n in self.ranges[i]) for i, k in terms) for end in (min, max)
        )
        room = max(extent - 1 - (high - low), 0)
        shift = self.rng.choice([0, 0, self.rng.randint(0, room)]) - low
        shift = 0 if low >= 0 and high < extent and self.chance(0.7) else shift
        text = " + ".join(f"{i} * {k}" for i, k in terms) + f" + {shift}"

        def linear(values):
            return shift + sum(k * values[i] for i, k in terms)

        if high + shift < extent:
            return text, linear
        if self.chance(0.5):
            return f"({text} - 1) mod {extent}", lambda values: (linear(values) - 1) % extent
        divisor = (high + shift) // extent + 1
        return f"({text}) floordiv {divisor}", lambda values: linear(values) // divisor

    def place(self, x):
        unused = self.counters()
        if self.chance(0.3):
            self.rng.shuffle(unused)
        indices = [self.index(extent, unused) for extent in x.shape]
        return listed(text for text, _ in indices), lambda v: tuple(f(v) for _, f in indices)

    def load(self, x, place=None):
        (text, at), result = place or self.place(x), self.value(self.element)
        self.write(f"{result} = affine.load {x}[{text}] : {x.type}")
        self.steps.append(lambda values: values.update({result: values[x][at(values)]}))
        return result

    def store(self, value, x, place):
        def step(values):
            values[x][place[1](values)] = values[value]

        self.write(f"affine.store {value}, {x}[{place[0]}] : {x.type}")
        self.steps.append(step)

    def term(self, out):
        scalars = [x for x in self.visible if x.type == self.element]
        others = [x for x in self.memrefs() if self.roots[x] is not self.roots[out]]
        if scalars and self.chance(0.5):
            return self.rng.choice(scalars)
        if self.chance(0.15):
            return self.from_index(self.rng.choice(self.counters() or [self.constant(1)]))
        return self.load(self.rng.choice(others if others and self.chance(0.8) else self.memrefs()))

    def expression(self, out):
        x = self.term(out)
        kind = self.rng.choice(["add", "sub", "mul", None, None])
        return self.combine(kind, x, self.term(out)) if kind else x

    def statement(self, out):
        place, value = self.place(out), self.expression(out)
        if self.chance(0.5):
            operands = [self.load(out, place), value][:: self.rng.choice([1, 1, -1])]
            value = self.combine(self.rng.choice(["add", "add", "sub", "max"]), *operands)
        self.store(value, out, place)

    # --- Loops ---

    def bound(self, x, d, first):
        """The text of an upper bound, its value, and the most that it can be."""
        extent, counters = x.shape[d], self.counters()
        i = counters and self.rng.choice(counters)
        if i and max(self.ranges[i]) >= first and self.chance(0.15):
            text = f"min affine_map<(i) -> (i + 1, {extent})>({i})"
            return text, lambda v: min(v[i] + 1, extent), min(max(self.ranges[i]) + 1, extent)
        n = self.rng.choice([extent, extent, extent - 1, self.rng.randint(0, extent)])
        if x.dynamic[d] and x in self.parameters and n > first:
            whole = self.value("index")
            self.lines.insert(0, f"  {whole} = memref.dim {x}, {self.constant(d)} : {x.type}")
            return f"affine_map<()[n] -> (n - {extent - n})>()[{whole}]", lambda _: n, n
        return self.fixed(n) if self.chance(self.dynamism) else n, lambda _: n, n

    def loop(self, out, carries):
        level = len(self.counters())
        x = out if level < len(out.shape) else self.rng.choice(self.memrefs())
        first, stride = self.rng.choice([(0, 1)] * 6 + [(1, 1), (1, 1), (0, 2), (2, 3)])
        text, end, most = self.bound(x, min(level, len(x.shape) - 1), first)
        i, old, result = self.value("index"), self.value(self.element), self.value(self.element)
        self.ranges[i] = range(first, most, stride) or [first]
        head, start = (
            f"affine.for {i} = {first} to {text} step {stride}",
            carries and self.term(out),
        )
        self.write(
            f"{result} = {head} iter_args({old} = {start}) -> {old.type} {{"
            if carries
            else head + " {"
        )
        with self.region() as steps:
            self.visible += [i] + [old] * (carries and self.chance(0.15))
            if not carries or self.chance(0.15):
                self.body(out)
            if carries:
                new = self.combine(
                    self.rng.choice(["add", "add", "sub", "min"]), old, self.expression(out)
                )
                self.write(f"affine.yield {typed(new)}")
        self.write("}")

        def step(values):
            values[old] = values.get(start)
            for n in range(first, end(values), stride):
                values[i] = n
                run(steps, values)
                values[old] = values[new] if carries else None
            values[result] = values[old]

        self.steps.append(step)
        self.visible += [result] * carries

    def guard(self, out):
        i = self.rng.choice(self.counters())
        n = self.rng.choice(self.ranges[i])
        self.write(f"affine.if affine_set<(i) : (i - {n} >= 0)>({i}) {{")
        with self.region() as steps:
            self.statement(out)
        self.write("}")
        self.steps.append(lambda values: run(steps if values[i] >= n else [], values))

    def body(self, out):
        for part in range(
            self.rng.choice([1, 1, 1, 2, 2, 4 - self.depth]) if self.depth < 3 else 1
        ):
            out = self.rng.choice(self.memrefs()) if part and self.chance(0.5) else out
            if self.depth < 3 and self.chance(0.75 if self.depth < len(out.shape) else 0.15):
                self.loop(out, False)
                continue
            if self.depth < 3 and self.chance(0.2):
                self.loop(out, True)
            (self.guard if self.chance(0.08) else self.statement)(out)

    def nest(self):
        out = self.rng.choice(self.memrefs())
        carries = self.chance(0.1)
        self.loop(out, carries)
        if carries:
            self.statement(out)
