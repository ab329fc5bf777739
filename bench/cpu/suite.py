"""What is measured: the kernels, their sizes, and the goal of each."""

import dataclasses
import fnmatch
import math
import pathlib
from collections.abc import Callable

ROOT = pathlib.Path(__file__).resolve().parents[2]
# Of the normalizations: 1e-5 as an f32, which is all that ONNX can state.
EPSILON = 9.999999747378752e-06
# As a goal's peer: whichever is fastest on that case, of all the peers or of the libraries.
FASTEST, FASTEST_LIBRARY = "fastest", "fastest library"


@dataclasses.dataclass(frozen=True)
class Kernel:
    name: str
    # From the sizes to the shape of each tensor. The last is the output.
    shapes: Callable
    # Only for those that arithmetic bounds. Memory bounds the others.
    flops: Callable | None = None

    @property
    def source(self):
        own = ROOT / "bench" / "kernels" / f"{self.name}.mlir"
        return own if own.exists() else ROOT / "examples" / own.name


def twice_product(*sizes):
    return 2 * math.prod(sizes)


KERNELS = {
    kernel.name: kernel
    for kernel in [
        Kernel("matmul", lambda m, n, k: [(m, k), (k, n), (m, n)], twice_product),
        Kernel("matmul_ta", lambda m, n, k: [(k, m), (k, n), (m, n)], twice_product),
        Kernel("matmul_tb", lambda m, n, k: [(m, k), (n, k), (m, n)], twice_product),
        Kernel(
            "batched_matmul", lambda h, m, n, k: [(h, m, k), (h, k, n), (h, m, n)], twice_product
        ),
        Kernel("matmul_bias_gelu", lambda m, n, k: [(m, k), (k, n), (n,), (m, n)], twice_product),
        Kernel(
            "conv3x3",
            lambda h, w, c, f: [(h, w, c), (3, 3, c, f), (h, w, f)],
            lambda *sizes: 9 * twice_product(*sizes),
        ),
        Kernel("conv1x1", lambda h, w, c, f: [(h, w, c), (c, f), (h, w, f)], twice_product),
        Kernel("attention", lambda h, t, d: [(h, t, d)] * 4, lambda h, t, d: 4 * h * t * t * d),
        Kernel("add", lambda n: [(n,)] * 3),
        Kernel("transpose", lambda r, c: [(r, c), (c, r)]),
        Kernel("row_sums", lambda r, c: [(r, c), (r,)]),
        Kernel("column_sums", lambda r, c: [(r, c), (c,)]),
        Kernel("gemv", lambda r, c: [(r, c), (c,), (r,)]),
        Kernel("blur", lambda r, c: [(r + 2, c + 2), (r, c)]),
        Kernel("softmax", lambda r, c: [(r, c), (r, c)]),
        Kernel("layer_norm", lambda r, c: [(r, c), (c,), (c,), (r, c)]),
        Kernel("rms_norm", lambda r, c: [(r, c), (c,), (r, c)]),
        Kernel("bias_gelu", lambda r, c: [(r, c), (c,), (r, c)]),
    ]
}


@dataclasses.dataclass(frozen=True)
class Case:
    kernel: str
    sizes: tuple
    # tk's speed over `peer` should be `goal` or more.
    peer: str | None = None
    goal: float | None = None
    # The geometric means that count it: "matmul", "suite".
    means: tuple = ()

    @property
    def name(self):
        return f"{self.kernel}:{'x'.join(map(str, self.sizes))}"

    @property
    def is_for_compilers(self):
        return self.peer != "clang"

    @property
    def shapes(self):
        return KERNELS[self.kernel].shapes(*self.sizes)

    @property
    def flops(self):
        count = KERNELS[self.kernel].flops
        return count and count(*self.sizes)

    @property
    def bytes(self):
        return sum(4 * math.prod(shape) for shape in self.shapes)


MATMUL_SIZES = [(512,) * 3, (1024,) * 3, (1027,) * 3, (128, 3072, 768), (4096, 64, 4096)]
IN_CACHE, BEYOND_CACHE = (256, 1024), (8192, 4096)  # 1 MiB and 128 MiB
BOUND_BY_MEMORY = "transpose row_sums column_sums gemv blur softmax layer_norm rms_norm"
MEAN_GOALS = {"matmul": 1.0, "suite": 1.3}
PRODUCT_GOAL = FASTEST_LIBRARY, 0.97

SUITE = [
    *(
        Case(kernel, sizes, *PRODUCT_GOAL, ("matmul", "suite"))
        for kernel in ("matmul", "matmul_ta", "matmul_tb")
        for sizes in MATMUL_SIZES
    ),
    Case("matmul", (64, 64, 64), *PRODUCT_GOAL, ("suite",)),
    Case("batched_matmul", (96, 128, 64, 128), *PRODUCT_GOAL, ("suite",)),
    Case("matmul_bias_gelu", (512, 3072, 768), "torch", 1.05, ("suite",)),
    Case("conv3x3", (56, 56, 64, 64), *PRODUCT_GOAL, ("suite",)),
    Case("conv1x1", (14, 14, 1024, 256), *PRODUCT_GOAL, ("suite",)),
    Case("attention", (12, 512, 64), "torch", 0.8, ("suite",)),
    *(Case("add", (r * c,), FASTEST, 1.0, ("suite",)) for r, c in (IN_CACHE, BEYOND_CACHE)),
    *(
        Case(kernel, sizes, FASTEST, 1.0, ("suite",))
        for kernel in BOUND_BY_MEMORY.split()
        for sizes in (IN_CACHE, BEYOND_CACHE)
    ),
    Case("add", (1 << 26,), "clang", 0.95),
    Case("bias_gelu", (4096, 4096), "clang", 4.0),
    Case("add", (8,)),  # what a call from Python costs each side
]


def parse(name):
    """The case called KERNEL:SIZES, which need not be in the suite."""
    listed = [case for case in SUITE if case.name == name]
    if listed:
        return listed[0]
    kernel, _, sizes = name.partition(":")
    if kernel not in KERNELS:
        raise ValueError(f"no case matches '{name}'; the kernels are {', '.join(KERNELS)}")
    model = next(case for case in SUITE if case.kernel == kernel)
    words = sizes.split("x")
    if len(words) != len(model.sizes) or not all(w.isdecimal() and int(w) > 0 for w in words):
        raise ValueError(f"expected positive sizes as in {model.name}, but got '{name}'")
    return dataclasses.replace(model, sizes=tuple(map(int, words)), means=())


def select(patterns):
    cases = []
    for pattern in patterns:
        matching = [
            case
            for case in SUITE
            if fnmatch.fnmatch(case.kernel, pattern) or fnmatch.fnmatch(case.name, pattern)
        ]
        cases += matching or [parse(pattern)]
    return list(dict.fromkeys(cases))


def shrink(cases):
    """One case for each kernel, whose sizes differ and leave tails."""
    small = {}
    for case in cases:
        sizes = (19, 37, 67, 131)[-len(case.sizes) :]
        small.setdefault(case.kernel, dataclasses.replace(case, sizes=sizes))
    return list(small.values())
