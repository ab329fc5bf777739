"""What is counted, at which sizes, and for what unit of work."""

import dataclasses
import fnmatch
import math
import pathlib
import re

from ..cpu import suite
from .chips import A100, H100

HERE = pathlib.Path(__file__).parent
ROWS, CUBE, TOKENS = (8192, 4096), (4096,) * 3, 4096
SLICE = 128 * 256 * 64
# Of the PTX of examples/softmax.mlir, whose sizes are dynamic: a third of 166 KB.
MOST_SOFTMAX_PTX = 166_000 // 3


@dataclasses.dataclass(frozen=True)
class Element:
    dlpack: tuple
    triton: str

    @property
    def bytes(self):
        return self.dlpack[1] // 8


ELEMENTS = {
    "f32": Element((2, 32), "fp32"),
    "f16": Element((2, 16), "fp16"),
    "bf16": Element((4, 16), "bf16"),
    "f8E4M3FN": Element((10, 8), "fp8e4nv"),
}


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    kernel: str
    source: str
    shapes: tuple  # the last is the output's
    element: str = "f32"
    target: str = "sm_90"
    unit: str = "element"
    products: int = 0  # the multiply-adds of a call, or none for a streaming kernel
    unit_products: int = 0
    is_judged: bool = True  # whether the verdict counts it

    @property
    def chip(self):
        return A100 if self.target == "sm_80" else H100

    @property
    def elements(self):
        output = "bf16" if self.element.startswith("f8") else self.element
        return [self.element] * (len(self.shapes) - 1) + [output]

    @property
    def bytes(self):
        return sum(map(math.prod, self.shapes)) * ELEMENTS[self.element].bytes


def of_suite(name, kernel, sizes, element="f32", **more):
    known = suite.KERNELS[kernel]
    source = known.source.read_text().replace("f32", element)
    return Case(name, kernel, source, tuple(known.shapes(*sizes)), element, **more)


def matmul(name, element, target, is_judged=True):
    work = {"products": math.prod(CUBE), "unit_products": SLICE, "unit": "128x256x64"}
    if element.startswith("f8"):
        source = (HERE / "matmul_fp8.mlir").read_text()
        return Case(name, "matmul", source, (CUBE[:2],) * 3, element, target, **work)
    return of_suite(name, "matmul", CUBE, element, target=target, is_judged=is_judged, **work)


def attention(width, is_causal, target="sm_90a"):
    """The example, without its grouped heads."""
    source = (suite.ROOT / "examples" / "flash_attention.mlir").read_text()
    source = re.sub(r"(?<=x)64(?=x)|(?<=in )64", str(width), source).replace("4*G", "G")
    source = source.replace("constant 4 :", "constant 1 :").replace("0.125", str(width**-0.5))
    if not is_causal:
        source = re.sub(r".*arith.select.*\n", "", source).replace("%scaled =", "%score =")
    shape = 32, TOKENS, width
    return Case(
        f"attention_{width}" + "_causal" * is_causal + f"_{target}" * (target != "sm_90a"),
        "causal_attention" if is_causal else "attention",
        source,
        (shape,) * 4,
        "f16",
        target,
        is_judged=target == "sm_90a",
        unit="128x128 scores",
        products=math.prod(shape) * TOKENS * (1 if is_causal else 2),
        unit_products=2 * 128 * 128 * width,
    )


CASES = [
    of_suite("add", "add", (math.prod(ROWS),)),
    of_suite("add_bf16", "add", (math.prod(ROWS),), "bf16"),
    *(of_suite(k, k, ROWS) for k in ("gemv", "softmax", "layer_norm", "rms_norm", "transpose")),
    matmul("matmul_f32", "f32", "sm_90"),
    matmul("matmul_f16", "f16", "sm_90a"),
    matmul("matmul_bf16", "bf16", "sm_90a"),
    matmul("matmul_fp8", "f8E4M3FN", "sm_90a"),
    *(attention(width, is_causal) for width in (64, 128) for is_causal in (False, True)),
    matmul("matmul_f16_sm_90", "f16", "sm_90", is_judged=False),
    matmul("matmul_f16_sm_80", "f16", "sm_80", is_judged=False),
    *(attention(width, True, "sm_90") for width in (64, 128)),
]


def select(patterns):
    names = [case.name for case in CASES]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise ValueError(f"no case is called '{pattern}'; the cases are {', '.join(names)}")
    return [case for case in CASES if any(fnmatch.fnmatch(case.name, p) for p in patterns)]
