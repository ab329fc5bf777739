"""Writes a case in tk, as a user would: its definition, stage by stage, with no schedule."""

import itertools

from ..suite import EPSILON
from . import cases

BINARY = {"add": "arith.addf", "sub": "arith.subf", "mul": "arith.mulf", "max": "arith.maximumf"}
UNARY = {"abs": "math.absf", "exp": "math.exp", "tanh": "math.tanh"}
MINUS_INFINITY = {"f32": "0xFF800000", "f64": "0xFFF0000000000000"}


class Function:
    """Gathers the lines of a function. A tensor is known by its name, and an axis by its letter."""

    def __init__(self, case):
        self.case, self.element = case, case.element
        names = [*"XABCDEF"[: len(case.tensors) - 1], "Y"]
        self.parameters = dict(zip(names, case.tensors, strict=True))
        self.axes = dict(self.parameters)
        self.head, self.lines, self.values = {}, [], itertools.count()

    def type(self, tensor):
        extents = ("?" if self.case.is_open(a) else self.case.extents[a] for a in self.axes[tensor])
        return f"memref<{''.join(f'{extent}x' for extent in extents)}{self.element}>"

    def at(self, tensor, **indices):
        return f"%{tensor}[{', '.join(indices.get(a, f'%{a}') for a in self.axes[tensor])}]"

    def emit(self, text):
        value = f"%{next(self.values)}"
        self.lines.append(f"    {value} = {text}")
        return value

    def hoist(self, text):
        """For a value that no index changes."""
        if text not in self.head:
            self.head[text] = f"%{next(self.values)}"
        return self.head[text]

    def apply(self, operation, *operands):
        return self.emit(f"{operation} {', '.join(operands)} : {self.element}")

    def constant(self, value):
        text = value if isinstance(value, str) else float(value)
        return self.hoist(f"arith.constant {text} : {self.element}")

    def index(self, value):
        return self.hoist(f"arith.constant {value} : index")

    def extent(self, axis):
        if not self.case.is_open(axis):
            return self.index(self.case.extents[axis])
        tensor, axes = next(pair for pair in self.parameters.items() if axis in pair[1])
        return self.hoist(f"tk.dim %{tensor}[{axes.index(axis)}] : {self.type(tensor)}")

    def count(self, axes):
        """The number of points along the axes, as a float."""
        if not any(map(self.case.is_open, axes)):
            return self.constant(self.case.count(axes))
        product = self.extent(axes[0])
        for axis in axes[1:]:
            product = self.hoist(f"arith.muli {product}, {self.extent(axis)} : index")
        integer = self.hoist(f"arith.index_cast {product} : index to i64")
        return self.hoist(f"arith.sitofp {integer} : i64 to {self.element}")

    def load(self, tensor):
        return self.emit(f"memref.load {self.at(tensor)} : {self.type(tensor)}")

    def temporary(self, name, axes):
        self.axes[name] = axes
        sizes = ", ".join(self.extent(axis) for axis in axes if self.case.is_open(axis))
        self.lines.append(f"  %{name} = tk.alloc({sizes}) : {self.type(name)}")
        return name

    def compute(self, tensor, body, combiner=None):
        """`body` emits one point's work and gives its value. A combiner folds the reduced axes."""
        fold = ""
        if combiner:
            bounds = (
                f"%{a} in {self.extent(a) if self.case.is_open(a) else self.case.extents[a]}"
                for a in self.case.reduced
            )
            fold = f" reduce {combiner}({', '.join(bounds)})"
        header = f'tk.compute "{tensor}" {self.at(tensor)}{fold} : {self.type(tensor)}'
        self.lines.append(f"  {header} {{")
        value = body()
        self.lines += [f"    tk.yield {value} : {self.element}", "  }"]

    def parameter(self, tensor):
        names = [a.upper() if self.case.is_open(a) else "_" for a in self.axes[tensor]]
        shape = f' {{tk.shape = "{",".join(names)}"}}' if set(names) - {"_"} else ""
        return f"%{tensor}: {self.type(tensor)}{shape}"

    def text(self):
        parameters = (",\n" + " " * 13).join(map(self.parameter, self.parameters))
        head = [f"  {value} = {text}" for text, value in self.head.items()]
        return "\n".join([f"func.func @f({parameters}) {{", *head, *self.lines, "  return", "}\n"])


