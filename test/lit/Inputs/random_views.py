"""Draws views: the chain by which a tensor lies in its buffer, and other ways to see a tensor.

The verifier wants each view's strides in its type, so those are worked out here, with None for a
dynamic one. NumPy applies the same view to an array of the buffer's positions.
"""

import functools
import itertools
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Extent:
    length: int
    is_static: bool
    formula: str  # for tk.shape
    value: str  # for ops

    def operand(self):
        return str(self.length) if self.is_static else self.value

    def known(self):
        return self.length if self.is_static else None


def times(x, y):
    return 0 if 0 in (x, y) else None if None in (x, y) else x * y


def spell(number):
    return "?" if number is None else str(number)


def listed(items):
    return f"[{', '.join(map(str, items))}]"


@dataclass(frozen=True, eq=False)
class View:
    name: str
    extents: list
    element: str
    places: np.ndarray  # of its elements, in the row-major order of what the chain started from
    layout: tuple = None  # its strides and its offset, unless it is row-major
    is_contiguous: bool = True

    @classmethod
    def whole(cls, name, extents, element, layout=None, is_contiguous=True):
        shape = [extent.length for extent in extents]
        places = np.arange(np.prod(shape, dtype=int)).reshape(shape)
        return cls(name, extents, element, places, layout, is_contiguous)

    def strides(self):
        if self.layout:
            return self.layout
        inner = [extent.known() or None for extent in self.extents[:0:-1]]
        return list(itertools.accumulate([1, *inner], times))[::-1][: len(self.extents)], 0

    def type(self):
        shape = "x".join([*(spell(extent.known()) for extent in self.extents), self.element])
        if not self.layout:
            return f"memref<{shape}>"
        strides, offset = self.layout
        return f"memref<{shape}, strided<{listed(map(spell, strides))}, offset: {spell(offset)}>>"


