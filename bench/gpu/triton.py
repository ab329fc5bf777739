"""Runs Triton's kernels. The fastest of each one's few settings is taken."""

import functools

import triton

from ..cpu.suite import EPSILON
from ..cpu.workload import Variant
from . import triton_kernels as kernels
from .torch import on_host, upload

ROW_WARPS = (4, 8, 16)
# Rows, columns and depth of a tile; warps; and stages of the pipeline.
F32_TILES = [(128, 128, 16, 8, 3), (128, 64, 32, 4, 3), (64, 64, 32, 4, 3)]
HALF_TILES = [(128, 256, 64, 8, 3), (128, 128, 64, 4, 4), (64, 128, 32, 4, 4)]
BY_ROWS = {
    "bias_gelu": (kernels.bias_gelu,),
    "softmax": (kernels.softmax,),
    "layer_norm": (kernels.layer_norm, EPSILON),
    "rms_norm": (kernels.rms_norm, EPSILON),
    "row_sums": (kernels.row_sums,),
    "gemv": (kernels.gemv,),
}


def launches(case):
    """Each is a kernel, its grid, the arguments that follow the tensors, and its settings."""
    if case.kernel in BY_ROWS:
        (rows, columns), (kernel, *more) = case.sizes, BY_ROWS[case.kernel]
        block = triton.next_power_of_2(columns)
        for warps in ROW_WARPS:
            yield kernel, (rows,), (columns, *more), {"BLOCK": block, "num_warps": warps}
    elif case.kernel == "add":
        for block in 1024, 4096:
            yield kernels.add, (triton.cdiv(case.sizes[0], block),), case.sizes, {"BLOCK": block}
    elif case.kernel == "transpose":
        for block in 32, 64:
            grid = tuple(triton.cdiv(size, block) for size in reversed(case.sizes))
            yield kernels.transpose, grid, case.sizes, {"BLOCK": block}
    elif case.kernel == "matmul":
        for tile in F32_TILES if case.element == "f32" else HALF_TILES:
            keys = "ROWS", "COLUMNS", "DEPTH", "num_warps", "num_stages"
            grid = (triton.cdiv(case.sizes[0], tile[0]) * triton.cdiv(case.sizes[1], tile[1]),)
            yield kernels.matmul, grid, case.sizes, dict(zip(keys, tile, strict=True))


def title(case):
    return "Triton"


def variants(case, workload, device):
    tensors = upload(case, workload, device)
    for kernel, grid, sizes, settings in launches(case):
        run = functools.partial(kernel[grid], *tensors, *sizes, **settings, enable_fp_fusion=True)
        name = ", ".join(f"{key.lower()} {value}" for key, value in settings.items())
        yield on_host(Variant(name, run), tensors[-1])
