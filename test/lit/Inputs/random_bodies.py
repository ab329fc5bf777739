"""Draws the body of a stage, as tk source and as a NumPy computation over whole index grids."""

from dataclasses import dataclass

import numpy as np
import random_math
from random_tensors import F32, F64, I32, I64
from random_views import Viewer

OPERATORS = {  # the NumPy function, then the op on floats and on integers
    "add": (np.add, "addf", "addi"),
    "sub": (np.subtract, "subf", "subi"),
    "mul": (np.multiply, "mulf", "muli"),
    "max": (np.maximum, "maximumf", "maxsi"),
    "min": (np.minimum, "minimumf", "minsi"),
}


def op_for(operator, element):
    return "arith." + OPERATORS[operator][1 if element.digits else 2]


@dataclass(eq=False)
class Axis:
    text: str
    size: str
    extent: str
    grid: np.ndarray


class Body:
    """Each method that draws a value returns its text and its grid."""

    def __init__(self, program, stage, axes, follows):
        self.program, self.rng, self.emit = program, program.rng, program.emit
        self.stage, self.axes = stage, axes
        self.follows = follows  # a tensor to read first, element by element, as an epilogue does

    def usable(self, element):
        written = [output.base or output for output in self.stage.outputs]
        tensors = [t for t in self.program.tensors if t not in written]
        return [t for t in tensors if t.type == element or t.is_small()]

    def shaped(self, dims, element):
        known = [t for t in self.usable(element) if t.dims == dims]
        return known[-1] if known else self.new_input(dims, element)

    def new_input(self, dims, element):
        return self.program.add_input(dims, element if element.dtype else F32)

    def pick_tensor(self, element, axes):
        """An earlier stage's result or an input, all of whose dimensions some axis can index."""
        sizes = [axis.size for axis in axes]
        usable = self.usable(element)
        if usable and self.rng.random() < (0.1 if self.follows else 0.25):
            lines = self.program.lines if self.rng.random() < 0.15 else self.program.allocations
            source = self.follows if self.follows in usable else self.rng.choice(usable[-3:])
            if alias := source.alias(Viewer(self.program, lines), sizes):
                return alias
        known = [t for t in usable if set(t.dims) <= set(sizes)]
        results = [t for t in known if t.writer]
        if self.follows in known:
            return self.follows
        if results and self.rng.random() < 0.6:
            return results[-1]
        if known and self.rng.random() < 0.3:
            return self.rng.choice(known)
        if self.rng.random() < 0.5:
            least = 0 if axes is self.axes else len(sizes) - (self.rng.random() < 0.3)
            sizes = self.rng.sample(sizes, self.rng.randint(max(least, 0), len(sizes)))
        return self.new_input(sizes, element)

    def arith(self, op, left, right):
        return self.emit(f"arith.{op} {left}, {right} : index")

    def index(self, axis):
        """An index made from an axis, then its guard or None."""
        name, size, grid = axis.text, axis.extent, axis.grid
        n, form = self.program.sizes[axis.size], self.rng.random()
        shift = self.rng.choice([1, 2])
        if form < 0.7 or self.follows:
            return name, grid, None
        if form < 0.75:
            return self.arith("subi", self.arith("subi", size, "%c1"), name), n - 1 - grid, None
        if form < 0.79:
            return self.arith("divui", name, "%c2"), grid // 2, None
        if form < 0.81:
            return self.arith("remui", name, "%c2"), grid % 2, None
        if form < 0.83:
            return *self.gathered(axis), None
        if form < 0.88:
            ahead, last = self.arith("addi", name, f"%c{shift}"), self.arith("subi", size, "%c1")
            return self.arith("minsi", ahead, last), np.minimum(grid + shift, n - 1), None
        if form < 0.95:
            return self.window(axis, self.axes[-1], shift, axis.size)
        text = self.arith("subi", name, f"%c{shift}")
        inside = self.arith("cmpi sge,", text, "%c0")
        return text, np.maximum(grid - shift, 0), (inside, grid >= shift)

    def window(self, axis, other, stride, size):
        """Slides with another axis, as in a convolution, and is padded or clamped at both ends."""
        n, size = self.program.sizes[size], self.program.extents[size].value
        text = self.arith("addi", self.arith("muli", axis.text, f"%c{stride}"), other.text)
        pad = self.rng.choice([0, 1, 1, 2])
        text, grid = self.arith("subi", text, f"%c{pad}"), axis.grid * stride + other.grid - pad
        clamped, form = np.clip(grid, 0, n - 1), self.rng.random()
        if form < 0.2:
            last = self.arith("subi", size, "%c1")
            return self.arith("minsi", self.arith("maxsi", text, "%c0"), last), clamped, None
        if form < 0.4:
            return text, clamped, (self.arith("cmpi ult,", text, size), grid == clamped)
        above, below = self.arith("cmpi sge,", text, "%c0"), self.arith("cmpi slt,", text, size)
        return text, clamped, (self.emit(f"arith.andi {above}, {below} : i1"), grid == clamped)

    def gathered(self, axis):
        n = self.program.sizes[axis.size]
        table = self.program.add_input([axis.size], I32, range(max(n, 1)))
        text = self.emit(f"memref.load %{table.name}[{axis.text}] : {table.memref}")
        return self.emit(f"arith.index_cast {text} : i32 to index"), table.value[axis.grid]

    def convert(self, text, source, target):
        if source == target:
            return text
        if bool(source.digits) != bool(target.digits):
            wide, op, other = (F32, "fptosi", I32) if source.digits else (I32, "sitofp", F32)
            text = self.convert(text, source, wide)
            text = self.emit(f"arith.{op} {text} : {wide.name} to {other.name}")
            return self.convert(text, other, target)
        middle, widest = (F32, F64) if source.digits else (I32, I64)
        if middle not in (source, target):
            return self.convert(self.convert(text, source, middle), middle, target)
        grows = target == widest or (target == middle and source != widest)
        op = ("extf", "truncf") if source.digits else ("extsi", "trunci")
        return self.emit(f"arith.{op[not grows]} {text} : {source.name} to {target.name}")

    def load(self, element, axes=None):
        axes = self.axes if axes is None else axes
        tensor = self.pick_tensor(element, axes)
        unused, indices = list(axes), []
        for size in tensor.dims:
            axis = next(a for a in [*unused, *axes] if a.size == size)
            unused = [a for a in unused if a is not axis]
            indices.append(self.index(axis))
        return self.read(tensor, indices, [a for a in axes if a not in unused], element)

    def read(self, tensor, indices, axes, element):
        self.follows = None
        self.stage.sources.append((tensor.base or tensor, tensor.writer))
        self.stage.loads.append({self.axes.index(a) for a in axes})
        own = [a.text for a in self.axes[: len(indices)]]
        if tensor.base or [i[0] for i in indices] != own:
            self.stage.scattered.add(tensor.writer)
        if tensor.base:
            self.stage.aliased.add(tensor.base)
        text = f"memref.load %{tensor.name}[{', '.join(i[0] for i in indices)}] : {tensor.memref}"
        value, guards = tensor.value[tuple(i[1] for i in indices)], [i[2] for i in indices if i[2]]
        while len(guards) > 1 and self.rng.random() < 0.7:
            (x, first), (y, second) = guards.pop(), guards.pop()
            guards.append((self.emit(f"arith.andi {x}, {y} : i1"), first & second))
        for inside, mask in guards:
            name, type_name = self.program.fresh(), tensor.type.name
            fill = self.rng.choice([0, 0, -2])
            text = (
                f"scf.if {inside} -> {type_name} {{\n{name} = {text}\n"
                f"scf.yield {name} : {type_name}\n"
                f"}} else {{\nscf.yield {self.constant(fill, tensor.type)} : {type_name}\n}}"
            )
            value = np.where(mask, value, fill)
        return self.convert(self.emit(text), tensor.type, element), value

    def image(self, element, axes, windows):
        """A load over `axes`, some of which slide: past the ends, or within a stored border."""
        sliding = {a: "W" if a.size == "M" and self.rng.random() < 0.3 else a.size for a in windows}
        dims = [sliding.get(axis, axis.size) for axis in axes]
        tensor, indices = self.shaped(dims, element), []
        for axis, size in zip(axes, dims, strict=True):
            if axis not in windows:
                indices.append((axis.text, axis.grid, None))
            elif size == axis.size:
                indices.append(self.window(axis, windows[axis], self.rng.choice([1, 1, 2]), size))
            else:
                other = windows[axis]
                indices.append(
                    (self.arith("addi", axis.text, other.text), axis.grid + other.grid, None)
                )
        return self.read(tensor, indices, [*axes, *windows.values()], element)

    def bordered(self, element):
        """As a padding stage does, with an axis of M + 2 over a tensor of M."""
        dims = ["M" if axis.size == "W" else axis.size for axis in self.axes]
        tensor, indices = self.shaped(dims, element), []
        for axis in self.axes:
            if axis.size == "W":
                text, grid = self.arith("subi", axis.text, "%c1"), axis.grid - 1
                clamped = np.clip(grid, 0, self.program.sizes["M"] - 1)
                indices.append(
                    (text, clamped, (self.arith("cmpi ult,", text, "%M"), grid == clamped))
                )
            else:
                indices.append((axis.text, axis.grid, None))
        return self.read(tensor, indices, self.axes, element)

    def constant(self, number, element):
        return self.emit(f"arith.constant {element.literal(number)}")

    def old_value(self, output):
        self.stage.sources.append((output.base or output, output.writer))
        own = self.axes[: len(output.dims)]
        text = f"memref.load %{output.name}[{', '.join(a.text for a in own)}] : {output.memref}"
        return self.emit(text), output.value[tuple(a.grid for a in own)]

    def position(self, axis):
        return self.emit(f"arith.index_cast {axis.text} : index to i32"), axis.grid

    def operand(self, output):
        form = self.rng.random()
        if output.value is not None and form < (0.3 if output.writer else 0.06):
            self.program.is_repeatable = False
            return self.old_value(output)
        if form > 0.95:
            return self.convert("%scalar", I32, output.type), np.int64(self.program.scalar)
        return self.load(output.type)

    def apply(self, operator, left, right, element):
        op, types = op_for(operator, element), element.name
        if self.rng.random() < 0.95:
            return self.emit(f"{op} {left}, {right} : {types}")
        name = f"@{operator}_{types}"
        self.program.helpers[name] = (
            f"func.func private {name}(%a: {types}, %b: {types}) -> {types} {{\n"
            f"%r = {op} %a, %b : {types}\nreturn %r : {types}\n}}\n"
        )
        return self.emit(f"func.call {name}({left}, {right}) : ({types}, {types}) -> {types}")

    def combine(self, operator, left, right, element):
        with np.errstate(over="ignore"):
            result = OPERATORS[operator][0](left[1], right[1])
        if element.digits and not (element.holds(result) and F32.holds(result)):
            operator, result = "min", np.minimum(left[1], right[1])
        return self.apply(operator, left[0], right[0], element), element.fit(result)

    def expression(self, output):
        sizes = [axis.size for axis in self.axes]
        if self.follows is output:
            value = self.old_value(output)
        elif "W" in sizes and self.program.sizes["M"] and not self.follows:
            value = self.bordered(output.type)
        else:
            value = self.load(output.type)
        for _ in range(self.rng.choice([0, 1, 1, 2] if len(self.stage.outputs) == 1 else [0, 1])):
            other = self.operand(output)
            value = self.combine(self.rng.choice([*OPERATORS]), value, other, output.type)
        return self.perhaps_math(value, output.type, 0.2)

    def perhaps_math(self, value, element, chance):
        return random_math.draw(self, value, element) if self.rng.random() < chance else value

    def convolution(self, output):
        """Or a pooling, or a depthwise one. Each axis of R slides along a spatial one."""
        spatial, reducing = self.axes[: self.stage.spatial], self.axes[self.stage.spatial :]
        taps = [axis for axis in reducing if axis.size == "R"][-len(spatial) :] if spatial else []
        first = self.rng.choice([0, len(spatial) - len(taps)])
        windows = dict(zip(spatial[first:], taps, strict=False))
        channels = [axis for axis in reducing if axis not in taps]
        filters = [axis for axis in spatial if axis not in windows]
        planes = channels or filters
        image = self.image(
            output.type, self.rng.choice([[*planes, *windows], [*windows, *planes]]), windows
        )
        image = self.perhaps_math(image, output.type, 0.1)
        if not channels and self.rng.random() < 0.3:
            return image
        return self.combine("mul", image, self.load(output.type, filters + reducing), output.type)

    def product(self, output):
        """Of two operands that share the reduction, and perhaps a batch, in either order."""
        spatial, reducing = self.axes[: self.stage.spatial], self.axes[self.stage.spatial :]
        cut = self.rng.randint(1, max(len(spatial) - 1, 1))
        batch = spatial[:1] if cut > 1 and self.rng.random() < 0.5 else []
        sides = [spatial[:cut] + reducing, batch + reducing + spatial[cut:]]
        operands = []
        for axes in self.rng.sample(sides, 2):
            operands.append(self.perhaps_math(self.load(output.type, axes), output.type, 0.07))
            if self.rng.random() < 0.2:
                shift = self.load(output.type, axes[:1])
                operands[-1] = self.combine("sub", operands[-1], shift, output.type)
        return self.combine("mul", *operands, output.type)
