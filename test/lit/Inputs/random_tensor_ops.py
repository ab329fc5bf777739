"""Random functions on tensors: slices, updates, reshapes and linalg's ops, in control flow."""

import math

import numpy as np
from random_functions import OPERATORS, Function, listed, read, run, spell, typed, types, window

EXTENTS = [1, 1, 2, 2, 3, 4, 4, 5, 6, 8, 9, 17]
MOST_ELEMENTS = 400


def replaced(items, position, item):
    return (*items[:position], item, *items[position + 1 :])


def updated(array, where, part):
    array = np.array(array)
    array[where] = np.reshape(part, array[where].shape)
    return array


def affine_map(rank, results):
    return f"affine_map<({listed(f'd{d}' for d in range(rank))}) -> ({listed(results)})>"


class TensorFunction(Function):
    def __init__(self, rng, element):
        super().__init__(rng, element)
        self.counters, self.empties = {}, []  # the first has the greatest value of each
        for _ in range(rng.randint(1, 2)):
            self.visible.append(self.argument(self.any_shape()))
        self.block(rng.randint(2, 6))
        made = [x for x in self.tensors() if x not in self.parameters] or self.tensors()
        self.results = [x for x in made if not x.is_used][-3:] + [rng.choice(made)]

    # --- Operands ---

    def tensor(self, shape, dynamic):
        shape, dynamic = tuple(shape), tuple(dynamic)
        return self.value(f"tensor<{spell(shape, dynamic)}{self.element}>", shape, dynamic)

    def any_shape(self):
        extents = EXTENTS + [0] * self.chance(0.15)
        while True:
            shape = [
                self.rng.choice(extents) for _ in range(self.rng.choice([1, 1, 2, 2, 2, 3, 4]))
            ]
            if math.prod(shape) <= MOST_ELEMENTS:
                return shape

    def argument(self, shape):
        return self.parameter(self.tensor(shape, self.hide(shape)), self.data(shape))

    def tensors(self):
        return [x for x in self.visible if x.shape is not None and x not in self.empties]

    def pick(self, test=lambda _: True):
        """Mostly a tensor that is new or unused, so that little is dead. None if none fits."""
        fitting = [x for x in self.tensors() if test(x)]
        unused = [x for x in fitting if not x.is_used]
        if not fitting:
            return None
        x = self.rng.choice(self.rng.choice([unused or fitting, fitting[-2:], fitting]))
        x.is_used = True
        return x

    def pick_filled(self):
        return self.pick(lambda x: x.shape and all(x.shape)) or self.argument([4])

    def pick_small(self):
        return self.pick(lambda x: 0 < len(x.shape) < 5 and math.prod(x.shape) <= MOST_ELEMENTS)

    def like(self, shape, dynamic=None):
        """A tensor of this shape."""
        shape = tuple(shape)
        x = self.pick(lambda x: x.shape == shape) if self.chance(0.85) else None
        if not x and self.chance(0.7):
            whole = self.pick(
                lambda x: len(x.shape) == len(shape) and all(map(int.__ge__, x.shape, shape))
            )
            x = whole and all(whole.shape) and self.extract_slice(whole, shape)
        x = x or self.rng.choice([self.argument] * 4 + [self.fill, self.literal, self.generate])(
            shape
        )
        return x if dynamic is None else self.cast(x, dynamic)

    def index_op(self, name, function, x, y):
        return self.define(self.value("index"), f"arith.{name} {x}, {y} : index", function, x, y)

    def dim(self, x, d):
        text = f"tensor.dim {x}, {self.constant(d)} : {x.type}"
        return self.define(self.value("index"), text, lambda: x.shape[d])

    def extent(self, n):
        """An index that is n: another extent, perhaps shifted, or a parameter, or a constant."""
        hidden = [(x, d) for x in self.tensors() for d, hides in enumerate(x.dynamic) if hides]
        equal = [(x, d) for x, d in hidden if x.shape[d] == n]
        if not hidden or self.chance(0.2):
            return self.fixed(n) if self.chance(0.7) else self.constant(n)
        x, d = self.rng.choice(equal or hidden)
        if equal:
            return self.dim(x, d)
        return self.index_op("addi", int.__add__, self.dim(x, d), self.constant(n - x.shape[d]))

    def mixed(self, shape, dynamic):
        return [self.extent(n) if hides else n for n, hides in zip(shape, dynamic, strict=True)]

    def dynamic_extents(self, x):
        return listed(self.extent(n) for n, hides in zip(x.shape, x.dynamic, strict=True) if hides)

    def scalar(self):
        carried = [x for x in self.visible if x.type == self.element]
        if carried and self.chance(0.5):
            return self.rng.choice(carried)
        return (
            self.constant(self.rng.randint(-3, 3), self.element)
            if self.chance(0.5)
            else self.extract()
        )

    def from_data(self, most):
        """An index up to `most`, which depends on an element."""
        x = self.extract()
        if self.is_float:
            x = self.define(self.value("i32"), f"arith.fptosi {x} : f32 to i32", int, x)
        x = self.define(self.value("index"), f"arith.index_cast {x} : {x.type} to index", int, x)
        return self.index_op("remui", lambda i, n: i % 2**64 % n, x, self.constant(most + 1))

    def position(self, most):
        """A literal or an index, from 0 to `most`."""
        counters = [x for x in self.visible if x in self.counters]
        if most and counters and self.chance(0.6):
            i = self.rng.choice(counters)
            if self.counters[i] <= most:
                return i
            return self.index_op("remui", int.__mod__, i, self.constant(most + 1))
        if most and self.chance(0.06):
            return self.from_data(most)
        n = self.rng.choice([0, most, self.rng.randint(0, most)])
        return self.fixed(n) if self.chance(self.dynamism / 3) else n

    def as_value(self, index):
        return self.constant(index) if isinstance(index, int) else index

    def condition(self):
        if self.chance(0.4):
            return self.parameter(self.value("i1"), lambda generator: int(generator.integers(2)))
        x = self.from_data(1) if self.chance(0.6) else self.as_value(self.position(1))
        text = f"arith.cmpi eq, {x}, {self.constant(0)} : index"
        return self.define(self.value("i1"), text, lambda i: i == 0, x)

    # --- Making tensors ---

    def empty(self, shape, dynamic=None):
        """Often one that other ops have too. What reads it sees zeros."""
        for x in self.visible:
            if x in self.empties and x.shape == tuple(shape) and dynamic in (None, x.dynamic):
                return x
        x = self.tensor(shape, self.hide(shape) if dynamic is None else dynamic)
        self.empties.append(x)
        self.visible.append(x)
        text = f"tensor.empty({self.dynamic_extents(x)}) : {x.type}"
        return self.define(x, text, lambda: np.zeros(shape, self.dtype))

    def destination(self, shape):
        return self.empty(shape) if self.chance(0.7) else self.like(shape)

    def start(self, shape):
        """What an op goes on from."""
        return self.rng.choice([self.fill] * 5 + [self.like] * 4 + [self.empty])(shape)

    def named(self, name, inputs, out, compute, rest=""):
        """A linalg op. `compute` takes the inputs, and then the output's old value."""
        text = f"linalg.{name} ins({typed(*inputs)}) outs({typed(out)}) {rest or '-> ' + out.type}"
        return self.define(self.tensor(out.shape, out.dynamic), text, compute, *inputs, out)

    def fill(self, shape=None):
        shape = self.pick().shape if shape is None else shape
        scalar = self.constant(self.rng.choice([0, 0, 1, -2]), self.element)
        return self.named("fill", [scalar], self.empty(shape), lambda v, old: np.full_like(old, v))

    def literal(self, shape):
        array = self.data(shape)(np.random.default_rng(self.count))
        x = self.tensor(shape, [False] * len(shape))
        text = f"arith.constant dense<{array.tolist() if array.size else ''}> : {x.type}"
        return self.define(x, text, lambda: array)

    def generate(self, shape):
        x = self.tensor(shape, self.hide(shape))
        self.write(f"{x} = tensor.generate {self.dynamic_extents(x)} {{")
        axes = [self.value("index") for _ in shape]
        with self.region() as steps:
            self.write(f"^bb0({listed(f'{axis}: index' for axis in axes)}):")
            element = self.from_index(self.rng.choice(axes or [self.constant(3)]))
            self.write(f"tensor.yield {typed(element)}")
        self.write(f"}} : {x.type}")

        def step(values):
            values[x] = np.empty(shape, self.dtype)
            for at in np.ndindex(*shape):
                values.update(zip(axes, at, strict=True))
                run(steps, values)
                values[x][at] = values[element]

        self.steps.append(step)
        return x

    # --- Elements and slices ---

    def extract(self):
        x = self.pick_filled()
        at = [self.as_value(self.position(n - 1)) for n in x.shape]
        text = f"tensor.extract {x}[{listed(at)}] : {x.type}"
        return self.define(self.value(self.element), text, lambda a, at: a[tuple(at)], x, at)

    def insert(self):
        scalar, x = self.scalar(), self.pick_filled()
        at = [self.as_value(self.position(n - 1)) for n in x.shape]
        text = f"tensor.insert {scalar} into {x}[{listed(at)}] : {x.type}"
        result = self.tensor(x.shape, x.dynamic)
        return self.define(result, text, lambda a, at, v: updated(a, tuple(at), v), x, at, scalar)

    def part_of(self, x):
        return [self.rng.choice([n, n, 1, self.rng.randint(1, n)]) for n in x.shape]

    def cut(self, x, shape, dynamic):
        """The offsets, sizes and strides of a slice, and their text."""
        offsets, strides = [], []
        for whole, n in zip(x.shape, shape, strict=True):
            step = self.rng.choice([s for s in (1, 1, 1, 2, 3) if (n - 1) * s < whole])
            offsets.append(self.position(whole - max(n - 1, 0) * step - 1))
            strides.append(self.fixed(step) if self.chance(self.dynamism / 8) else step)
        cut = offsets, self.mixed(shape, dynamic), strides
        return cut, " ".join(f"[{listed(part)}]" for part in cut)

    def kept(self, shape, dynamic):
        """The dimensions that a slice keeps, since it may drop static extents of 1."""
        return [d for d, n in enumerate(shape) if n != 1 or dynamic[d] or self.chance(0.4)]

    def extract_slice(self, x=None, shape=None):
        x, is_free = x or self.pick_filled(), shape is None
        shape = self.part_of(x) if is_free else shape
        dynamic = self.hide(shape)
        kept = self.kept(shape, dynamic) if is_free else range(len(shape))
        part = self.tensor([shape[d] for d in kept], [dynamic[d] for d in kept])
        cut, where = self.cut(x, shape, dynamic)
        text = f"tensor.extract_slice {x}{where} : {x.type} to {part.type}"
        return self.define(part, text, lambda a, cut: a[window(*cut)].reshape(part.shape), x, cut)

    def put(self, part, x, cut, where):
        text = f"tensor.insert_slice {part} into {x}{where} : {part.type} into {x.type}"
        result = self.tensor(x.shape, x.dynamic)
        return self.define(result, text, lambda a, c, p: updated(a, window(*c), p), x, cut, part)

    def insert_slice(self):
        x = self.pick_filled()
        x = self.empty(x.shape) if self.chance(0.15) else x
        part = self.pick(
            lambda p: len(p.shape) == len(x.shape) and all(map(int.__le__, p.shape, x.shape))
        )
        if part and self.chance(0.5):
            return self.put(part, x, *self.cut(x, part.shape, part.dynamic))
        shape = self.part_of(x)
        dynamic = self.hide(shape)
        kept = self.kept(shape, dynamic)
        part = self.like([shape[d] for d in kept], [dynamic[d] for d in kept])
        return self.put(part, x, *self.cut(x, shape, dynamic))

    def update_slice(self):
        """Takes a slice out, works on it, and puts it back."""
        x = self.pick_filled()
        shape = self.part_of(x)
        part = self.tensor(shape, self.hide(shape))
        cut, where = self.cut(x, shape, part.dynamic)
        text = f"tensor.extract_slice {x}{where} : {x.type} to {part.type}"
        self.visible.append(self.define(part, text, lambda a, cut: a[window(*cut)], x, cut))
        part.is_used = True
        return self.put(self.generic(part), x, cut, where)

    # --- Rearranging ---

    def cast(self, x=None, dynamic=None):
        x = x or self.pick()
        result = self.tensor(x.shape, self.hide(x.shape) if dynamic is None else dynamic)
        if result.type == x.type:
            return x
        return self.define(result, f"tensor.cast {x} : {x.type} to {result.type}", np.asarray, x)

    def pad(self):
        x, scalar = self.pick_small() or self.argument([3]), self.scalar()
        widths = [[self.rng.choice([0, 0, 1, 2]) for _ in x.shape] for _ in range(2)]
        low, high = (
            [self.fixed(n) if self.chance(self.dynamism / 4) else n for n in side]
            for side in widths
        )
        sides = list(zip(x.dynamic, low, high, strict=True))
        dynamic = [
            hides or not isinstance(a, int) or not isinstance(b, int) for hides, a, b in sides
        ]
        result = self.tensor(map(sum, zip(x.shape, *widths, strict=True)), dynamic)
        axes = listed(f"{self.value('index')}: index" for _ in x.shape)
        text = (
            f"tensor.pad {x} low[{listed(low)}] high[{listed(high)}] "
            f"{{ ^bb0({axes}): tensor.yield {typed(scalar)} }} : {x.type} to {result.type}"
        )
        pairs = list(zip(*widths, strict=True))
        return self.define(
            result, text, lambda a, v: np.pad(a, pairs, constant_values=v), x, scalar
        )

    def concat(self):
        x = self.pick_small() or self.argument([3])
        d, parts = self.rng.randrange(len(x.shape)), [x]
        for _ in range(self.rng.choice([1, 1, 2])):
            n = self.rng.choice([x.shape[d], x.shape[d], 1, 2])
            parts.insert(self.rng.randint(0, 1), self.like(replaced(x.shape, d, n)))
        hidden = list(zip(*(part.dynamic for part in parts), strict=True))
        shape = replaced(x.shape, d, sum(part.shape[d] for part in parts))
        result = self.tensor(shape, replaced([all(h) for h in hidden], d, any(hidden[d])))
        text = f"tensor.concat dim({d}) {listed(parts)} : ({types(parts)}) -> {result.type}"
        return self.define(result, text, lambda arrays: np.concatenate(arrays, d), parts)

    def reshaped(self, x, result, text):
        return self.define(result, text, lambda a: np.reshape(a, result.shape), x)

    def collapse(self):
        x = self.pick(lambda x: len(x.shape) > 1) or self.argument([2, 3])
        joined, groups = self.rng.randrange(1, len(x.shape)), []
        for d in range(len(x.shape)):
            if d == 0 or (d != joined and self.chance(0.6)):
                groups.append([])
            groups[-1].append(d)
        shape = [math.prod(x.shape[d] for d in group) for group in groups]
        result = self.tensor(shape, [any(x.dynamic[d] for d in group) for group in groups])
        text = f"tensor.collapse_shape {x} {groups} : {x.type} into {result.type}"
        return self.reshaped(x, result, text)

    def factors(self, n):
        factor = self.rng.choice([f for f in range(1, n + 1) if n % f == 0] or [2])
        return [n // factor, factor]

    def expand(self):
        x = self.pick_small() or self.argument([6])
        split, shape, dynamic, groups = self.rng.randrange(len(x.shape)), [], [], []
        for d, (n, hides) in enumerate(zip(x.shape, x.dynamic, strict=True)):
            parts = self.factors(n) if d == split else [n]
            hidden = self.rng.randrange(len(parts))
            groups.append([len(shape) + k for k in range(len(parts))])
            dynamic += [hides and (k == hidden or self.chance(0.2)) for k in range(len(parts))]
            shape += parts
        result, extents = self.tensor(shape, dynamic), listed(self.mixed(shape, dynamic))
        text = f"tensor.expand_shape {x} {groups} output_shape [{extents}]"
        return self.reshaped(x, result, f"{text} : {x.type} into {result.type}")

    def reshape(self):
        x = self.pick_filled()
        shape = self.factors(math.prod(x.shape)) if self.chance(0.8) else [math.prod(x.shape)]
        result, extents = (
            self.tensor(shape, self.hide(shape)),
            self.value(f"tensor<{len(shape)}xindex>"),
        )
        elements = listed(map(self.as_value, self.mixed(shape, result.dynamic)))
        self.write(f"{extents} = tensor.from_elements {elements} : {extents.type}")
        text = f"tensor.reshape {x}({extents}) : ({types([x, extents])}) -> {result.type}"
        return self.reshaped(x, result, text)

    # --- Computing ---

    def elementwise(self):
        x, kind = self.pick(), self.rng.choice(list(OPERATORS))
        if self.chance(0.3):
            name, function = self.operator(kind)
            y, result = self.like(x.shape, x.dynamic), self.tensor(x.shape, x.dynamic)
            return self.define(result, f"{name} {x}, {y} : {x.type}", function, x, y)
        inputs, function = [x, self.like(x.shape)], OPERATORS[kind][2]
        return self.named(kind, inputs, self.destination(x.shape), lambda a, b, _: function(a, b))

    def copy(self):
        x = self.pick()
        return self.named("copy", [x], self.destination(x.shape), lambda a, _: a)

    def transpose(self):
        x = self.pick(lambda x: len(x.shape) > 1) or self.argument([3, 3])
        order = self.rng.sample(range(len(x.shape)), len(x.shape))
        out = self.empty([x.shape[d] for d in order], tuple(x.dynamic[d] for d in order))
        rest = f"permutation = {order}"
        return self.named("transpose", [x], out, lambda a, _: a.transpose(order), rest)

    def broadcast(self):
        x = self.pick_small() or self.argument([3])
        d, n = self.rng.randint(0, len(x.shape)), self.rng.randint(1, 4)
        dynamic = (*x.dynamic[:d], self.chance(self.dynamism), *x.dynamic[d:])
        out = self.empty((*x.shape[:d], n, *x.shape[d:]), dynamic)
        rest = f"dimensions = [{d}]"
        return self.named("broadcast", [x], out, lambda a, _: np.stack([a] * n, d), rest)

    def reduce(self):
        x = self.pick(lambda x: x.shape) or self.argument([5])
        rank = len(x.shape)
        axes = sorted(self.rng.sample(range(rank), self.rng.randint(1, min(rank, 2))))
        kept = [d for d in range(rank) if d not in axes]
        out = self.cast(self.start([x.shape[d] for d in kept]), [x.dynamic[d] for d in kept])
        name, function = self.operator(self.rng.choice(["add", "add", "max", "min"]))

        def compute(a, old):
            return function(old, function.reduce(a, tuple(axes), self.dtype)) if a.size else old

        return self.named(f"reduce {{ {name} }}", [x], out, compute, f"dimensions = {axes}")

    def matmul(self):
        x = self.pick(lambda x: len(x.shape) == 2 and x.shape[1] < 18) or self.argument([3, 4])
        n = self.rng.choice([*x.shape, 3])
        inputs = [x, self.like([x.shape[1], n])]
        return self.named("matmul", inputs, self.start([x.shape[0], n]), lambda a, b, c: a @ b + c)

    def generic(self, out=None):
        """Combines the output's old value with a tensor that may be reversed or transposed."""
        out = out or self.pick()
        rank = len(out.shape)
        order = self.rng.sample(range(rank), rank) if self.chance(0.3) else list(range(rank))
        x, indices = self.like([out.shape[d] for d in order]), [f"d{d}" for d in order]
        flips = (self.rng.randrange(rank),) if rank and all(x.shape) and self.chance(0.2) else ()
        for d in flips:
            indices[d] = f"{x.shape[d] - 1} - {indices[d]}"
        maps = affine_map(rank, indices), affine_map(rank, [f"d{d}" for d in range(rank)])
        kinds = listed(['"parallel"'] * rank)
        name, function = self.operator(self.rng.choice(["sub", "sub", "add", "max"]))
        p, q, r = (self.value(self.element) for _ in range(3))
        body = f"^bb0({p}: {p.type}, {q}: {q.type}): {r} = {name} {p}, {q} : {r.type}"
        return self.named(
            f"generic {{indexing_maps = [{listed(maps)}], iterator_types = [{kinds}]}}",
            [x],
            out,
            lambda a, old: function(np.flip(a, flips).transpose(np.argsort(order)), old),
            f"{{ {body} linalg.yield {typed(r)} }} -> {out.type}",
        )

    # --- Control flow ---

    def select(self):
        c, x = self.condition(), self.pick()
        y, result = self.like(x.shape, x.dynamic), self.tensor(x.shape, x.dynamic)
        return self.define(result, f"arith.select {c}, {x}, {y} : {x.type}", np.where, c, x, y)

    def twins(self, values):
        return [self.value(x.type, x.shape, x.dynamic) for x in values]

    def carried(self):
        """Often tensors of one shape, which a region can then exchange."""
        values = [self.pick()]
        if self.chance(0.6):
            values.append(self.like(values[0].shape) if self.chance(0.7) else self.pick())
        if self.chance(0.1):
            values.append(self.empty(values[0].shape))
        if self.chance(0.25):
            values.insert(self.rng.randint(0, 1), self.scalar())
        return values

    def body(self, arguments, wanted, length):
        """Draws a region's ops, and gives values like `wanted` for it to yield."""
        self.visible += arguments
        self.block(length)
        return [
            self.combine("add", self.scalar(), self.scalar())
            if x.shape is None
            else self.like(x.shape, x.dynamic)
            for x in wanted
        ]

    def branch(self):
        results, sides = self.twins(self.carried()), []
        # Where the same side is always taken, the other may give other extents.
        taken = self.rng.randrange(2) if self.chance(0.15) else None
        c = self.condition() if taken is None else self.fixed(1 - taken, "i1")
        for side, opening in enumerate(
            [f"{listed(results)} = scf.if {c} -> ({types(results)})", "else"]
        ):
            wanted = self.twins(results)
            for x in wanted if taken == 1 - side else []:
                x.shape = x.shape and tuple(map(sum, zip(x.shape, x.dynamic, strict=True)))
            self.write(opening + " {")
            with self.region() as steps:
                given = self.body([], wanted, self.rng.randint(0, 2))
                self.write(f"scf.yield {typed(*given)}")
            self.write("}")
            sides.append((steps, given))

        def step(values):
            steps, given = sides[not values[c]]
            run(steps, values)
            values.update(zip(results, read(values, given), strict=True))

        self.steps.append(step)
        self.visible += results

    def trip_count(self):
        """A body fits only these extents, so other extents must not be what makes it run."""
        n = self.rng.choice([0, 1, 2, 2, 3, 3, 4])
        hidden = self.extent if n > 1 else self.fixed
        return n, self.rng.choice([self.constant, self.constant, hidden, self.from_data])(n)

    def for_loop(self):
        starts, (most, end) = self.carried(), self.trip_count()
        results, arguments, i = self.twins(starts), self.twins(starts), self.value("index")
        first, stride = self.rng.choice([(0, 1), (0, 1), (1, 1), (0, 2)])
        self.counters[i] = max(most - 1, 0)
        pairs = listed(f"{a} = {b}" for a, b in zip(arguments, starts, strict=True))
        bounds = f"{self.constant(first)} to {end} step {self.constant(stride)}"
        self.write(
            f"{listed(results)} = scf.for {i} = {bounds} iter_args({pairs}) -> ({types(starts)}) {{"
        )
        with self.region() as steps:
            given = self.body([i, *arguments], starts, self.rng.randint(1, 3))
            self.write(f"scf.yield {typed(*given)}")
        self.write("}")

        def step(values):
            state = read(values, starts)
            for n in range(first, values[end], stride):
                values.update(zip([i, *arguments], [n, *state], strict=True))
                run(steps, values)
                state = read(values, given)
            values.update(zip(results, state, strict=True))

        self.steps.append(step)
        self.visible += results

    def while_loop(self):
        starts, (most, end) = self.carried(), self.trip_count()
        passed = starts if self.chance(0.6) else self.carried()
        before, after, results = self.twins(starts), self.twins(passed), self.twins(passed)
        i, j, last, goes = (self.value(kind) for kind in ["index"] * 3 + ["i1"])
        self.counters |= {i: most, j: max(most - 1, 0)}
        pairs = listed(
            f"{a} = {b}" for a, b in zip([i, *before], [self.constant(0), *starts], strict=True)
        )
        signature = f"({types([i, *before])}) -> ({types([j, *after])})"
        self.write(f"{listed([last, *results])} = scf.while ({pairs}) : {signature} {{")
        with self.region() as test:
            tested = self.body([i, *before], passed, self.rng.choice([0, 0, 1]))
            self.define(goes, f"arith.cmpi slt, {i}, {end} : index", int.__lt__, i, end)
            self.write(f"scf.condition({goes}) {typed(i, *tested)}")
        self.write(f"}} do {{ ^bb0({listed(f'{x}: {x.type}' for x in [j, *after])}):")
        with self.region() as steps:
            given = self.body([j, *after], starts, self.rng.randint(1, 2))
            given.insert(0, self.index_op("addi", int.__add__, j, self.constant(1)))
            self.write(f"scf.yield {typed(*given)}")
        self.write("}")

        def step(values):
            state = [0, *read(values, starts)]
            while True:
                values.update(zip([i, *before], state, strict=True))
                run(test, values)
                if not values[goes]:
                    break
                values.update(zip([j, *after], read(values, [i, *tested]), strict=True))
                run(steps, values)
                state = read(values, given)
            values.update(zip(results, read(values, tested), strict=True))

        self.steps.append(step)
        self.visible += results

    def tiles(self):
        """Adds one tensor to another a tile at a time, as upstream's tiling would."""
        x = self.pick_filled()
        y, d, size = self.start(x.shape), self.rng.randrange(len(x.shape)), self.rng.randint(1, 4)
        end, i, n = self.dim(x, d), self.value("index"), self.value("index")
        result, shared = self.twins([y, y])
        tile = self.tensor(x.shape, replaced(x.dynamic, d, True))
        a, b, total = self.twins([tile] * 3)
        sizes, rank = replaced(self.mixed(x.shape, x.dynamic), d, n), len(x.shape)
        where = f"[{listed(replaced([0] * rank, d, i))}] [{listed(sizes)}] {[1] * rank}"
        insertion = f"insert_slice {total} into {shared}{where} : {tile.type} into {y.type}"
        if self.chance(0.5):
            loop = f"forall ({i}) = (0) to ({end}) step ({size}) shared_outs"
            ending = f"scf.forall.in_parallel {{ tensor.parallel_{insertion} }}"
        else:
            loop = f"for {i} = {self.constant(0)} to {end} step {self.constant(size)} iter_args"
            ending = f"{tile} = tensor.{insertion} scf.yield {tile} : {y.type}"
        lines = [
            f"scf.{loop}({shared} = {y}) -> ({y.type}) {{",
            f"{n} = affine.min affine_map<(i)[n] -> ({size}, n - i)>({i})[{end}]",
            f"{a} = tensor.extract_slice {x}{where} : {x.type} to {tile.type}",
            f"{b} = tensor.extract_slice {shared}{where} : {y.type} to {tile.type}",
            f"{total} = linalg.add ins({typed(a, b)}) outs({typed(b)}) -> {tile.type}",
            ending + " }",
        ]
        return self.define(result, ("\n" + "  " * (self.depth + 2)).join(lines), np.add, x, y)

    def block(self, length):
        ops = [self.extract_slice, self.insert_slice] * 4 + [self.insert, self.update_slice] * 2
        ops += [
            self.pad,
            self.concat,
            self.collapse,
            self.expand,
            self.elementwise,
            self.generic,
        ] * 2
        ops += [self.reshape, self.cast, self.copy, self.fill, self.transpose, self.broadcast]
        ops += [self.reduce, self.reduce, self.matmul, self.select, self.tiles]
        ops += [self.branch, self.for_loop, self.while_loop] * max(2 - self.depth, 0)
        for _ in range(length):
            result = self.rng.choice(ops)()
            if result:
                self.visible.append(result)
