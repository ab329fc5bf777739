"""IREE: linalg on static tensors, with and without data tiling."""

import math
import subprocess
from functools import partial

from iree.compiler.tools.binaries import find_tool

from ..suite import EPSILON

SUFFIX = ".vmfb"
HOST = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]
FLAGS = [*HOST, "--iree-opt-level=O3"]
SETTINGS = {
    "O3": [],
    "O3 data tiling": ["--iree-opt-data-tiling", "--iree-llvmcpu-enable-ukernels=all"],
}


def tensor_type(shape):
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}f32>"


class Function:
    """Writes a function's body. A value is its name, and `types` has each one's type."""

    def __init__(self):
        self.lines, self.types, self.shapes = [], {}, {}

    def value(self, shape=None):
        name = f"%v{len(self.types)}"
        self.types[name], self.shapes[name] = "f32" if shape is None else tensor_type(shape), shape
        return name

    def op(self, text, shape=None):
        """TYPE in the text stands for the result's."""
        name = self.value(shape)
        self.lines.append(f"{name} = {text.replace('TYPE', self.types[name])}")
        return name

    def typed(self, *values):
        return f"{', '.join(values)} : {', '.join(self.types[value] for value in values)}"

    def constant(self, number):
        return self.op(f"arith.constant {number:.9e} : f32")

    def empty(self, shape):
        return self.op("tensor.empty() : TYPE", shape)

    def zeros(self, shape):
        zero, empty = self.constant(0), self.empty(shape)
        return self.op(f"linalg.fill ins({zero} : f32) outs({empty} : TYPE) -> TYPE", shape)

    def named(self, name, inputs, shape):
        output = self.zeros(shape)
        return self.op(f"{name} ins({self.typed(*inputs)}) outs({output} : TYPE) -> TYPE", shape)

    def generic(self, formula, inputs, shape, *steps):
        """`formula` is as einsum's. A step is an op, then operands: numbers count the inputs and
        then the steps, and floats are constants. The last step, if any, is the result."""
        *operands, result = formula.replace("->", ",").split(",")
        summed = sorted(set("".join(operands)) - set(result))
        axes = ", ".join([*result, *summed])
        maps = [f"affine_map<({axes}) -> ({', '.join(used)})>" for used in [*operands, result]]
        kinds = ['"parallel"'] * len(result) + ['"reduction"'] * len(summed)
        output = self.zeros(shape) if summed else self.empty(shape)
        tensor, old, values = self.value(shape), self.value(), [self.value() for _ in inputs]
        self.lines += [
            f"{tensor} = linalg.generic {{indexing_maps = [{', '.join(maps)}],",
            f"iterator_types = [{', '.join(kinds)}]}}",
            f"ins({self.typed(*inputs)}) outs({self.typed(output)}) {{",
            f"^bb0({', '.join(f'{value}: f32' for value in [*values, old])}):",
        ]
        for name, *used in steps:
            names = [self.constant(u) if isinstance(u, float) else values[u] for u in used]
            values.append(self.op(f"{name} {', '.join(names)} : f32"))
        last = self.op(f"arith.addf {old}, {values[-1]} : f32") if summed else values[-1]
        self.lines += [f"linalg.yield {last} : f32", f"}} -> {self.types[tensor]}"]
        return tensor

    def reshape(self, kind, value, groups, shape):
        sizes = f" output_shape {list(shape)}" if kind == "expand" else ""
        return self.op(
            f"tensor.{kind}_shape {value} {groups}{sizes} : {self.types[value]} into TYPE", shape
        )


ADD, SUBTRACT, MULTIPLY = "arith.addf", "arith.subf", "arith.mulf"


def product(formula):
    return lambda f, a, b, shape: f.generic(formula, [a, b], shape, (MULTIPLY, 0, 1))


def matmul(f, a, b, shape):
    return f.named("linalg.matmul", [a, b], shape)


def bias_gelu(f, x, bias, shape):
    gate = [(ADD, 0, 1), (MULTIPLY, 2, math.sqrt(0.5)), ("math.erf", 3), (ADD, 4, 1.0)]
    return f.generic("ij,j->ij", [x, bias], shape, *gate, (MULTIPLY, 2, 0.5), (MULTIPLY, 6, 5))


def conv3x3(f, x, k, shape):
    h, w, c = f.shapes[x]
    batch, zero = f.reshape("expand", x, [[0, 1], [2], [3]], (1, h, w, c)), f.constant(0)
    padded = f.op(
        f"tensor.pad {batch} low[0, 1, 1, 0] high[0, 1, 1, 0] {{"
        f"^bb0(%n: index, %y: index, %x: index, %c: index): tensor.yield {zero} : f32"
        f"}} : {f.types[batch]} to TYPE",
        (1, h + 2, w + 2, c),
    )
    result = f.named("linalg.conv_2d_nhwc_hwcf", [padded, k], (1, *shape))
    return f.reshape("collapse", result, [[0, 1], [2], [3]], shape)


def conv1x1(f, x, k, shape):
    h, w, c = f.shapes[x]
    pixels = f.reshape("collapse", x, [[0, 1], [2]], (h * w, c))
    return f.reshape("expand", matmul(f, pixels, k, (h * w, shape[2])), [[0, 1], [2]], shape)


