"""The programs whose instructions are counted."""

import dataclasses
import functools
import math
from pathlib import Path

import numpy as np
import quantized
from fenced import fenced

from bench.cpu.drawn import answers, cases, sources

HERE = Path(__file__).parent
PAGE = 4096
NUMBERS = np.random.default_rng(0).uniform(-1, 1, 100_003)


@dataclasses.dataclass
class Program:
    name: str
    source: str
    shapes: list  # the last is the output's
    dtype: type = np.float32

    def tensors(self):
        """On page boundaries, since kernels may take other paths at other addresses."""
        tensors = []
        for shape in self.shapes:
            size = math.prod(shape) * np.dtype(self.dtype).itemsize
            storage = np.empty(size + PAGE, np.uint8)
            flat = storage[-storage.ctypes.data % PAGE :][:size].view(self.dtype)
            for start in range(0, flat.size, NUMBERS.size):
                flat[start : start + NUMBERS.size] = NUMBERS[: flat.size - start]
            tensors.append(flat.reshape(shape))
        return tensors


@dataclasses.dataclass
class Narrow:
    """A case of quantized.py."""

    kind: str
    sizes: tuple
    dynamic: str = ""

    def __post_init__(self):
        self.name = f"{self.kind} {'x'.join(map(str, self.sizes))} {self.dynamic or 'static'}"

    @functools.cached_property
    def case(self):
        return quantized.ALL[self.kind](*self.sizes, self.dynamic)

    @property
    def source(self):
        return self.case.source

    def tensors(self):
        return [fenced(array, at_end=False) for array in self.case.arrays]


def of_case(case):
    return Program(case.name, sources.source(case), case.shapes, answers.DTYPES[case.element])


def of_file(path, *shapes):
    name = f"{Path(path).stem} {'x'.join(map(str, max(shapes, key=math.prod)))}"
    return Program(name, (HERE / path).read_text(), shapes)


def matmul(m, n, k, form="mk,kn->mn", **more):
    return cases.Contraction(form=form, sizes={"m": m, "n": n, "k": k}, **more)


def convolution(layout, c, side, f, window, stride, **more):
    sizes = {"n": 1, "c": c, "h": side, "w": side, "f": f}
    geometry = {"window": window, "stride": stride, "padding": window // 2}
    return cases.Convolution(layout=layout, sizes=sizes, **geometry, **more)


DYNAMIC = {"is_dynamic": True}
# Shapes that leave little to share out, or that fill few lanes.
CASES = [
    matmul(64, 256, 8192, **DYNAMIC),
    matmul(64, 256, 32768),
    matmul(4096, 1, 4096, **DYNAMIC),
    matmul(3, 4096, 4096, **DYNAMIC),
    matmul(4, 4096, 4096, "mk,nk->mn"),
    matmul(768, 768, 768, **DYNAMIC),
    cases.Reduction(operation="sum", form="ab->b", sizes={"a": 4_000_000, "b": 5}, **DYNAMIC),
    cases.Normalization(operation="softmax", along="b", sizes={"a": 1, "b": 12_000_000}, **DYNAMIC),
    convolution("nhwc", 128, 56, 128, 3, 1, **DYNAMIC),
    convolution("nchw", 512, 14, 512, 3, 1),
    convolution("nchw", 3, 224, 64, 7, 2),
]
FIXED = [
    *map(of_case, CASES),
    of_file("sum_short_rows.mlir", (10_000_000, 2), ()),
    of_file("decode_strided.mlir", (32, 128), (8, 8192, 128), (8, 8192, 128), (32, 128)),
    of_file("depthwise_stride2.mlir", (144, 56, 56), (144, 3, 3), (144, 28, 28)),
    of_file("rope_pairs.mlir", (32, 2048, 128), (2048, 64), (2048, 64), (32, 2048, 128)),
    of_file(
        "../../graph/Inputs/gelu_into_matmul.mlir", (128, 1536), (1536,), (384, 1536), (128, 384)
    ),
    of_file("../../graph/Inputs/softmax_static.mlir", (12, 128, 128), (12, 128, 128)),
]
NARROW = [
    Narrow("int4", (1, 256, 2048), "M"),
    Narrow("Q4_0", (8, 256, 2048)),
    Narrow("MXFP4 by a table", (1, 256, 2048)),
    Narrow("Q8_0 in [K, N]", (8, 512, 512)),
    Narrow("s8 by s8", (128, 256, 1024)),
    Narrow("f16", (128, 256, 1024)),
]
