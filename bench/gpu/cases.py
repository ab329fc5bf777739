"""The sizes at which kernels are timed, and the goal of each."""

import dataclasses

from .kernels import KERNELS

# Each tensor of f32 is 128 MiB, which is over twice an H100's L2.
ROWS = (8192, 4096)
CUBE = (4096,) * 3
HEADS = (32, 4096, 4096)
STREAMING_GOALS = (("copy", 0.95), ("Triton", 1.0))
STREAMING = "softmax", "layer_norm", "rms_norm", "bias_gelu", "transpose", "gemv"


@dataclasses.dataclass(frozen=True)
class Case:
    module: str
    sizes: tuple
    goals: tuple = ()  # pairs of a side and the least that tk's speed over it should be

    @property
    def kernel(self):
        return KERNELS[self.module]

    @property
    def name(self):
        return f"{self.module}:{'x'.join(map(str, self.sizes))}"

    def shrunk(self):
        """At sizes that differ and leave tails."""
        small = self.kernel.checked_sizes or [(5, 19, 37, 67)[-len(self.sizes) :]]
        return dataclasses.replace(self, sizes=small[0])


# Those with goals come first, since the last are dropped if time runs out.
CASES = [
    Case("matmul_bf16", CUBE, (("cuBLAS", 0.95),)),
    Case("add", (1 << 25,), STREAMING_GOALS),
    Case("add_bf16", (1 << 26,), STREAMING_GOALS),
    *(Case(name, ROWS, STREAMING_GOALS) for name in STREAMING),
    Case("matmul", CUBE, (("cuBLAS", 0.9),)),
    *(
        Case(f"{work}_{width}_f16", HEADS, (("PyTorch", 1.0),))
        for width in (128, 64)
        for work in ("flash", "flash_causal")
    ),
    *(Case(name, CUBE) for name in ("matmul_f16", "matmul_tb_fp8", "matmul_tb_bf16")),
    Case("matmul_ta_bf16", CUBE),
    Case("matmul_f16", (1024,) * 3),
    Case("matmul_bf16", (128, 128, 16384)),
    Case("matmul_bias_gelu_f16", (2048, 3072, 768)),
    Case("flash_causal_grouped_128_bf16", (8, 2048, 2048)),
    *(Case(name, ROWS) for name in ("row_sums", "column_sums", "blur")),
    *(Case(name, CUBE) for name in ("matmul_ta", "matmul_tb")),
    Case("matmul", (1027,) * 3),
    Case("matmul", (128, 3072, 768)),
    Case("batched_matmul", (96, 512, 64, 512)),
    Case("matmul_bias_gelu", (2048, 3072, 768)),
    Case("conv3x3", (224, 224, 64, 64)),
    Case("conv1x1", (112, 112, 1024, 256)),
    Case("attention", (16, 1024, 64)),
]
NAMED = {case.name: case for case in CASES}


def select(words):
    """Gives the names of kernels, and of cases. Each word is one or the other."""
    for word in words:
        if word not in KERNELS and word not in NAMED:
            raise ValueError(f"no case is called '{word}'; the kernels are {', '.join(KERNELS)}")
    kernels = [k for k in KERNELS if not words or k in {word.split(":")[0] for word in words}]
    return kernels, [c.name for c in CASES if not words or {c.module, c.name} & set(words)]
