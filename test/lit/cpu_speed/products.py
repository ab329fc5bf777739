# RUN: %python %s
"""The candidates for blocked products give exact results, at tails and empty extents too.

The tuner's list supplies them. With arguments SEED COUNT, it tries that many more at random.
"""

import dataclasses
import itertools
import random
import re
import sys

import numpy as np
import tk
from fenced import fenced
from tuning import Tuning

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "i32": np.int32}
# What a schedule shows of each algorithm.
FEATURES = {
    "panels in turn": r'in local fused as "Y.panels"',
    "whole panels": r'in global fused as "Y.panels"',
    "strips in turn": r'in local fused as "Y.strips"',
    "strips of whole rows": r'as "Y.strips"\s+%[^=]*= tk.loops',
    "whole strips": r'in global fused as "Y.strips"',
    "copied rows": r'as "Y.rows"',
    "copied columns": r'as "Y.columns"',
    "copied result": r'as "Y[.a-z]*.result"',
    "K blocks": r'as "Y.tile"',
    "split-K": r"total as",
    "epilogue": r'compute_at "Z"',
}


@dataclasses.dataclass
class Product:
    """In a convolution's image, p is read at `stride` * p + r - `padding`, and q with s."""

    form: str
    sizes: dict
    wanted: list  # sets of features, each of which some schedule must have together
    element: str = "f32"
    is_static: bool = False
    onto: bool = False
    has_second_output: bool = False
    has_epilogue: bool = False
    has_producer: bool = False
    stride: int = 0
    padding: int = 0

    def __post_init__(self):
        self.axes = dict(zip("ABY", self.form.replace("->", ",").split(","), strict=True))
        if self.stride:
            self.axes["A"] = self.axes["A"].translate(str.maketrans("pq", "hw"))
        self.outputs = "YW" if self.has_second_output else "Y"
        for name in self.outputs[1:] + "Z" * self.has_epilogue:
            self.axes[name] = self.axes["Y"]
        self.summed = [axis for axis in self.axes["B"] if axis not in self.axes["Y"]]

    def is_open(self, axis):
        return not self.is_static and axis not in "rs"

    def shapes(self, sizes):
        sizes = dict(sizes)
        for image, output, window in ("hpr", "wqs") if self.stride else ():
            reach = self.stride * (sizes[output] - 1) + sizes[window]
            sizes[image] = max(reach - 2 * self.padding, 0)
        return [[sizes[axis] for axis in axes] for axes in self.axes.values()]

    def type(self, name):
        shape = self.shapes(self.sizes)[list(self.axes).index(name)]
        extents = (
            "?" if self.is_open(a) else n for a, n in zip(self.axes[name], shape, strict=True)
        )
        return f"memref<{''.join(f'{n}x' for n in extents)}{self.element}>"

    def at(self, name):
        return f"%{name}[{', '.join('%' + axis for axis in self.axes[name])}]"

    def load(self, name):
        return f"memref.load {self.at(name)} : {self.type(name)}"

    def pixel(self):
        lines = [f"%{n} = arith.constant {getattr(self, n)} : index" for n in ("stride", "padding")]
        for image, output, window in ("hpr", "wqs"):
            lines += [
                f"%{image}0 = arith.muli %{output}, %stride : index",
                f"%{image}1 = arith.addi %{image}0, %{window} : index",
                f"%{image} = arith.subi %{image}1, %padding : index",
                f"%{image}2 = arith.cmpi sge, %{image}1, %padding : index",
                f"%{image}3 = arith.cmpi slt, %{image}, %{image}_extent : index",
                f"%{image}4 = arith.andi %{image}2, %{image}3 : i1",
            ]
        if not self.padding:
            return "\n".join([*lines, f"%x = {self.load('A')}"])
        return "\n".join(lines) + (
            f"""
            %inside = arith.andi %h4, %w4 : i1
            %x = scf.if %inside -> {self.element} {{
              %pixel = {self.load("A")}
              scf.yield %pixel : {self.element}
            }} else {{
              %zero = arith.constant 0.0 : {self.element}
              scf.yield %zero : {self.element}
            }}"""
        )

    def source(self):
        e, kind = self.element, self.element[0]
        parameters, extents = [], {}
        for name, axes in self.axes.items():
            symbols = ",".join(a.upper() if self.is_open(a) else "_" for a in axes)
            parameters.append(f'%{name}: {self.type(name)} {{tk.shape = "{symbols}"}}')
            for d, axis in enumerate(axes):
                extents[axis] = f"%{axis}_extent = tk.dim %{name}[{d}] : {self.type(name)}"
        bounds = (
            f"%{a} in {f'%{a}_extent' if self.is_open(a) else self.sizes[a]}" for a in self.summed
        )
        results = ["%product", "%sum"][: len(self.outputs)]
        epilogue = f"""
          tk.compute "Z" {self.at("Z")} : {self.type("Z")} {{
            %y = {self.load("Y")}
            %z = arith.mul{kind} %y, %y : {e}
            tk.yield %z : {e}
          }}""" if self.has_epilogue else ""  # fmt: skip
        return f"""
        func.func @f({", ".join(parameters)}) {{
          {" ".join(extents.values())}
          tk.compute "Y" {", ".join(map(self.at, self.outputs))} reduce add({", ".join(bounds)})
              {"onto" * self.onto} : {", ".join(map(self.type, self.outputs))} {{
            {self.pixel() if self.stride else f"%x = {self.load('A')}"}
            %weight = {self.load("B")}
            {f"%square = arith.mul{kind} %x, %x : {e}" * self.has_producer}
            %product = arith.mul{kind} {"%square" if self.has_producer else "%x"}, %weight : {e}
            {f"%sum = arith.add{kind} %x, %weight : {e}" * self.has_second_output}
            tk.yield {", ".join(results)} : {", ".join(e for _ in results)}
          }}
          {epilogue}
          return
        }}"""

    def windows(self, image, sizes):
        """With r and s as further axes."""
        margins = [
            (self.padding, self.padding + 8) if a in "hw" else (0, 0) for a in self.axes["A"]
        ]
        image = np.pad(image, margins)
        for axis, output, window in ("hpr", "wqs"):
            at = self.axes["A"].index(axis)
            places = self.stride * np.arange(sizes[output])[:, None] + np.arange(sizes[window])
            image = np.moveaxis(np.take(image, places, at), at + 1, -1)
        return image

    def check(self, module, sizes):
        dtype, shapes = DTYPES[self.element], self.shapes(sizes)
        tensors = [fenced(tk.numbers(*shape, dtype=dtype, low=-2, high=3)) for shape in shapes]
        a, b, *wanted = (tensor.astype(np.float64) for tensor in tensors)
        module.call_in_place(*tensors)
        form = self.form.replace(",", "rs," if self.stride else ",")
        a = self.windows(a, sizes) if self.stride else a
        sums = [np.einsum(form, a * a if self.has_producer else a, b)]
        if self.has_second_output:
            sums.append(np.einsum(form, a, np.ones_like(b)) + np.einsum(form, np.ones_like(a), b))
        wanted = [
            (new + self.onto * old).astype(dtype) for new, old in zip(sums, wanted, strict=False)
        ]
        wanted += [wanted[0] ** 2] if self.has_epilogue else []
        for got, right in zip(tensors[2:], wanted, strict=True):
            np.testing.assert_array_equal(got, right, err_msg=f"{self.form} {sizes}")

    def calls(self, rng):
        """Its own sizes, smaller ones with other tails, and each axis empty in turn."""
        opened = [axis for axis in self.sizes if self.is_open(axis)]
        yield self.sizes
        for _ in range(2 if opened else 0):
            yield self.sizes | {a: rng.randint(1, min(self.sizes[a], 40)) for a in opened}
        for empty in opened:
            yield self.sizes | dict.fromkeys(opened, 2) | {empty: 0}

    def run(self, schedule, rng):
        try:
            module = tk.Module(self.source() + "\n" + schedule, "cpu")
            for sizes in self.calls(rng):
                self.check(module, sizes)
        except (AssertionError, tk.Refused):
            print(self.source(), schedule, sep="\n")
            raise


