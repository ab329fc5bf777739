"""Each kernel's source, tensors and right answer. None has a schedule, or knows its sizes."""

import concurrent.futures
import dataclasses
import functools
import itertools
import math
import os
import re
from collections.abc import Callable

import numpy as np

from ..cpu import answers, suite

MLIR_TYPES = {"f16": "f16", "bf16": "bf16", "fp8": "f8E4M3FN"}
# As a share of an element's magnitude plus the mean magnitude: four steps of the type's rounding.
HALF_TOLERANCES = {"f16": 2**-9, "bf16": 2**-6}
QUERIES_AT_ONCE = 512

# The sizes at which code for tensor cores is checked. With --small, the first two are.
PRODUCT_SIZES = (
    (48, 80, 144),  # aligned tails along all three, within a tile
    (19, 37, 67),  # rows that are not aligned, which TMA cannot copy
    (128, 256, 64),  # whole tiles
    (16, 16, 16),
    (400, 528, 1040),  # aligned tails, and a pipeline that goes round
    (64, 48, 8208),  # for split-K
    (2320, 2064, 528),  # more tiles than SMs
    (1000, 1000, 1000),
)
ATTENTION_SIZES = (  # heads of keys, queries, keys
    (1, 40, 72),
    (1, 1, 19),
    (2, 128, 128),
    (3, 200, 1000),
    (36, 640, 640),  # more tiles than SMs
)


@dataclasses.dataclass(frozen=True)
class Kernel:
    name: str
    work: str  # what the peers know it as: "matmul_tb"
    source: Callable  # called only where the folder is prepared
    shapes: Callable  # from the sizes to each tensor's shape. The last is the output
    answer: Callable  # from the inputs, in double precision
    tolerance: float
    element: str = "f32"
    flops: Callable | None = None
    checked_sizes: tuple = ()  # of a kernel for tensor cores

    @property
    def output_element(self):
        return "bf16" if self.element == "fp8" else self.element

    @property
    def is_fused_attention(self):
        return self.work.startswith("flash")


def of_suite(work, element="f32", checked_sizes=()):
    known = suite.KERNELS[work]
    return Kernel(
        work if element == "f32" else f"{work}_{element}",
        work,
        lambda: known.source.read_text().replace("f32", element),
        known.shapes,
        answers.ANSWERS[work],
        HALF_TOLERANCES.get(element) or answers.TOLERANCES.get(work, answers.USUAL_TOLERANCE),
        element,
        known.flops,
        checked_sizes,
    )


def product_source(name, a_is_turned, b_is_turned, element):
    """Products of fp8 are exact in bf16, and tk sums narrow floats in f32."""
    narrow, wide = MLIR_TYPES[element], "bf16" if element == "fp8" else element
    factor, output = f"memref<?x?x{narrow}>", f"memref<?x?x{wide}>"
    a_shape, a_at = ("K,M", "%k, %i") if a_is_turned else ("M,K", "%i, %k")
    b_shape, b_at = ("N,K", "%j, %k") if b_is_turned else ("K,N", "%k, %j")
    product = f"%p = arith.mulf %a, %b : {wide}"
    if narrow != wide:
        product = f"""%wide_a = arith.extf %a : {narrow} to {wide}
        %wide_b = arith.extf %b : {narrow} to {wide}
        %p = arith.mulf %wide_a, %wide_b : {wide}"""
    return f"""
    func.func @{name}(%A: {factor} {{tk.shape = "{a_shape}"}},
        %B: {factor} {{tk.shape = "{b_shape}"}}, %C: {output} {{tk.shape = "M,N"}}) {{
      %K = tk.dim %A[{int(not a_is_turned)}] : {factor}
      tk.compute "C" %C[%i, %j] reduce add(%k in %K) : {output} {{
        %a = memref.load %A[{a_at}] : {factor}
        %b = memref.load %B[{b_at}] : {factor}
        {product}
        tk.yield %p : {wide}
      }}
      return
    }}"""


