"""Draws small models as an exporter would write them, in linalg on tensors, with NumPy's results.

Each has weights, views between its ops, repeated layers and shared values. Half have a dynamic
batch, which may be merged into other extents and split off again.
"""

import math
import random

import numpy as np

BATCH = 7  # no static extent is a multiple of it, so it shows which extents are dynamic
EXTENTS = [1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 17, 24, 33]
MOST_ELEMENTS = 60_000


class Value:
    def __init__(self, name, array):
        self.name, self.array, self.shape = name, array, list(array.shape)


def affine(rank, results):
    dims = ", ".join(f"d{i}" for i in range(rank))
    return f"affine_map<({dims}) -> ({', '.join(results)})>"


def axes(numbers):
    return [f"d{i}" for i in numbers]


class Model:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.dynamic = self.random.random() < 0.5
        self.lines, self.count = [], 0
        shape = [BATCH if self.dynamic else self.random.choice([1, 1, 2])]
        shape += [self.random.choice(EXTENTS) for _ in range(self.random.randint(1, 3))]
        self.input = Value("%x", self.draw(shape))
        self.values = [self.input]
        layers = [self.random.choice(LAYERS) for _ in range(self.random.randint(2, 7))]
        for layer in layers * self.random.choice([1, 1, 2]):
            made = layer(self, self.values[-1])
            if made and made.array.size <= MOST_ELEMENTS:
                self.values.append(made)
        last = self.unary(self.values[-1]) if len(self.values) == 1 else self.values[-1]
        self.results = [last] + self.random.sample(self.values[1:-1], len(self.values) > 5)

    def text(self):
        types = ", ".join(self.type(r.shape) for r in self.results)
        return "\n".join(
            [
                f"func.func @main(%x: {self.type(self.input.shape)}) -> ({types}) {{",
                "%c0 = arith.constant 0 : index",
                "%zero = arith.constant 0.0 : f32",
                "%lowest = arith.constant 0xFF800000 : f32",
                f"%batch = tensor.dim %x, %c0 : {self.type(self.input.shape)}",
                *self.lines,
                f"return {', '.join(r.name for r in self.results)} : {types}",
                "}",
            ]
        )

    # --- Text ------------------------------------------------------------------------------------

    def draw(self, shape):
        return self.numbers.uniform(-1, 1, shape).astype(np.float32)

    def varies(self, extent):
        return self.dynamic and extent % BATCH == 0

    def type(self, shape):
        return "tensor<" + "".join("?x" if self.varies(n) else f"{n}x" for n in shape) + "f32>"

    def emit(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def extent(self, n):
        if not self.varies(n):
            return str(n)
        factor = self.emit(f"arith.constant {n // BATCH} : index")
        return self.emit(f"arith.muli %batch, {factor} : index")

    def empty(self, shape):
        sizes = ", ".join(self.extent(n) for n in shape if self.varies(n))
        return self.emit(f"tensor.empty({sizes}) : {self.type(shape)}")

    def weight(self, shape, scale=1):
        array = self.draw(shape) * np.float32(scale)
        data = array.tobytes().hex()
        return Value(self.emit(f'arith.constant dense<"0x{data}"> : {self.type(shape)}'), array)

    def generic(self, array, inputs, body, kinds=None, output=None, start=None):
        """`inputs` pairs each value with its indices. The body computes %r from %a, %b and %o."""
        kinds = kinds or "p" * array.ndim
        shape, rank = list(array.shape), len(kinds)
        into = self.empty(shape)
        if start:
            type = self.type(shape)
            into = self.emit(f"linalg.fill ins({start} : f32) outs({into} : {type}) -> {type}")
        output = axes(range(array.ndim)) if output is None else output
        maps = ", ".join([affine(rank, i) for _, i in inputs] + [affine(rank, output)])
        iterators = ", ".join('"parallel"' if k == "p" else '"reduction"' for k in kinds)
        names = ", ".join(v.name for v, _ in inputs)
        types = ", ".join(self.type(v.shape) for v, _ in inputs)
        arguments = ", ".join(f"%{a}: f32" for a in "ab"[: len(inputs)] + "o")
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} "
            f"ins({names} : {types}) outs({into} : {self.type(shape)}) {{\n^bb0({arguments}):\n"
            f"{body}\nlinalg.yield %r : f32\n}} -> {self.type(shape)}"
        )
        return Value(name, array.astype(np.float32))

    # --- Ops -------------------------------------------------------------------------------------

    def reshaped(self, x, shape):
        """Through one dimension, as exporters do where no one reshape will serve."""
        if x.shape == shape:
            return x
        name, flat = x.name, self.type([x.array.size])
        if len(x.shape) > 1:
            group = list(range(len(x.shape)))
            name = self.emit(
                f"tensor.collapse_shape {name} [{group}] : {self.type(x.shape)} into {flat}"
            )
        if len(shape) > 1:
            sizes = ", ".join(self.extent(n) for n in shape)
            name = self.emit(
                f"tensor.expand_shape {name} [{list(range(len(shape)))}] output_shape [{sizes}] "
                f": {flat} into {self.type(shape)}"
            )
        return Value(name, x.array.reshape(shape))

    def transposed(self, x, order):
        indices = axes(np.argsort(order))
        copy = "%r = arith.bitcast %a : f32 to f32"
        return self.generic(x.array.transpose(order), [(x, indices)], copy)

    def combined(self, x, y, op):
        """`y` has the same rank, and is broadcast along its extents of 1."""
        function = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}[op]
        own = axes(range(len(x.shape)))
        other = [d if n == m else "0" for d, n, m in zip(own, x.shape, y.shape, strict=True)]
        body = f"%r = arith.{op} %a, %b : f32"
        return self.generic(function(x.array, y.array), [(x, own), (y, other)], body)

    def mapped(self, x, op, function):
        own = axes(range(len(x.shape)))
        return self.generic(function(x.array), [(x, own)], f"%r = {op} %a : f32")

    def reduced(self, x, axis, op):
        own = axes(range(len(x.shape)))
        array = (np.sum if op == "addf" else np.max)(x.array, axis, keepdims=True)
        return self.generic(
            array,
            [(x, own)],
            f"%r = arith.{op} %a, %o : f32",
            "".join("r" if d == axis else "p" for d in range(len(own))),
            ["0" if d == axis else name for d, name in enumerate(own)],
            "%zero" if op == "addf" else "%lowest",
        )

    def product(self, array, inputs, kinds):
        body = "%p = arith.mulf %a, %b : f32\n%r = arith.addf %o, %p : f32"
        return self.generic(array, inputs, body, kinds, start="%zero")

    def batched(self, x, y):
        inputs = [(x, axes([0, 1, 3])), (y, axes([0, 3, 2]))]
        return self.product(x.array @ y.array, inputs, "pppr")

    def padded(self, x, widths):
        array = np.pad(x.array, [(n, n) for n in widths])
        indices = ", ".join(f"%i{d}: index" for d in range(len(widths)))
        name = self.emit(
            f"tensor.pad {x.name} low{widths} high{widths} {{\n^bb0({indices}):\n"
            f"tensor.yield %zero : f32\n}} : {self.type(x.shape)} to {self.type(array.shape)}"
        )
        return Value(name, array)

    def is_static(self, *extents):
        return not any(n % BATCH == 0 for n in extents)

    # --- Layers. Each gives None where it does not apply. ----------------------------------------

    def unary(self, x):
        op = self.random.choice([("math.tanh", np.tanh), ("arith.negf", np.negative)])
        return self.mapped(x, *op)

    def scale(self, x):
        shape = [n if self.is_static(n) and self.random.random() < 0.5 else 1 for n in x.shape]
        weight = self.weight(shape)
        if self.random.random() < 0.5:
            weight = self.mapped(weight, "math.exp", np.exp)
        return self.combined(x, weight, self.random.choice(["addf", "mulf"]))

    def residual(self, x):
        other = self.random.choice([v for v in self.values if v.array.size == x.array.size])
        return self.combined(x, self.reshaped(other, x.shape), "addf")

    def reshape(self, x):
        shape, at = list(x.shape), self.random.randrange(len(x.shape))
        factors = [f for f in [*EXTENTS, BATCH] if shape[at] % f == 0]
        if len(shape) > 2 and at and self.random.random() < 0.5:
            shape[at - 1 : at + 1] = [shape[at - 1] * shape[at]]
        elif len(shape) < 5:
            factor = self.random.choice(factors)
            shape[at : at + 1] = [factor, shape[at] // factor]
        return self.reshaped(x, shape)

    def transpose(self, x):
        return self.transposed(x, self.random.sample(range(len(x.shape)), len(x.shape)))

    def rotate(self, x):
        """Two slices change places, as in a rotary embedding."""
        at = self.random.randrange(len(x.shape))
        first = x.shape[at] // 2
        if not first or not self.is_static(x.shape[at], first, x.shape[at] - first):
            return None
        halves = []
        for offset, size in ((first, x.shape[at] - first), (0, first)):
            array = x.array.take(range(offset, offset + size), at)
            offsets = [offset if d == at else 0 for d in range(array.ndim)]
            sizes = ", ".join(self.extent(n) for n in array.shape)
            name = self.emit(
                f"tensor.extract_slice {x.name}{offsets} [{sizes}] {[1] * array.ndim} "
                f": {self.type(x.shape)} to {self.type(array.shape)}"
            )
            halves.append(Value(name, array))
        a, b = self.unary(halves[0]), halves[1]
        name = self.emit(
            f"tensor.concat dim({at}) {a.name}, {b.name} "
            f": ({self.type(a.shape)}, {self.type(b.shape)}) -> {self.type(x.shape)}"
        )
        return Value(name, np.concatenate([a.array, b.array], at))

    def softmax(self, x, axis=None):
        axis = self.random.choice([0, len(x.shape) - 1, 1]) if axis is None else axis
        shifted = self.combined(x, self.reduced(x, axis, "maximumf"), "subf")
        powers = self.mapped(shifted, "math.exp", np.exp)
        return self.combined(powers, self.reduced(powers, axis, "addf"), "divf")

    def linear(self, x, columns=None):
        depth, columns = x.shape[-1], columns or self.random.choice([*EXTENTS, 48, 50])
        if not self.is_static(depth):
            return None
        rows = self.reshaped(x, [x.array.size // depth, depth])
        weight = self.transposed(self.weight([columns, depth], depth**-0.5), [1, 0])
        inputs = [(rows, axes([0, 2])), (weight, axes([2, 1]))]
        y = self.product(rows.array @ weight.array, inputs, "ppr")
        y = self.combined(y, self.weight([1, columns]), "addf")
        return self.reshaped(y, [*x.shape[:-1], columns])

    def attention(self, x):
        heads, size = self.random.choice([1, 2, 3]), self.random.choice([4, 8, 17, 24])
        if len(x.shape) != 3 or not self.is_static(x.shape[2]) or math.prod(x.shape[:2]) > 250:
            return None
        batch, length = x.shape[:2]

        def project(order):
            y = self.reshaped(self.linear(x, heads * size), [batch, length, heads, size])
            y = self.transposed(y, order)
            return self.reshaped(y, [batch * heads, *y.shape[2:]])

        scores = self.batched(project([0, 2, 1, 3]), project([0, 2, 3, 1]))
        scores = self.scale(self.reshaped(scores, [batch, heads, length, length]))
        weights = self.reshaped(self.softmax(scores, 3), [batch * heads, length, length])
        y = self.batched(weights, project([0, 2, 1, 3]))
        y = self.transposed(self.reshaped(y, [batch, heads, length, size]), [0, 2, 1, 3])
        return self.reshaped(y, [batch, length, heads * size])

    def convolution(self, x):
        """Full or depthwise."""
        window, stride = self.random.choice([(1, 1), (3, 1), (3, 1), (3, 2), (2, 2)])
        if len(x.shape) != 4 or not self.is_static(*x.shape[1:]):
            return None
        margin = window // 2 * (window % 2)
        sides = [n + 2 * margin for n in x.shape[2:]]
        outputs = [(n - window) // stride + 1 for n in sides]
        if min(sides) < window or not self.is_static(*sides, *outputs):
            return None
        x = self.padded(x, [0, 0, margin, margin]) if margin else x
        taps = np.lib.stride_tricks.sliding_window_view(x.array, (window, window), (2, 3))
        taps, channels = taps[:, :, ::stride, ::stride], x.shape[1]
        place = [f"d2 * {stride} + d4", f"d3 * {stride} + d5"]
        if self.random.random() < 0.3:
            weight = self.weight([channels, window, window], 1 / window)
            inputs = [(x, ["d0", "d1", *place]), (weight, axes([1, 4, 5]))]
            return self.product(np.einsum("ncyxrs,crs->ncyx", taps, weight.array), inputs, "pppprr")
        shape = [self.random.choice(EXTENTS), channels, window, window]
        weight = self.weight(shape, channels**-0.5 / window)
        inputs = [(x, ["d0", "d6", *place]), (weight, axes([1, 6, 4, 5]))]
        return self.product(np.einsum("ncyxrs,fcrs->nfyx", taps, weight.array), inputs, "pppprrr")


LAYERS = [
    *[Model.unary, Model.scale, Model.residual, Model.transpose, Model.rotate, Model.softmax],
    *[Model.reshape, Model.linear, Model.attention] * 2,
    *[Model.convolution] * 4,
]
