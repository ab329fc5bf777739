"""What random programs for the importer share: a function's text, and its meaning in NumPy.

Each op is written twice, as a line of MLIR and as a step that computes its value from those of its
operands. Extents are chosen as the program is drawn, so all calls have the same. The data differ.
"""

from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

DTYPES = {"i8": np.int8, "i32": np.int32, "i64": np.int64, "f32": np.float32}
LARGEST_FLOAT = 512  # sums of products of these are exact in any order
OPERATORS = {  # for integers, for floats, and in NumPy
    "add": ("addi", "addf", np.add),
    "sub": ("subi", "subf", np.subtract),
    "mul": ("muli", "mulf", np.multiply),
    "max": ("maxsi", "maximumf", np.maximum),
    "min": ("minsi", "minimumf", np.minimum),
}


class Inexact(Exception):
    """A float has grown so large that the order of a sum could matter."""


@dataclass(eq=False)
class Value:
    name: str
    type: str
    shape: tuple = None
    dynamic: tuple = None  # for each extent, whether the type hides it
    is_used: bool = False

    def __str__(self):
        return self.name


def listed(items):
    return ", ".join(map(str, items))


def types(values):
    return listed(value.type for value in values)


def typed(*values):
    return f"{listed(values)} : {types(values)}" if values else ""


def spell(shape, dynamic):
    return "".join("?x" if hidden else f"{n}x" for n, hidden in zip(shape, dynamic, strict=True))


def window(offsets, sizes, strides):
    cuts = zip(offsets, sizes, strides, strict=True)
    return (*(slice(start, start + n * step, step) for start, n, step in cuts), ...)


def read(values, operand):
    """An operand is a Value, a literal, or a list of those."""
    if isinstance(operand, list | tuple):
        return [read(values, item) for item in operand]
    return values[operand] if isinstance(operand, Value) else operand


def run(steps, values):
    for step in steps:
        step(values)


class Function:
    def __init__(self, rng, element):
        self.rng, self.element, self.dtype = rng, element, DTYPES[element]
        self.is_float = element == "f32"
        self.dynamism = rng.choice([0, 0, 0.3, 0.7, 1])
        self.lines, self.steps, self.visible, self.results = [], [], [], []
        self.parameters, self.constants, self.count, self.depth = {}, {}, 0, 0

    def chance(self, probability):
        return self.rng.random() < probability

    def value(self, kind, shape=None, dynamic=None):
        self.count += 1
        return Value(f"%v{self.count}", kind, shape, dynamic)

    def parameter(self, value, make):
        """`make` gives an argument from a NumPy generator."""
        self.parameters[value] = make
        return value

    def data(self, shape):
        return lambda generator: generator.integers(-9, 10, shape).astype(self.dtype)

    def fixed(self, number, kind="index"):
        """A parameter with the same argument in every call."""
        return self.parameter(self.value(kind), lambda _: int(number))

    def constant(self, number, kind="index"):
        if (number, kind) not in self.constants:
            self.constants[number, kind] = self.value(kind)
        return self.constants[number, kind]

    def hide(self, shape):
        return tuple(self.chance(self.dynamism) for _ in shape)

    def write(self, text):
        self.lines.append("  " * (self.depth + 1) + text)

    def define(self, result, text, compute, *operands):
        def step(values):
            values[result] = self.exact(compute(*read(values, operands)))

        self.write(f"{result} = {text}")
        self.steps.append(step)
        return result

    def exact(self, value):
        if getattr(value, "dtype", None) == np.float32 and (abs(value) > LARGEST_FLOAT).any():
            raise Inexact
        return value

    def operator(self, kind):
        """Its name in MLIR, and its function."""
        return f"arith.{OPERATORS[kind][self.is_float]}", OPERATORS[kind][2]

    def combine(self, kind, x, y):
        name, function = self.operator(kind)
        return self.define(self.value(x.type), f"{name} {x}, {y} : {x.type}", function, x, y)

    def from_index(self, index):
        kind = "i32" if self.is_float else self.element
        text = f"arith.index_cast {index} : index to {kind}"
        number = self.define(
            self.value(kind), text, lambda i: np.int64(i).astype(self.dtype), index
        )
        if not self.is_float:
            return number
        text = f"arith.sitofp {number} : i32 to f32"
        return self.define(self.value("f32"), text, np.float32, number)

    @contextmanager
    def region(self):
        """Gives the list that collects the region's steps."""
        outer, seen = self.steps, len(self.visible)
        self.steps, self.depth = [], self.depth + 1
        yield self.steps
        self.steps, self.depth = outer, self.depth - 1
        del self.visible[seen:]

    def source(self):
        parameters = listed(f"{value}: {value.type}" for value in self.parameters)
        lines = [f"func.func @main({parameters}) -> ({types(self.results)}) {{"]
        for (number, kind), value in self.constants.items():
            lines.append(f"  {value} = arith.constant {number}{'.0' * (kind == 'f32')} : {kind}")
        return "\n".join([*lines, *self.lines, f"  return {typed(*self.results)}", "}\n"])

    def call(self, seed):
        """The arguments of one call, and what they should be after it. Results come last."""
        generator = np.random.default_rng(seed)
        arguments = [make(generator) for make in self.parameters.values()]
        after = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
        values = dict(zip(self.parameters, after, strict=True))
        for (number, kind), value in self.constants.items():
            values[value] = number if kind == "index" else DTYPES[kind](number)
        with np.errstate(over="ignore"):
            run(self.steps, values)
        results = [np.asarray(values[result], self.dtype) for result in self.results]
        return arguments + [np.full(r.shape, 99, self.dtype) for r in results], after + results
