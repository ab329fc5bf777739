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
# For each width of a head: the keys beside 128 queries, the warps and the stages.
ATTENTION_TILES = {64: [(64, 4, 3), (128, 8, 3)], 128: [(64, 8, 3), (128, 8, 2)]}
BY_ROWS = {
    "bias_gelu": (kernels.bias_gelu,),
    "softmax": (kernels.softmax,),
    "layer_norm": (kernels.layer_norm, EPSILON),
    "rms_norm": (kernels.rms_norm, EPSILON),
    "row_sums": (kernels.row_sums,),
    "gemv": (kernels.gemv,),
}


def by_pointers(work, sizes, element):
    """Each is a kernel, its grid, the arguments that follow the tensors, and its settings."""
    if work in BY_ROWS:
        (rows, columns), (kernel, *more) = sizes, BY_ROWS[work]
        block = triton.next_power_of_2(columns)
        for warps in ROW_WARPS:
            yield kernel, (rows,), (columns, *more), {"BLOCK": block, "num_warps": warps}
    elif work == "add":
        for block in 1024, 4096:
            yield kernels.add, (triton.cdiv(sizes[0], block),), sizes, {"BLOCK": block}
    elif work == "transpose":
        for block in 32, 64:
            grid = tuple(triton.cdiv(size, block) for size in reversed(sizes))
            yield kernels.transpose, grid, sizes, {"BLOCK": block}
    elif work == "matmul":
        for tile in F32_TILES if element == "f32" else HALF_TILES:
            keys = "ROWS", "COLUMNS", "DEPTH", "num_warps", "num_stages"
            grid = (triton.cdiv(sizes[0], tile[0]) * triton.cdiv(sizes[1], tile[1]),)
            yield kernels.matmul, grid, sizes, dict(zip(keys, tile, strict=True))


def by_descriptors(work, sizes, element, width):
    """Each also has a box for each tensor."""
    if work in ("matmul", "matmul_tb") and element != "f32":
        is_turned, is_fp8 = work == "matmul_tb", element == "fp8"
        rows, columns, depth = (128, 128, 128) if is_fp8 else (128, 256, 64)
        boxes = [rows, depth], [columns, depth] if is_turned else [depth, columns], [rows, columns]
        grid = (triton.cdiv(sizes[0], rows) * triton.cdiv(sizes[1], columns),)
        settings = {"B_TRANSPOSED": is_turned, "PROMOTE": is_fp8, "num_warps": 8, "num_stages": 3}
        yield kernels.matmul_tma, grid, sizes, settings, boxes
    elif work in ("flash", "flash_causal") and sizes[1] == sizes[2]:
        for keys, warps, stages in ATTENTION_TILES[width]:
            boxes = [[1, rows, width] for rows in (128, keys, keys, 128)]
            grid, scalars = (triton.cdiv(sizes[1], 128), sizes[0]), (sizes[1], width**-0.5)
            settings = {"CAUSAL": "causal" in work, "num_warps": warps, "num_stages": stages}
            yield kernels.attention, grid, scalars, settings, boxes


def title(kernel):
    return "Triton"


def variant(tensors, kernel, grid, scalars, settings, boxes=()):
    """An older Triton has no descriptors, which must cost only the variants that take them."""

    @functools.cache
    def arguments():
        if not boxes:
            return tensors
        from triton.tools.tensor_descriptor import TensorDescriptor

        return list(map(TensorDescriptor.from_tensor, tensors, boxes))

    def run():
        kernel[grid](*arguments(), *scalars, **settings, enable_fp_fusion=True)

    words = [f"{key.lower()} {value}" for key, value in settings.items()]
    name = ", ".join([*([f"boxes {boxes[1]}"] if boxes else []), *words])
    return on_host(Variant(name, run), tensors[-1])


def variants(workload, device):
    problem = workload.kernel.work, workload.sizes, workload.kernel.element
    launches = [*by_pointers(*problem), *by_descriptors(*problem, workload.shape[-1])]
    tensors = upload(workload, device) if launches else []
    return [variant(tensors, *launch) for launch in launches]
