"""Programs that only move elements, as exporters write them, each with NumPy's result."""

import itertools
import math

import numpy as np


class Tensor:
    """A value in a function of one argument. `shape` has None for each dynamic extent."""

    def __init__(self, lines, name, shape, array):
        self.lines, self.name, self.shape, self.array = lines, name, list(shape), array

    @property
    def type(self):
        return "tensor<" + "".join(f"{n or '?'}x" for n in self.shape) + "f32>"

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def derive(self, shape, array, text):
        result = Tensor(self.lines, None, shape, array)
        result.name = self.emit(text.replace("RESULT", result.type))
        return result

    def index(self, number):
        return self.emit(f"arith.constant {number} : index")

    def extent(self, d):
        return self.shape[d] or self.emit(f"tensor.dim {self.name}, {self.index(d)} : {self.type}")

    def filled_by(self, op, extents, array, attribute):
        shape = [n if isinstance(n, int) else None for n in extents]
        dynamic = ", ".join(n for n in extents if isinstance(n, str))
        empty = self.derive(shape, None, f"tensor.empty({dynamic}) : RESULT")
        text = f"{op} ins({self.name} : {self.type}) outs({empty.name} : RESULT) {attribute}"
        return self.derive(shape, array, text)

    def transpose(self, *order):
        extents, array = [self.extent(d) for d in order], self.array.transpose(order)
        return self.filled_by("linalg.transpose", extents, array, f"permutation = {list(order)}")

    def broadcast(self, new):
        """`new` maps each new dimension to its extent."""
        extents, sizes = [self.extent(d) for d in range(len(self.shape))], list(self.array.shape)
        for d, n in sorted(new.items()):
            extents.insert(d, n)
            sizes.insert(d, n)
        array = np.broadcast_to(np.expand_dims(self.array, tuple(new)), sizes)
        return self.filled_by("linalg.broadcast", extents, array, f"dimensions = {sorted(new)}")

    def collapse(self, *lengths):
        groups = groups_of(lengths)
        parts = [[self.shape[d] for d in group] for group in groups]
        array = self.array.reshape([math.prod(self.array.shape[d] for d in g) for g in groups])
        text = f"tensor.collapse_shape {self.name} {groups} : {self.type} into RESULT"
        return self.derive([math.prod(p) if all(p) else None for p in parts], array, text)

    def expand(self, inner):
        """`inner` maps a dimension to the extents that are split off its end."""
        extents, sizes, lengths = [], [], []
        for d, size in enumerate(self.array.shape):
            parts = inner.get(d, [])
            outer = size // math.prod(parts)
            extent = outer if self.shape[d] else self.extent(d)
            if parts and not self.shape[d]:
                extent = self.emit(f"arith.divui {extent}, {self.index(math.prod(parts))} : index")
            extents += [extent, *parts]
            sizes += [outer, *parts]
            lengths.append(1 + len(parts))
        text = (
            f"tensor.expand_shape {self.name} {groups_of(lengths)} "
            f"output_shape [{', '.join(map(str, extents))}] : {self.type} into RESULT"
        )
        shape = [n if isinstance(n, int) else None for n in extents]
        return self.derive(shape, self.array.reshape(sizes), text)

    def slice(self, along, start, size, step=1):
        rank = len(self.shape)

        def listed(own, other):
            return ", ".join(str(own if d == along else other(d)) for d in range(rank))

        text = (
            f"tensor.extract_slice {self.name}[{listed(start, lambda _: 0)}] "
            f"[{listed(size, self.extent)}] [{listed(step, lambda _: 1)}] : {self.type} to RESULT"
        )
        shape = [size if d == along else n for d, n in enumerate(self.shape)]
        return self.derive(shape, self.array.take(start + step * np.arange(size), along), text)

    def negate(self):
        return self.derive(self.shape, -self.array, f"arith.negf {self.name} : RESULT")


def groups_of(lengths):
    ends = list(itertools.accumulate(lengths))
    return [list(range(end - length, end)) for end, length in zip(ends, lengths, strict=True)]


def pixel_shuffle(x):
    return x.expand({1: [2, 2]}).transpose(0, 1, 4, 2, 5, 3).collapse(1, 1, 2, 2)


def space_to_depth(x):
    return x.expand({2: [2], 3: [2]}).transpose(0, 1, 3, 5, 2, 4).collapse(1, 3, 1, 1)


def window_partition(x):
    return x.expand({1: [4], 2: [3]}).transpose(0, 1, 3, 2, 4, 5).collapse(3, 2, 1)


def window_round_trip(x):
    windows = x.expand({1: [4], 2: [3]}).transpose(0, 1, 3, 2, 4, 5).negate()
    return windows.transpose(0, 1, 3, 2, 4, 5).collapse(1, 2, 2, 1)


def repeat_interleave(x):
    return x.broadcast({2: 3, 4: 2}).collapse(1, 2, 2, 1)


def tile(x):
    return x.broadcast({0: 2, 2: 2, 4: 2, 6: 2}).collapse(2, 2, 2, 2)


def shuffle_of_slice(x):
    return pixel_shuffle(x.slice(1, 1, 4, 2))


def slice_of_shuffle(x):
    return pixel_shuffle(x).negate().slice(1, 1, 1).transpose(0, 2, 3, 1).collapse(2, 2)


def flattened(x):
    return space_to_depth(x).negate().transpose(3, 1, 0, 2).collapse(4)


KINDS = [pixel_shuffle, space_to_depth, window_partition, window_round_trip, repeat_interleave]
KINDS += [tile, shuffle_of_slice, slice_of_shuffle, flattened]
SHAPE = (2, 8, 6, 10)


def program(kind, dynamic):
    """The text, the argument and the result, where the dimensions in `dynamic` are dynamic."""
    array = np.arange(math.prod(SHAPE), dtype=np.float32).reshape(SHAPE)
    x = Tensor([], "%x", [None if d in dynamic else n for d, n in enumerate(SHAPE)], array)
    y = kind(x)
    head = f"func.func @{kind.__name__}(%x: {x.type}) -> {y.type} {{"
    return "\n  ".join([head, *x.lines, f"return {y.name} : {y.type}"]) + "\n}\n", array, y.array