MATRICES = {"m": 29, "n": 53, "k": 1100}
TENSORS = {"b": 2, "i": 5, "j": 7, "u": 3, "v": 11, "k": 19, "l": 15}
IMAGE = {"n": 2, "p": 5, "q": 19, "f": 21, "c": 50, "r": 3, "s": 3}
PRODUCTS = [
    Product("mk,kn->mn", MATRICES, [{"panels in turn", "K blocks"}, {"split-K"}, {"whole strips"}]),
    Product("km,nk->mn", MATRICES, [{"whole panels", "strips in turn"}, {"copied result"}], "f64"),
    Product("mk,nk->mn", MATRICES, [{"K blocks", "strips in turn"}, {"split-K"}], onto=True),
    Product("mk,kn->mn", MATRICES, [{"K blocks"}, {"split-K"}], "f16", is_static=True, onto=True),
    Product("km,kn->mn", MATRICES, [{"K blocks"}, {"split-K"}], "i32", has_second_output=True),
    Product("mk,kn->mn", MATRICES, [{"K blocks", "epilogue"}, {"split-K"}], has_epilogue=True),
    Product("mk,kn->mn", MATRICES, [{"strips of whole rows"}], has_producer=True),
    Product("kiblj,vlbuk->ujbvi", TENSORS, [{"copied rows"}, {"copied columns", "copied result"}]),
    Product("ijkl,klbuv->ijbuv", TENSORS, [{"epilogue"}], is_static=True, has_epilogue=True),
    Product(
        "ncpq,fcrs->nfpq",
        IMAGE,
        [{"copied columns"}, {"copied rows", "copied result"}, {"panels in turn", "K blocks"}],
        stride=1,
        padding=1,
    ),
    Product("ncpq,fcrs->nfpq", IMAGE, [{"panels in turn", "K blocks"}], is_static=True, stride=2),
    Product(
        "npqc,rscf->npqf",
        IMAGE,
        [{"copied rows", "epilogue"}],
        stride=2,
        padding=1,
        has_epilogue=True,
    ),
]


def features(schedule):
    return {name for name, pattern in FEATURES.items() if re.search(pattern, schedule)}


seed, count = map(int, sys.argv[1:] or (0, 0))
rng = random.Random(seed)
tunings = [Tuning(p.source(), "cpu", "f", p.shapes(p.sizes)) for p in PRODUCTS]
for product, tuning in zip(PRODUCTS, tunings, strict=True) if not count else ():
    missing, ranks = list(product.wanted), list(range(tuning.ranks))
    rng.shuffle(ranks)
    for rank in itertools.takewhile(lambda _, missing=missing: missing, ranks):
        schedule = tuning.ranked(rank)
        found = [wanted for wanted in missing if wanted <= features(schedule)]
        if found:
            product.run(schedule, rng)
            missing[:] = [wanted for wanted in missing if wanted not in found]
    assert not missing, f"no candidate for {product.form} has {missing}"
for _ in range(count):
    product, tuning = rng.choice(list(zip(PRODUCTS, tunings, strict=True)))
    while not features(schedule := tuning.ranked(rng.randrange(tuning.ranks))):
        pass
    product.run(schedule, rng)