def pixel(f, outside):
    """X under the window's tap (r, s), or `outside` where that lies in the padding."""
    case, indices, tests = f.case, {}, []
    for axis, position, tap in ("hpr", "wqs"):
        index = f"%{position}"
        if case.stride > 1:
            index = f.emit(f"arith.muli {index}, {f.index(case.stride)} : index")
        index = f.emit(f"arith.addi {index}, %{tap} : index")
        if case.padding:
            index = f.emit(f"arith.subi {index}, {f.index(case.padding)} : index")
            tests.append(f.emit(f"arith.cmpi sge, {index}, {f.index(0)} : index"))
            tests.append(f.emit(f"arith.cmpi slt, {index}, {f.extent(axis)} : index"))
        indices[axis] = index
    load = f"memref.load {f.at('X', **indices)} : {f.type('X')}"
    if not tests:
        return f.emit(load)
    inside = tests[0]
    for test in tests[1:]:
        inside = f.emit(f"arith.andi {inside}, {test} : i1")
    return f.emit(f"""scf.if {inside} -> {f.element} {{
      %pixel = {load}
      scf.yield %pixel : {f.element}
    }} else {{
      scf.yield {f.constant(outside)} : {f.element}
    }}""")


def contraction(f):
    f.compute("Y", lambda: f.apply("arith.mulf", f.load("X"), f.load("A")), "add")


def convolution(f):
    f.compute("Y", lambda: f.apply("arith.mulf", pixel(f, 0), f.load("A")), "add")


def permutation(f):
    f.compute("Y", lambda: f.load("X"))


def mean_of(f, total):
    return f.apply("arith.divf", f.load(total), f.count(f.case.reduced))


def fold(f, term):
    if f.case.operation == "mean":
        f.compute(f.temporary("sum", f.axes["Y"]), term, "add")
        f.compute("Y", lambda: mean_of(f, "sum"))
    else:
        f.compute("Y", term, "max" if f.case.operation == "max" else "add")


def reduction(f):
    fold(f, lambda: f.load("X"))


def pooling(f):
    fold(f, lambda: pixel(f, MINUS_INFINITY[f.element] if f.case.operation == "max" else 0))


def softmax(f, kept):
    def exponential():
        return f.apply("math.exp", f.apply("arith.subf", f.load("X"), f.load("top")))

    f.compute(f.temporary("top", kept), lambda: f.load("X"), "max")
    f.compute(f.temporary("sum", kept), exponential, "add")
    f.compute("Y", lambda: f.apply("arith.divf", exponential(), f.load("sum")))


def norm(f, kept):
    is_centered = f.case.operation == "layer_norm"

    def value():
        x = f.load("X")
        return f.apply("arith.subf", x, mean_of(f, "sum")) if is_centered else x

    def result():
        padded = f.apply("arith.addf", mean_of(f, "squares"), f.constant(EPSILON))
        normal = f.apply("arith.mulf", value(), f.apply("math.rsqrt", padded))
        scaled = f.apply("arith.mulf", normal, f.load("A"))
        return f.apply("arith.addf", scaled, f.load("B")) if is_centered else scaled

    if is_centered:
        f.compute(f.temporary("sum", kept), lambda: f.load("X"), "add")
    f.compute(f.temporary("squares", kept), lambda: f.apply("arith.mulf", *[value()] * 2), "add")
    f.compute("Y", result)


def normalization(f):
    write = softmax if f.case.operation == "softmax" else norm
    write(f, f.axes["X"].replace(f.case.along, ""))


def step(f, operation, *operands):
    if operation == "relu":
        return f.apply(BINARY["max"], *operands, f.constant(0))
    if operation == "sigmoid":
        one, exponential = f.constant(1), f.apply("math.exp", f.apply("arith.negf", *operands))
        return f.apply("arith.divf", one, f.apply("arith.addf", one, exponential))
    return f.apply((BINARY | UNARY)[operation], *operands)


def elementwise(f):
    def body():
        value = f.load("X")
        for operation, others in f.case.chain(list(f.parameters)[1:]):
            value = step(f, operation, value, *map(f.load, others))
        return value

    f.compute("Y", body)


WRITERS = {
    cases.Contraction: contraction,
    cases.Convolution: convolution,
    cases.Pooling: pooling,
    cases.Reduction: reduction,
    cases.Normalization: normalization,
    cases.Permutation: permutation,
    cases.Elementwise: elementwise,
}


def size_flags(case):
    """What tk-run needs to make the tensors."""
    axes = dict.fromkeys(axis for axis in "".join(case.tensors) if case.is_open(axis))
    sizes = ",".join(f"{axis.upper()}={case.extents[axis]}" for axis in axes)
    return ["--size", sizes] if sizes else []


def source(case):
    function = Function(case)
    WRITERS[type(case)](function)
    return f"// {' '.join([case.name, *size_flags(case)])}\n{function.text()}"
