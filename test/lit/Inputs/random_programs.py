"""Draws chains of stages, each as tk source and with the results that NumPy gives it."""

import itertools
import operator
from dataclasses import dataclass, field

import numpy as np
import random_reductions
from random_bodies import Axis, Body
from random_tensors import BF16, F16, F32, F64, I8, I16, I32, I64, Parameter, temporary
from random_views import Extent, Viewer

SIZES = [0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 33, 48, 65, 100, 129, 257]
TYPES = [F32] * 6 + [F16, F16, I32, I32, BF16, F64, I8, I16, I64]
# U is 1, R is a convolution's window, W is M with a border of 1, and P is M times N.
DIMS = "MNK" * 6 + "UUUWWPP"
OPERATIONS = {
    "+": (operator.add, "addi", 0),
    "*": (operator.mul, "muli", 1),
    "/": (operator.floordiv, "divui", 1),
}
MOST_POINTS = 40_000  # of a stage; ten times that if the compiler schedules it, to fill its blocks


@dataclass(eq=False)
class Stage:
    name: str
    spatial: int
    reducing: int
    extents: list  # of its axes; 0 for a dynamic one
    outputs: list = field(default_factory=list)
    sources: list = field(default_factory=list)  # each a tensor, and the stage that wrote it
    scattered: set = field(default_factory=set)  # the stages that it reads at other positions
    aliased: set = field(default_factory=set)  # the tensors that it reads through a further view
    loads: list = field(
        default_factory=list
    )  # for each, the numbers of the axes that it moves with