def softmax(f, x, shape):
    empty, last = f.empty(shape), len(shape) - 1
    text = f"linalg.softmax dimension({last}) ins({x} : TYPE) outs({empty} : TYPE) -> TYPE"
    return f.op(text, shape)


def attention(f, q, k, v, shape):
    heads, length, depth = shape
    square = (heads, length, length)
    scores = product("htd,hsd->hts")(f, q, k, square)
    scaled = f.generic("hts->hts", [scores], square, (MULTIPLY, 0, 1 / math.sqrt(depth)))
    return f.named("linalg.batch_matmul", [softmax(f, scaled, square), v], shape)


def fused_attention(f, q, k, v, shape):
    scale, empty = f.constant(1 / math.sqrt(shape[2])), f.empty(shape)
    used = ["h, t, d", "h, s, d", "h, s, e", "", "h, t, e"]
    maps = ", ".join(f"affine_map<(h, t, d, s, e) -> ({axes})>" for axes in used)
    return f.op(
        f"iree_linalg_ext.attention <{{indexing_maps = [{maps}]}}> ins({f.typed(q, k, v, scale)}) "
        f"outs({empty} : TYPE) {{ ^bb0(%score: f32): iree_linalg_ext.yield %score : f32 }} -> TYPE",
        shape,
    )


def blur(f, x, shape):
    source = f"{list(shape)} [1, 1] : {f.types[x]} to TYPE"
    views = [
        f.op(f"tensor.extract_slice {x}[{i}, {j}] {source}", shape)
        for i in range(3)
        for j in range(3)
    ]
    sums = [(ADD, 0, 1), *((ADD, 7 + tap, tap) for tap in range(2, 9))]
    return f.generic(",".join(["ij"] * 9) + "->ij", views, shape, *sums, (MULTIPLY, 16, 1 / 9))


def rms_norm(f, x, scale, shape):
    squares = f.generic("ij->i", [x], shape[:1], (MULTIPLY, 0, 0))
    steps = [(MULTIPLY, 0, 1 / shape[1]), (ADD, 1, EPSILON), ("math.rsqrt", 2)]
    inverse = f.generic("i->i", [squares], shape[:1], *steps)
    return f.generic("ij,i,j->ij", [x, inverse, scale], shape, (MULTIPLY, 0, 1), (MULTIPLY, 3, 2))


def layer_norm(f, x, scale, shift, shape):
    sums = f.generic("ij->i", [x], shape[:1])
    centered = f.generic(
        "ij,i->ij", [x, sums], shape, (MULTIPLY, 1, 1 / shape[1]), (SUBTRACT, 0, 2)
    )
    return f.generic("ij,j->ij", [rms_norm(f, centered, scale, shape), shift], shape, (ADD, 0, 1))


# Each takes the function, the inputs, and the output's shape.
DEFINITIONS = {
    "matmul": matmul,
    "matmul_ta": product("ki,kj->ij"),
    "matmul_tb": product("ik,jk->ij"),
    "batched_matmul": lambda f, a, b, shape: f.named("linalg.batch_matmul", [a, b], shape),
    "matmul_bias_gelu": lambda f, a, b, c, shape: bias_gelu(f, matmul(f, a, b, shape), c, shape),
    "conv3x3": conv3x3,
    "conv1x1": conv1x1,
    "attention": attention,
    "add": lambda f, a, b, shape: f.generic("i,i->i", [a, b], shape, (ADD, 0, 1)),
    "transpose": lambda f, x, shape: f.generic("ji->ij", [x], shape),
    "row_sums": lambda f, x, shape: f.generic("ij->i", [x], shape),
    "column_sums": lambda f, x, shape: f.generic("ij->j", [x], shape),
    "gemv": lambda f, a, x, shape: f.named("linalg.matvec", [a, x], shape),
    "blur": blur,
    "softmax": softmax,
    "layer_norm": layer_norm,
    "bias_gelu": bias_gelu,
    "rms_norm": rms_norm,
}


def source(case, define):
    """The last parameter is storage for the result."""
    f, (*shapes, shape) = Function(), case.shapes
    inputs = [f.value(s) for s in shapes]
    result = define(f, *inputs, shape)
    parameters = [*map(f.typed, inputs), "%storage: !hal.buffer {iree.abi.output = 0 : index}"]
    head = f"func.func @main({', '.join(parameters)}) -> {f.types[result]} {{"
    return "\n".join([head, *f.lines, f"return {f.typed(result)}", "}"])


def compile_to(text, flags, path):
    command = [find_tool("iree-compile"), "-", *FLAGS, *flags, "-o", path]
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr or f"iree-compile ends with {done.returncode}")


def recipes(case, folder, cores):
    text = source(case, DEFINITIONS[case.kernel])
    found = {name: partial(compile_to, text, flags) for name, flags in SETTINGS.items()}
    if not case.flops:  # data tiling is for contractions
        return {"O3": found["O3"]}
    if case.kernel == "attention":
        found["O3 fused"] = partial(compile_to, source(case, fused_attention), [])
    return found
