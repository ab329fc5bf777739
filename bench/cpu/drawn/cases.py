"""What a drawn case is. An axis is a letter, and a tensor is a word: "mk" is an M by K matrix."""

import dataclasses
import math

ELEMENT_BYTES = {"f32": 4, "f64": 8}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Case:
    """A family adds `kind`, `summary` and `tensors`, whose last is the output."""

    sizes: dict
    element: str = "f32"
    is_dynamic: bool = False
    number: int = 0

    reduced = ""  # the axes that each element of the output is summed over, or the like
    multiply_adds = 0

    @property
    def extents(self):
        return self.sizes

    def count(self, axes):
        return math.prod(self.extents[axis] for axis in axes)

    @property
    def shapes(self):
        return [tuple(self.extents[axis] for axis in axes) for axes in self.tensors]

    @property
    def elements(self):
        return sum(map(self.count, self.tensors))

    @property
    def bytes(self):
        return self.elements * ELEMENT_BYTES[self.element]

    def is_open(self, axis):
        """Whether the source leaves the extent to the call."""
        return self.is_dynamic

    @property
    def name(self):
        sizes = ",".join(f"{axis}={extent}" for axis, extent in self.sizes.items())
        return f"{self.summary} {sizes} {self.element} {'dynamic' if self.is_dynamic else 'static'}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Einsum(Case):
    form: str  # as in "mk,kn->mn"

    @property
    def tensors(self):
        return self.form.replace("->", ",").split(",")

    @property
    def reduced(self):
        return "".join(axis for axis in self.tensors[0] if axis not in self.tensors[-1])

    @property
    def summary(self):
        return f"{self.kind} {self.form}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Contraction(Einsum):
    @property
    def groups(self):
        """The batch, row and column axes, in the output's order, and the reduced ones."""
        a, b, y = self.tensors
        sides = [(True, True), (True, False), (False, True)]
        return *("".join(c for c in y if (c in a, c in b) == side) for side in sides), self.reduced

    @property
    def kind(self):
        batch, *others = map(len, self.groups)
        return ("matmul", "batched")[batch] if batch < 2 and others == [1, 1, 1] else "einsum"

    @property
    def multiply_adds(self):
        return self.count(self.sizes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Permutation(Einsum):
    kind = "permutation"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reduction(Einsum):
    operation: str  # "sum", "max" or "mean"
    kind = "reduction"

    @property
    def positions(self):
        return tuple(map(self.tensors[0].index, self.reduced))

    @property
    def summary(self):
        return f"{self.kind} {self.operation} {self.form}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Windowed(Case):
    """An image of h by w gives one of p by q, through a window of r by s."""

    layout: str  # "nchw" or "nhwc"
    window: int
    stride: int = 1
    padding: int = 0

    @property
    def extents(self):
        p, q = ((self.sizes[a] + 2 * self.padding - self.window) // self.stride + 1 for a in "hw")
        return {**self.sizes, "p": p, "q": q, "r": self.window, "s": self.window}

    def is_open(self, axis):
        return self.is_dynamic and axis not in "rs"

    def output(self, channels):
        return self.layout.translate(str.maketrans("chw", f"{channels}pq"))

    @property
    def geometry(self):
        window = f"{self.window}x{self.window}"
        return f"{self.layout} {window} stride {self.stride} pad {self.padding}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Convolution(Windowed):
    """From c channels to f. Without a size for f, it is depthwise."""

    @property
    def kind(self):
        return "convolution" if "f" in self.sizes else "depthwise"

    @property
    def tensors(self):
        if self.kind == "depthwise":
            return [self.layout, "crs" if self.layout == "nchw" else "rsc", self.output("c")]
        return [self.layout, "fcrs" if self.layout == "nchw" else "rscf", self.output("f")]

    @property
    def reduced(self):
        return "".join(axis for axis in self.tensors[1] if axis not in self.tensors[2])

    @property
    def multiply_adds(self):
        return self.count(self.tensors[-1] + self.reduced)

    @property
    def summary(self):
        return f"{self.kind} {self.geometry}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pooling(Windowed):
    operation: str  # "max", or "mean", which counts the padding as zeros
    kind, reduced = "pooling", "rs"

    @property
    def tensors(self):
        return [self.layout, self.output("c")]

    @property
    def summary(self):
        return f"{self.kind} {self.operation} {self.geometry}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Normalization(Case):
    """The axes are those of `sizes`. Layer norm has a scale and a shift, and RMS norm a scale."""

    operation: str  # "softmax", "layer_norm" or "rms_norm"
    along: str
    kind = "normalization"

    @property
    def reduced(self):
        return self.along

    @property
    def position(self):
        return list(self.sizes).index(self.along)

    @property
    def tensors(self):
        axes, parameters = "".join(self.sizes), {"softmax": 0, "rms_norm": 1, "layer_norm": 2}
        return [axes, *[self.along] * parameters[self.operation], axes]

    @property
    def summary(self):
        return f"{self.kind} {self.operation} along {self.along}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Elementwise(Case):
    """Steps on the first input: ("exp", None), or ("add", "ac") with a further input."""

    steps: tuple
    kind = "elementwise"

    @property
    def tensors(self):
        axes = "".join(self.sizes)
        return [axes, *(operand for _, operand in self.steps if operand is not None), axes]

    def chain(self, inputs):
        """Each step's operation and its further inputs, none or one, given all but the first."""
        inputs = iter(inputs)
        return [(op, [] if operand is None else [next(inputs)]) for op, operand in self.steps]

    @property
    def broadcast_shapes(self):
        """Of the further inputs, with an extent of 1 for each axis that they lack."""
        return [
            tuple(extent if axis in axes else 1 for axis, extent in self.sizes.items())
            for axes in self.tensors[1:-1]
        ]

    @property
    def summary(self):
        steps = (op if operand is None else f"{op}[{operand}]" for op, operand in self.steps)
        return f"{self.kind} {'.'.join(steps)}"