class Viewer:
    """Writes view ops into `lines`."""

    def __init__(self, program, lines):
        self.program, self.rng, self.lines = program, program.rng, lines
        self.literal, self.derive = program.literal, program.derive

    def emit(self, source, op, **changes):
        view = replace(source, name=self.program.fresh()[1:], **changes)
        self.lines.append(f"%{view.name} = memref.{op.format(f'%{source.name}', source.type())}")
        self.lines[-1] += view.type()
        return view

    def subview(self, view, cuts):
        """Each cut is a start, an extent or None to drop the dimension, and a step."""
        # The verifier wants a static start within its source, even for an empty view.
        hides = self.rng.random() < 0.4 or any(size and not size.length for _, size, _ in cuts)
        # Nor can it tell which of several dimensions of 1 is dropped, if their strides differ.
        lengths = [size.known() if size else "dropped" for _, size, _ in cuts]
        hides |= 1 in lengths and "dropped" in lengths
        old, offset = view.strides()
        strides, starts, sizes, steps, places = [], [], [], [], view.places
        for (start, size, step), stride in zip(cuts, old, strict=True):
            start = replace(start, is_static=False) if hides else start
            moved = times(start.known(), stride)
            offset = None if None in (offset, moved) else offset + moved
            starts.append(start.operand())
            sizes.append(size.operand() if size else 1)
            steps.append(self.literal(step).value if hides else step)
            taken = start.length + step * np.arange(size.length) if size else start.length
            places = np.take(places, taken, len(strides))
            strides += [times(stride, None if hides else step)] if size else []
        return self.emit(
            view,
            f"subview {{}}{listed(starts)} {listed(sizes)} {listed(steps)} : {{}} to ",
            extents=[size for _, size, _ in cuts if size],
            places=np.asarray(places),
            layout=(strides, offset),
            is_contiguous=False,
        )

    def uncut(self, view):
        return [(self.literal(0), extent, 1) for extent in view.extents]

    def transpose(self, view, order):
        strides, offset = view.strides()
        before, after = (", ".join(f"d{d}" for d in dims) for dims in (sorted(order), order))
        return self.emit(
            view,
            f"transpose {{}} ({before}) -> ({after}) : {{}} to ",
            extents=[view.extents[d] for d in order],
            places=view.places.transpose(order),
            layout=([strides[d] for d in order], offset),
            is_contiguous=False,
        )

    def expand(self, view, at, parts):
        """Splits one dimension in two."""
        if not view.extents[at].is_static and all(part.is_static for part in parts):
            parts = [replace(parts[0], is_static=False), parts[1]]
        extents, layout = [*view.extents[:at], *parts, *view.extents[at + 1 :]], view.layout
        if layout == ([1], 0):  # which MLIR takes for row-major
            layout = None
        if layout:
            strides = layout[0]
            layout = [*strides[:at], times(strides[at], parts[1].known()), *strides[at:]], layout[1]
        shape = listed(extent.operand() for extent in extents)
        return self.emit(
            view,
            f"expand_shape {{}} {pairing(len(extents), at)} output_shape {shape} : {{}} into ",
            extents=extents,
            places=view.places.reshape([extent.length for extent in extents]),
            layout=layout,
        )

    def collapse(self, view, at, whole):
        """Joins a dimension with the next."""
        outer, inner = view.extents[at : at + 2]
        if (
            view.layout
            and not view.is_contiguous
            and not outer.is_static
            and None not in view.layout[0][at : at + 2]
        ):
            view = self.cast(view)  # or the verifier, which cannot see a dynamic 1, finds a gap
            outer, inner = view.extents[at : at + 2]
        whole = replace(whole, is_static=outer.is_static and inner.is_static)
        extents, layout = [*view.extents[:at], whole, *view.extents[at + 2 :]], view.layout
        if layout:
            strides = layout[0]
            stride = strides[at + (inner.known() != 1)] if inner.is_static else None
            layout = [*strides[:at], stride, *strides[at + 2 :]], layout[1]
        return self.emit(
            view,
            f"collapse_shape {{}} {pairing(len(view.extents), at)} : {{}} into ",
            extents=extents,
            places=view.places.reshape([extent.length for extent in extents]),
            layout=layout,
        )

    def cast(self, view):
        """Forgets the strides, or the extents too."""
        forgets = self.rng.random() < 0.5
        extents = [replace(e, is_static=e.is_static and not forgets) for e in view.extents]
        layout = [None] * len(extents), None
        return self.emit(view, "cast {} : {} to ", extents=extents, layout=layout)

    def reinterpret(self, view, extents, offset):
        """Takes a run of a row-major buffer, in any shape."""
        strides = list(itertools.accumulate([self.literal(1), *extents[:0:-1]], self.multiply))
        strides = [replace(s, is_static=bool(s.known())) for s in strides[::-1][: len(extents)]]
        sizes, steps = (listed(e.operand() for e in each) for each in (extents, strides))
        return self.emit(
            view,
            f"reinterpret_cast {{}} to offset: [{offset}], sizes: {sizes}, strides: {steps} "
            ": {} to ",
            extents=extents,
            places=View.whole("", extents, "").places + offset,
            layout=([stride.known() for stride in strides], offset),
        )

    def reshape(self, view, extents):
        shape, shape_type = self.program.fresh(), f"memref<{len(extents)}xindex>"
        self.lines.append(f"{shape} = memref.alloca() : {shape_type}")
        for d, extent in enumerate(extents):
            at = self.literal(d).value
            self.lines.append(f"memref.store {extent.value}, {shape}[{at}] : {shape_type}")
        places = view.places.reshape([extent.length for extent in extents])
        op = f"reshape {{}}({shape}) : ({{}}, {shape_type}) -> "
        return self.emit(view, op, extents=extents, places=places)

    def multiply(self, x, y):
        return self.derive("*", x, y)

    # Each of these returns the extents of a source, and the function that views it with `extents`.

    def plan_slice(self, extents):
        source, cuts = [], []
        for extent in extents:
            step, start = self.rng.choice([(1, 0), (1, 0), (1, 1), (1, 4), (2, 1), (3, 0), (-1, 0)])
            spanned = self.multiply(self.literal(abs(step)), extent)
            source.append(self.derive("+", spanned, self.literal(2 * start + (step < 0))))
            cuts.append((extent if step < 0 else self.literal(start), extent, step))
        if not extents or self.rng.random() < 0.4:
            at, length = self.rng.randint(0, len(extents)), self.rng.choice([1, 3])
            source.insert(at, self.literal(length))
            cuts.insert(at, (self.literal(length // 2), None, 1))
        return source, lambda view: self.subview(view, cuts)

    def plan_transpose(self, extents):
        order = self.rng.sample(range(len(extents)), len(extents))
        source = [extents[order.index(d)] for d in range(len(order))]
        return source, lambda view: self.transpose(view, order)

    def plan_expansion(self, extents):
        at = self.rng.randrange(len(extents) - 1)
        parts = extents[at : at + 2]
        source = [*extents[:at], self.multiply(*parts), *extents[at + 2 :]]
        return source, lambda view: self.expand(view, at, parts)

    def plan_collapse(self, extents, factors):
        at = self.rng.randrange(len(extents))
        whole, parts = extents[at], [self.program.extents["U"], extents[at]]
        if dividing := [n for n in factors if whole.length % n == 0]:
            factor = self.literal(self.rng.choice(dividing))
            parts = [factor, self.derive("/", whole, factor)]
        source = [*extents[:at], *self.rng.sample(parts, 2), *extents[at + 1 :]]
        return source, lambda view: self.collapse(view, at, whole)

    def plan_run(self, extents):
        offset = self.rng.choice([0, 0, 3])
        count = functools.reduce(self.multiply, extents)
        if offset or self.rng.random() < 0.5:
            source = [self.derive("+", count, self.literal(offset))]
            return source, lambda view: self.reinterpret(view, extents, offset)
        return self.rng.choice([[count], extents[::-1]]), lambda view: self.reshape(view, extents)

    def plan_chain(self, extents, may_start_anew):
        """A buffer's extents, the steps from it to `extents`, and whether it must be packed."""
        steps, is_packed = [], False
        for _ in range(self.rng.choice([1, 1, 1, 2, 2, 3])):
            rank = len(extents)
            kinds = ["slice"] * 3 + ["cast"] + ["transpose"] * 2 * (rank > 1)
            kinds = ["cast"] if is_packed else kinds
            kinds += ["expand"] * 2 * (rank > 1) + ["unit", "collapse"] * (0 < rank < 5)
            kind = self.rng.choice(kinds + ["run"] * (rank > 0 and may_start_anew))
            extents, step = {
                "slice": self.plan_slice,
                "cast": lambda same: (same, self.cast),
                "transpose": self.plan_transpose,
                "expand": self.plan_expansion,
                "unit": functools.partial(self.plan_collapse, factors=[]),
                "collapse": functools.partial(self.plan_collapse, factors=[2, 3, 4]),
                "run": self.plan_run,
            }[kind](extents)
            steps.insert(0, step)
            is_packed |= kind in ("collapse", "run")
            if kind == "run":
                break
        return extents, steps, is_packed

    def alias(self, tensor, sizes):
        """A view of a tensor whose dimensions are among `sizes`, and those; or None."""
        view = replace(tensor.view, places=View.whole("", tensor.view.extents, "").places)
        dims, named, found = tensor.dims, self.program.extents, []

        def offer(at, count, middle, make, *arguments):
            new = [*dims[:at], *middle, *dims[at + count :]]
            if set(new) <= set(sizes):
                found.append((functools.partial(make, view, *arguments), new))

        def cut(at, *how):
            return [how if d == at else whole for d, whole in enumerate(self.uncut(view))]

        if len(dims) > 1:
            order = self.rng.sample(range(len(dims)), len(dims))
            offer(0, len(dims), [dims[d] for d in order], self.transpose, order)
        for at, size in enumerate(dims):
            own, length = view.extents[at], named[size].length
            if length:
                offer(at, 1, [], self.subview, cut(at, self.literal(0), None, 1))
            for other in sorted(set(sizes) - {size}):
                start, step = self.rng.choice([(0, 1), (1, 1), (1, 1), (0, 2)])
                if start < start + step * named[other].length <= length:
                    window = cut(at, self.literal(start), named[other], step)
                    offer(at, 1, [other], self.subview, window)
            if named["U"].is_static or not own.is_static:
                offer(at, 1, ["U", size], self.expand, at, [named["U"], own])
                offer(at, 1, [size, "U"], self.expand, at, [own, named["U"]])
            for pair in ("MN", "NM") * (size == "P"):
                offer(at, 1, pair, self.expand, at, [named[part] for part in pair])
            pair = dims[at : at + 2]
            if sorted(pair) == ["M", "N"] and view.is_contiguous:
                offer(at, 2, ["P"], self.collapse, at, named["P"])
            if len(pair) == 2 and "U" in pair:
                kept = pair[pair[0] == "U"]
                offer(at, 2, [kept], self.collapse, at, named[kept])
        if not found:
            return None
        make, new = self.rng.choice(found)
        return make(), new


def pairing(rank, at):
    """The groups of a reshape in which the dimensions `at` and `at + 1` are one."""
    return listed([d, d + 1] if d == at else [d] for d in range(rank) if d != at + 1)
