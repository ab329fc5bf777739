"""Chains of stages over the same rows: right answers, no race, and rows that stay in registers.

usage: rows.py FOLDER TARGET [CHAIN...]

CUDA and ROCm run in the simulator, whose counts are checked too. Each chain runs with a few static
shapes and types, and some with dynamic shapes, at lengths on both sides of each variant's limit.
"""

import json
import os
import sys

import numpy as np
from harness import run, write

NO_PTXAS = os.environ | {"CUDA_HOME": "/nowhere"}
TOLERANCES = {"f64": 1e-9, "f32": 1e-4, "f16": 2e-3, "bf16": 2e-2}


class Chain:
    """Writes a function of X, Z, a scale G and the results Y and H."""

    def __init__(self, element, shape, row_axes, is_static):
        self.element, self.real = element, "f64" if element == "f64" else "f32"
        self.extents = [str(n) if is_static else "?" for n in shape]
        self.names = "ABCD"[: len(shape)]
        self.row_axes, self.lines, self.count = row_axes, [], 0
        self.whole = self.memref(self.extents, element)
        self.scale = self.memref(self.extents[-1:], element)
        self.results = self.memref(self.extents[:row_axes], self.real)
        self.indices = [f"%{name.lower()}" for name in self.names]

    @staticmethod
    def memref(extents, element):
        return f"memref<{''.join(f'{n}x' for n in extents)}{element}>"

    def value(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def op(self, name, *operands):
        return self.value(f"{name} {', '.join(operands)} : {self.real}")

    def number(self, number):
        return self.op("arith.constant", f"{number:.6e}")

    def load(self, name):
        if name in "XZGH":
            type_, at = (
                (self.scale, self.indices[-1:]) if name == "G" else (self.whole, self.indices)
            )
            x = self.value(f"memref.load %{name}[{', '.join(at)}] : {type_}")
            narrow = self.element != self.real
            return self.value(f"arith.extf {x} : {self.element} to f32") if narrow else x
        at = ", ".join(self.indices[: self.row_axes])
        return self.value(f"memref.load %{name}[{at}] : {self.results}")

    def allocate(self, name):
        sizes = [f"%{n}" for n in self.names[: self.row_axes] if "?" in self.extents]
        self.lines.append(f"%{name} = tk.alloc({', '.join(sizes)}) : {self.results}")
        return f"%{name}[{', '.join(self.indices[: self.row_axes])}]"

    def over_row(self):
        return ", ".join(f"%{n.lower()} in %{n}" for n in self.names[self.row_axes :])

    def reduce(self, name, kind, body):
        how = f"reduce {kind}({self.over_row()})" if kind else ""
        self.lines.append(f'tk.compute "{name}" {self.allocate(name)} {how} : {self.results} {{')
        self.lines.append(f"tk.yield {body()} : {self.real} }}")

    def map(self, name, body):
        self.lines.append(
            f'tk.compute "{name}" %{name}[{", ".join(self.indices)}] : {self.whole} {{'
        )
        y = body()
        if self.element != self.real:
            y = self.value(f"arith.truncf {y} : f32 to {self.element}")
        self.lines.append(f"tk.yield {y} : {self.element} }}")

    def source(self):
        whole = f'{self.whole} {{tk.shape = "{",".join(self.names)}"}}'
        scale = f'{self.scale} {{tk.shape = "{self.names[-1]}"}}'
        dims = [f"%{n} = tk.dim %X[{d}] : {self.whole}" for d, n in enumerate(self.names)]
        head = (
            f"func.func @chain(%X: {whole}, %Z: {whole}, %G: {scale}, %Y: {whole}, %H: {whole}) {{"
        )
        return "\n".join([head, *dims, *self.lines, "return }"])


# Each writes its stages, and gives a function from NumPy's X, Z and G to the results.


def softmax(c, score=None, result="Y"):
    score = score or (lambda: c.load("X"))

    def weight():
        return c.op("math.exp", c.op("arith.subf", score(), c.load("top")))

    c.reduce("top", "max", score)
    c.reduce("sum", "add", weight)
    c.map(result, lambda: c.op("arith.divf", weight(), c.load("sum")))
    return lambda x, z, g, along: {result: weights(x, along)}


def weights(x, along):
    e = np.exp(x - x.max(along, keepdims=True))
    return e / e.sum(along, keepdims=True)


def in_place(c):
    return softmax(c, result="X")


def masked(c):
    def score():
        last, first = c.indices[-1], c.indices[0]
        is_seen = c.value(f"arith.cmpi uge, {last}, {first} : index")
        lowest = c.number(-1e30)
        c.lines.append(f"%score = scf.if {is_seen} -> {c.real} {{".replace("score", f"s{c.count}"))
        name = f"%s{c.count}"
        x = c.op("arith.addf", c.load("X"), c.load("Z"))
        c.lines.append(f"scf.yield {x} : {c.real} }} else {{ scf.yield {lowest} : {c.real} }}")
        return name

    def expected(x, z, g, along):
        places = np.indices(x.shape)
        return {"Y": weights(np.where(places[-1] >= places[0], x + z, -1e30), along)}

    softmax(c, score)
    return expected


def normalized(c, name="X"):
    def centered():
        return c.op("arith.subf", c.load(name), c.load("mean"))

    c.reduce("sum", "add", lambda: c.load(name))
    c.reduce("mean", None, lambda: c.op("arith.mulf", c.load("sum"), c.number(2**-10)))
    c.reduce("squares", "add", lambda: c.op("arith.mulf", *[centered()] * 2))

    def result():
        scale = c.op("math.rsqrt", c.op("arith.addf", c.load("squares"), c.number(1)))
        return c.op("arith.mulf", c.op("arith.mulf", centered(), scale), c.load("G"))

    def expected(x, z, g, along):
        d = x - x.sum(along, keepdims=True) * float(f"{2**-10:.6e}")
        return {"Y": d / np.sqrt((d * d).sum(along, keepdims=True) + 1) * g}

    c.map("Y", result)
    return expected


def residual(c):
    c.map("H", lambda: c.op("arith.addf", c.load("X"), c.load("Z")))
    rest = normalized(c, "H")
    return lambda x, z, g, along: {"H": x + z} | rest(x + z, z, g, along)


def gradient(c):
    c.reduce("dot", "add", lambda: c.op("arith.mulf", c.load("X"), c.load("Z")))
    c.map(
        "Y", lambda: c.op("arith.mulf", c.load("X"), c.op("arith.subf", c.load("Z"), c.load("dot")))
    )
    return lambda x, z, g, along: {"Y": x * (z - (x * z).sum(along, keepdims=True))}


def ranged(c):
    """A combiner of its own, with two results."""
    outputs, real = f"{c.allocate('low')}, {c.allocate('high')}", c.real
    ends = f"{c.number(1e30)}, {c.number(-1e30)}"
    c.lines.append(f'tk.compute "range" {outputs} reduce({c.over_row()}) init({ends})')
    c.lines.append(f": {c.results}, {c.results} {{")
    x = c.load("X")
    c.lines.append(f"tk.yield {x}, {x} : {real}, {real} }} combine {{")
    c.lines.append(f"^bb0(%p: {real}, %q: {real}, %r: {real}, %s: {real}):")
    low, high = c.op("arith.minimumf", "%p", "%r"), c.op("arith.maximumf", "%q", "%s")
    c.lines.append(f"tk.yield {low}, {high} : {real}, {real} }}")
    c.map(
        "Y",
        lambda: c.op("arith.mulf", c.op("arith.subf", c.load("X"), c.load("low")), c.load("high")),
    )
    return lambda x, z, g, along: {
        "Y": (x - x.min(along, keepdims=True)) * x.max(along, keepdims=True)
    }


LENGTHS = [(3, n) for n in (1, 8, 301, 512, 520, 1025, 4096, 4104, 16384, 16392)]
# The chain, its element, how many axes pick a row, and its static shape or its dynamic ones.
CASES = [
    (softmax, "f32", 1, LENGTHS),
    (softmax, "f32", 1, (3, 4096)),
    (softmax, "bf16", 2, (3, 37, 48)),
    (softmax, "f64", 1, (5, 1501)),
    (softmax, "f32", 1, (301, 3)),
    (in_place, "f32", 2, [(2, 5, 40), (1, 2, 301), (1, 2, 16392)]),
    (in_place, "f16", 1, (2, 12288)),
    (masked, "f32", 1, (9, 1000)),
    (normalized, "f16", 1, LENGTHS),
    (normalized, "f32", 1, (2, 6, 10, 36)),
    (normalized, "bf16", 1, (2, 40000)),
    (residual, "f32", 2, (2, 3, 768)),
    (residual, "bf16", 1, [(5, 64), (3, 301), (2, 4096), (2, 4001), (1, 16392)]),
    (gradient, "f32", 1, [(3, 5, 12), (2, 30, 40), (2, 7, 9)]),
    (ranged, "f32", 1, (7, 100)),
    (ranged, "f32", 1, (2, 8192)),
]


def save(name, values, element):
    """Small multiples of 1/8, which every type holds."""
    if element == "bf16":
        np.save(name, (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16))
    else:
        np.save(name, values.astype(element.replace("f", "float")))


def restore(name):
    values = np.load(name)
    if values.dtype.kind == "f":
        return values
    return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def check_counts(what, kernels, chain, length):
    """Each tensor of rows crosses to the chip once, and shared memory holds only warps' results."""
    (kernel,) = kernels
    reductions = sum(" reduce" in line for line in chain.lines)
    assert kernel["shared_bytes"] <= 512, (what, kernel["shared_bytes"])
    if length > 16384:  # such a row is read back from where an earlier stage has stored it
        reductions += any('"H"' in line for line in chain.lines)
    blocks = np.prod(kernel["grid"])
    assert kernel["barriers"] <= reductions * blocks, (what, kernel["barriers"], blocks)
    for buffer in kernel["buffers"] if length <= 16384 and length % 16 == 0 else []:
        for side in buffer["reads"], buffer["writes"]:
            if not buffer["name"].startswith("argument 2 "):
                assert side["sectors"] == side["fewest_sectors"], (what, buffer)


def check(target, stages, element, row_axes, shapes):
    is_static = isinstance(shapes, tuple)
    shapes = [shapes] if is_static else shapes
    chain = Chain(element, shapes[0], row_axes, is_static)
    expected = stages(chain)
    write("chain.mlir", chain.source())
    run(f"tk-translate chain.mlir --target={target} -o chain.tkm")
    is_simulated = target.startswith(("cuda", "rocm"))
    device = "sim --profile --json" if is_simulated else target
    for shape in shapes:
        what = f"{stages.__name__} {element} {shape}"
        random = np.random.default_rng(shape)
        x, z, g = (random.integers(-24, 25, size) / 8 for size in (shape, shape, shape[-1]))
        for name, values in zip("xzg", (x, z, g), strict=True):
            save(f"{name}.npy", values, element)
        results = expected(x, z, g, tuple(range(row_axes, len(shape))))
        saves = " ".join(f"--save {'XZGYH'.index(name)}={name}.out.npy" for name in results)
        command = f"tk-run chain.tkm --device={device} x.npy z.npy g.npy z.npy z.npy {saves}"
        printed = run(command, env=NO_PTXAS)
        for name, values in results.items():
            error = TOLERANCES[element]
            got = restore(f"{name}.out.npy")
            np.testing.assert_allclose(got, values, error, error * abs(values).mean(), err_msg=what)
        if is_simulated:
            check_counts(what, json.loads(printed)["kernels"], chain, np.prod(shape[row_axes:]))


if __name__ == "__main__":
    for case in CASES:
        if case[0].__name__ in sys.argv[3:] or not sys.argv[3:]:
            check(sys.argv[2], *case)
