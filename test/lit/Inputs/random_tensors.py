"""The tensors of a random program: their element types, and how each lies in its parameter.

Every value is a whole number, kept as an int64. A float stays small enough to be exact, so that
sums agree in any order and results can be compared for equality.
"""

from dataclasses import dataclass

import numpy as np
from random_views import View, Viewer


@dataclass(frozen=True)
class Type:
    name: str
    dtype: type  # None if NumPy lacks it; then only temporaries have this type
    digits: int = 0  # of a float, in binary

    def holds(self, values):
        """Whether arithmetic that gives these values does not round. Integers wrap instead."""
        return not self.digits or np.abs(values).max(initial=0) <= 1 << self.digits

    def fit(self, values):
        """Wraps, or rounds to even."""
        if not self.digits:
            return np.asarray(values).astype(self.dtype).astype(np.int64)
        fraction, exponent = np.frexp(values)
        rounded = np.ldexp(np.rint(np.ldexp(fraction, self.digits)), exponent - self.digits)
        return np.asarray(rounded).astype(np.int64)

    def literal(self, number):
        return f"{number:.16e} : {self.name}" if self.digits else f"{number} : {self.name}"


F16, BF16 = Type("f16", np.float16, 11), Type("bf16", None, 8)
F32, F64 = Type("f32", np.float32, 24), Type("f64", np.float64, 53)
I8, I16, I32, I64 = (Type(f"i{bits}", np.dtype(f"i{bits // 8}")) for bits in (8, 16, 32, 64))


@dataclass(eq=False)
class Tensor:
    name: str
    dims: list  # names of sizes
    type: Type
    view: View
    value: np.ndarray = None
    parameter: "Parameter" = None  # None for a temporary
    writer: object = None  # the last stage to write it
    views: int = 0  # between it and its buffer
    base: "Tensor" = None  # what it is another view of

    @property
    def memref(self):
        return self.view.type()

    def is_small(self):
        """Whether every type holds its values."""
        return bool(((self.value >= -128) & (self.value < 128)).all())

    def alias(self, viewer, sizes):
        found = viewer.alias(self, sizes)
        if not found:
            return None
        view, dims = found
        value = np.asarray(self.value.ravel()[view.places])
        return Tensor(
            view.name, dims, self.type, view, value, self.parameter, self.writer, base=self
        )

    def write(self, value, stage):
        self.value, self.writer = np.array(value), stage
        if self.base:
            whole = self.base.value.flatten()
            whole[self.view.places] = value
            self.base.write(whole.reshape(self.base.value.shape), stage)


def through(view, steps, dims, element):
    for step in steps:
        view = step(view)
    return Tensor(view.name, dims, element, view, views=len(steps))


def temporary(program, name, dims, element):
    extents, steps = [program.extents[size] for size in dims], []
    if program.rng.random() < 0.15:
        extents, steps, _ = Viewer(program, program.allocations).plan_chain(extents, True)
    buffer = View.whole(name, extents, element.name)
    dynamic = ", ".join(extent.value for extent in extents if not extent.is_static)
    program.allocations.append(f"%{name} = tk.alloc({dynamic}) : {buffer.type()}")
    return through(buffer, steps, dims, element)


class Parameter:
    """Holds a tensor: as all of itself or through views, packed or with strides of its own."""

    def __init__(self, program, name, dims, element, value):
        rng, viewer = program.rng, Viewer(program, program.allocations)
        extents, steps, is_packed = [program.extents[size] for size in dims], [], False
        if rng.random() < 0.2:
            extents, steps, is_packed = viewer.plan_chain(extents, not program.batched)
        self.name, self.initial = name, value
        self.layout = rng.choice(["packed"] * 14 + ["pitched", "reversed"] * (not is_packed))
        self.extents = [program.literal(2)] * program.batched + extents
        strides = [None] * len(self.extents)
        own = {"reversed": strides, "pitched": strides and [*strides[1:], 1]}.get(self.layout)
        layout = None if own is None else (own, None)
        self.buffer = view = View.whole(name, self.extents, element.name, layout, not layout)
        if program.batched:
            view = viewer.subview(view, [(program.batch, None, 1), *viewer.uncut(view)[1:]])
        self.tensor = through(view, steps, dims, element)
        self.tensor.value, self.tensor.parameter = value, self
        self.tensor.views += program.batched
        self.places = self.tensor.view.places
        if program.batched:
            self.places = np.stack([self.places, self.places + self.buffer.places.size // 2])

    def declaration(self):
        shape = ",".join(extent.formula for extent in self.extents)
        return f'%{self.name}: {self.buffer.type()} {{tk.shape = "{shape}"}}'

    def holding(self, value):
        """An argument with this value as its tensor."""
        dtype, shape = self.tensor.type.dtype, self.buffer.places.shape
        if self.layout == "packed" or not shape:
            array = np.empty(shape, dtype)
        elif self.layout == "pitched":
            array = np.empty([*shape[:-1], shape[-1] + 3], dtype)[..., : shape[-1]]
        else:
            array = np.empty([*shape[:0:-1], 2 * shape[0]], dtype)[..., ::2].T
        flat = np.full(array.size, 77, dtype)
        flat[self.places] = value
        array[...] = flat.reshape(shape)
        return array