def product(element, a_is_turned, b_is_turned):
    work = "matmul" + "_ta" * a_is_turned + "_tb" * b_is_turned
    name, a_step, b_step = f"{work}_{element}", 1 - 2 * a_is_turned, 1 - 2 * b_is_turned
    return Kernel(
        name,
        work,
        functools.partial(product_source, name, a_is_turned, b_is_turned, element),
        lambda m, n, k: [(m, k)[::a_step], (k, n)[::b_step], (m, n)],
        lambda a, b: (a.T if a_is_turned else a) @ (b.T if b_is_turned else b),
        HALF_TOLERANCES.get(element, HALF_TOLERANCES["bf16"]),
        element,
        suite.twice_product,
        PRODUCT_SIZES,
    )


def attention_source(width, group, is_causal, element):
    source = (suite.ROOT / "examples" / "flash_attention.mlir").read_text()
    source = re.sub(r"(?<=x)64(?=x)|(?<=in )64", str(width), source).replace("f16", element)
    source = source.replace("4*G", f"{group}*G" if group > 1 else "G")
    source = source.replace("constant 4 :", f"constant {group} :")
    source = source.replace("0.125", str(width**-0.5))
    if is_causal:
        return source
    return re.sub(r".*arith.select.*\n", "", source).replace("%scaled =", "%score =")


def attend(q, k, v, is_causal):
    """The queries are the last of the tokens. The scores of all heads would not fit in memory."""
    (heads, queries, width), (groups, keys, _) = q.shape, k.shape
    y = np.empty_like(q)

    def fill(head):
        group = head * groups // heads
        for first in range(0, queries, QUERIES_AT_ONCE):
            rows = np.arange(first, min(first + QUERIES_AT_ONCE, queries))
            scores = q[head, rows] @ k[group].T / math.sqrt(width)
            if is_causal:
                scores[np.arange(keys) > rows[:, None] + keys - queries] = -np.inf
            y[head, rows] = answers.softmax(scores) @ v[group]

    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count(), 8)) as pool:
        list(pool.map(fill, range(heads)))
    return y


def attention(element, width, is_causal, group=1):
    """The weights are rounded too, so the tolerance is twice a product's."""
    work = "flash" + "_causal" * is_causal + "_grouped" * (group > 1)
    return Kernel(
        f"{work}_{width}_{element}",
        work,
        functools.partial(attention_source, width, group, is_causal, element),
        lambda g, t, s: [(group * g, t, width), *[(g, s, width)] * 2, (group * g, t, width)],
        functools.partial(attend, is_causal=is_causal),
        2 * HALF_TOLERANCES[element],
        element,
        lambda g, t, s: (2 if is_causal else 4) * group * g * t * s * width,
        ATTENTION_SIZES,
    )


THROUGH_TEMPORARY = Kernel(
    "through_temporary",
    "",
    (suite.ROOT / "bench" / "gpu" / "through_temporary.mlir").read_text,
    lambda n: [(n,), (n,)],
    lambda x: x[::-1] + x,
    0,
)
BOTH = (False, True)
KERNELS = {
    kernel.name: kernel
    for kernel in [
        *(product(*choice) for choice in itertools.product(MLIR_TYPES, BOTH, BOTH)),
        *(attention("f16", *choice) for choice in itertools.product((64, 128), BOTH)),
        attention("bf16", 128, True, group=4),
        dataclasses.replace(  # each step of its epilogue is rounded
            of_suite("matmul_bias_gelu", "f16", PRODUCT_SIZES), tolerance=2**-7
        ),
        of_suite("batched_matmul", "bf16", tuple((3, *sizes) for sizes in PRODUCT_SIZES[:5])),
        of_suite("add", "bf16"),
        *map(of_suite, suite.KERNELS),
        THROUGH_TEMPORARY,
    ]
}