class Program:
    def __init__(self, rng):
        self.rng, self.type, self.scalar = rng, rng.choice(TYPES), rng.randint(-3, 3)
        self.given = {name: rng.choice(SIZES) for name in "MNK"} | {"U": 1, "R": rng.randint(1, 3)}
        self.values, self.constants, self.derived = 0, {}, {}
        self.extents = {
            name: Extent(length, rng.random() < (0.6 if name in "UR" else 0.35), name, f"%{name}")
            for name, length in self.given.items()
        }
        for number in range(3):
            self.literal(number)
        self.extents["W"] = self.derive("+", self.extents["M"], self.literal(2))
        self.extents["P"] = self.derive("*", self.extents["M"], self.extents["N"])
        self.sizes = {name: extent.length for name, extent in self.extents.items()}
        self.is_automatic = rng.random() < 0.25  # it gets no schedule
        self.batched = rng.random() < 0.03  # the stages stand in a parallel loop
        self.batch = Extent(0, False, "", "%batch")
        self.has_function = False  # one of the math functions that round
        self.is_repeatable = True  # running the stages twice is the same as running them once
        self.tensors, self.parameters, self.stages = [], [], []
        self.allocations, self.lines, self.helpers = [], [], {}
        count = rng.choice([1, 1, 1, 2, 2, 2, 3, 3, 4])
        for number in range(count):
            self.add_stage(f"S{number}", is_output=number == count - 1 or rng.random() < 0.2)
        repeated = self.is_repeatable and rng.random() < 0.05
        self.frame = "parallel" if self.batched else "" if repeated else None

    def arguments(self):
        arrays = [parameter.holding(parameter.initial) for parameter in self.parameters]
        return [*arrays, *self.given.values(), self.scalar]

    def results(self):
        return [parameter.holding(parameter.tensor.value) for parameter in self.parameters]

    def source(self):
        parameters = [parameter.declaration() for parameter in self.parameters]
        parameters += [f'%given{name}: index {{tk.name = "{name}"}}' for name in self.given]
        constants = [f"{name} = arith.constant {n} : index" for n, name in self.constants.items()]
        sizes = [f"%{name} = {self.size(name)}" for name in self.given]
        sizes += [f"{name} = {text}" for text, name in self.derived.items()]
        body = self.allocations + self.lines
        if self.frame is not None:
            body = [f"tk.for %batch in 2 {self.frame} {{", *body, "}"]
        head = f"func.func @f({', '.join(parameters)}, %scalar: i32) {{"
        return "".join(self.helpers.values()) + "\n".join(
            [head, *constants, *sizes, *body, "return\n}\n"]
        )

    def size(self, name):
        if self.extents[name].is_static:
            return f"arith.constant {self.sizes[name]} : index"
        for p in self.parameters:
            if self.extents[name] in p.extents:
                return (
                    f"tk.dim %{p.name}[{p.extents.index(self.extents[name])}] : {p.buffer.type()}"
                )
        return f"arith.addi %given{name}, {self.literal(0).value} : index"

    def literal(self, number):
        return Extent(number, True, str(number), self.constants.setdefault(number, f"%c{number}"))

    def derive(self, symbol, x, y):
        function, op, identity = OPERATIONS[symbol]
        if y == self.literal(identity):
            return x
        if x == self.literal(identity) and symbol != "/":
            return y
        text = f"arith.{op} {x.value}, {y.value} : index"
        return Extent(
            function(x.length, y.length),
            x.is_static and y.is_static,
            f"({symbol.join(str(e.length) if e.is_static else e.formula for e in (x, y))})",
            self.derived.setdefault(text, f"%e{len(self.derived)}"),
        )

    def shape(self, dims):
        return [self.sizes[d] for d in dims]

    def fresh(self):
        self.values += 1
        return f"%v{self.values}"

    def emit(self, text):
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        return name

    def add_parameter(self, name, dims, element, among=None):
        # Sums of the larger numbers are exact in f32, and not in the small floats.
        most = 45 if self.type in (F16, BF16) else 3
        among = among or range(-most, most + 1)
        numbers = np.random.default_rng(self.rng.getrandbits(32))
        value = np.array(numbers.integers(among.start, among.stop, self.shape(dims)))
        self.parameters.append(Parameter(self, name, dims, element, value))
        return self.parameters[-1].tensor

    def add_input(self, dims, element, among=None):
        tensor = self.add_parameter(f"X{len(self.parameters)}", dims, element, among)
        if not among:  # a table of indices must stay as it is
            self.tensors.append(tensor)
        return tensor

    def add_output(self, name, dims, element, is_output):
        if is_output:
            return self.add_parameter(name, dims, element if element.dtype else F16)
        return temporary(self, name, dims, element)

    def draw_dims(self, like, may_shorten, contracts, convolves):
        most = MOST_POINTS * (10 if self.is_automatic else 1)
        for attempt in itertools.count():
            spatial = self.rng.choices(DIMS, k=self.rng.choice([0, 1, 1, 2, 2, 2, 3]))
            reducing = self.rng.choices(DIMS, k=self.rng.choice([0, 0, 1, 1, 1, 2]))
            if contracts and attempt < 20:
                spatial = self.rng.choices(DIMS, k=self.rng.choice([1, 2, 2, 2, 2, 3]))
                reducing = self.rng.choices(DIMS, k=self.rng.choice([1, 1, 2]))
            if convolves and attempt < 20:
                image = self.rng.choices("MMNKU", k=self.rng.choice([1, 2, 2]))
                channels = self.rng.choices("NKRU", k=self.rng.choice([0, 1, 1, 2]))
                spatial = self.rng.choice([channels[:1] + image, image + channels[:1]])
                reducing = channels[1:] + ["R"] * len(image)
            if like:
                spatial, reducing = like.dims, reducing if self.rng.random() < 0.4 else []
            if may_shorten and not convolves and len(spatial) > 1 and self.rng.random() < 0.25:
                spatial, reducing = spatial[:-1], spatial[-1:]  # a result for each row
            fits = np.prod([max(n, 1) for n in self.shape(spatial + reducing)]) <= most
            if fits or (like and not reducing and attempt > 100):  # `like` is itself too large
                return spatial, reducing

    def axes(self, dims):
        shape = self.shape(dims)
        grids = np.indices(shape, sparse=True)
        if 0 in shape:  # NumPy checks indices even where there is nothing to index
            grids = [np.zeros(shape, int)] * len(shape)
        return [
            Axis(f"%i{n}", size, self.extents[size].value, grids[n]) for n, size in enumerate(dims)
        ]

    def add_stage(self, name, is_output):
        rng, form = self.rng, self.rng.random()
        follows = self.tensors[-1] if self.tensors and form < 0.4 else None
        writable = [t for t in self.tensors if t.parameter or not is_output]
        if follows:  # in place: over what it follows, or over what that was made from
            near = [follows, *(t for t, _ in follows.writer.sources)]
            writable = [t for t in writable if t in near and t.dims == follows.dims]
        overwrites = rng.choice(writable) if writable and (form < 0.12 or form > 0.86) else None
        if overwrites and not follows and rng.random() < 0.4:  # a part, as inside a border
            overwrites = overwrites.alias(Viewer(self, self.allocations), "MNKUP") or overwrites
        contracts = not follows and rng.random() < (0.4 if self.is_automatic else 0.15)
        convolves = not (follows or overwrites or contracts) and rng.random() < 0.2
        like = follows or overwrites
        spatial, reducing = self.draw_dims(like, not overwrites, contracts, convolves)
        extents = [self.extents[size].known() or 0 for size in spatial + reducing]
        stage = Stage(name, len(spatial), len(reducing), extents)

        element = self.type if rng.random() < 0.85 else rng.choice(TYPES)
        stage.outputs.append(overwrites or self.add_output(name, spatial, element, is_output))
        self.is_repeatable &= not overwrites
        finds_position = reducing and rng.random() < 0.1
        if finds_position or rng.random() < 0.1:
            element = I32 if finds_position else element
            stage.outputs.append(self.add_output(name + "b", spatial, element, is_output))

        header, axes = len(self.lines), self.axes(spatial + reducing)
        body = Body(self, stage, axes, follows)
        draw = body.product if contracts else body.convolution if convolves else body.expression
        yielded = [draw(t) for t in stage.outputs[: 1 if finds_position else None]]
        yielded += [body.position(axes[-1])] if finds_position else []
        texts = [text for text, _ in yielded]
        values = [np.broadcast_to(value, self.shape(spatial + reducing)) for _, value in yielded]
        if reducing:
            reduction = random_reductions.draw(self, stage, values, finds_position)
            values = reduction.results
            self.write_stage(stage, header, axes, texts, reduction)
        elif rng.random() < 0.04:
            self.write_loops(stage, header, axes, texts)
        else:
            self.write_stage(stage, header, axes, texts, None)
        for output, value in zip(stage.outputs, values, strict=True):
            output.write(value, stage)
        written = [output.base or output for output in stage.outputs]
        self.tensors = [t for t in self.tensors if t not in written] + written[::-1]

    def write_stage(self, stage, header, axes, yielded, reduction):
        indices = ", ".join(axis.text for axis in axes[: stage.spatial])
        head = ", ".join(f"%{t.name}[{indices}]" for t in stage.outputs)
        if reduction:
            ranges = ", ".join(f"{axis.text} in {axis.extent}" for axis in axes[stage.spatial :])
            head += f" reduce {reduction.kind}({ranges}){reduction.start}"
        types = ", ".join(t.memref for t in stage.outputs)
        self.lines.insert(header, f'tk.compute "{stage.name}" {head} : {types} {{')
        elements = ", ".join(t.type.name for t in stage.outputs)
        self.lines.append(f"tk.yield {', '.join(yielded)} : {elements}")
        self.lines.append("}" + (reduction.combiner if reduction else ""))
        self.stages.append(stage)

    def write_loops(self, stage, header, axes, values):
        """The same work by hand, which schedules cannot name and must respect."""
        kinds = [self.rng.choice(["", "parallel"]) for _ in axes[1:]]
        kinds.append(self.rng.choice(["", "parallel", "vectorize"]))
        for axis, kind in reversed(list(zip(axes, kinds, strict=False))):
            self.lines.insert(header, f"tk.for {axis.text} in {axis.extent} {kind} {{")
        indices = ", ".join(axis.text for axis in axes)
        for t, value in zip(stage.outputs, values, strict=True):
            self.lines.append(f"memref.store {value}, %{t.name}[{indices}] : {t.memref}")
        self.lines += ["}"] * len(axes)
