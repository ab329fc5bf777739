"""What Triton launches for a case, in each of the settings that its users pick for the chip."""

import dataclasses
import importlib.metadata
import inspect
import math
import os
import re
import struct

from ..cpu.suite import EPSILON, ROOT
from .cases import ELEMENTS
from .chips import H100, WARP
from .measure import Launch
from .tools import Failed, find_ptxas

KERNELS = ROOT / "bench" / "gpu" / "triton_kernels.py"
ADDRESS = 1 << 36
# For each width of a head: the keys beside 128 queries, the warps and the stages.
ATTENTION_TILES = {64: [(64, 4, 3), (128, 4, 3), (128, 8, 3)], 128: [(64, 8, 3), (128, 8, 2)]}


@dataclasses.dataclass(frozen=True)
class Setting:
    title: str
    kernel: str
    grid: tuple
    scalars: tuple
    constants: dict
    warps: int = 4
    stages: int = 3
    boxes: tuple = ()  # of each tensor's descriptor, if the kernel takes those


def streaming(case):
    *rows, columns = case.shapes[0]
    if case.kernel == "add":
        yield Setting("1024 a block", "add", (columns // 1024,), (columns,), {"BLOCK": 1024})
    elif case.kernel == "transpose":
        for side in 32, 64:
            grid = columns // side, rows[0] // side
            yield Setting(f"{side}x{side}", "transpose", grid, case.shapes[0], {"BLOCK": side})
    else:
        scalars = (columns, EPSILON) if case.kernel.endswith("norm") else (columns,)
        constants = {"BLOCK": columns} | ({} if case.kernel == "gemv" else {"EXACT": True})
        yield Setting("8 warps a row", case.kernel, tuple(rows), scalars, constants, 8)


def matmuls(case):
    (m, k), n = case.shapes[0], case.shapes[2][1]

    def setting(title, kernel, tile, constants, *more):
        grid = (m // tile[0] * (n // tile[1]),)
        return Setting(
            f"{'x'.join(map(str, tile))}{title}", kernel, grid, (m, n, k), constants, *more
        )

    def by_pointers(tile, warps):
        constants = dict(zip(("ROWS", "COLUMNS", "DEPTH"), tile, strict=True))
        return setting("", "matmul", tile, constants, warps)

    def by_tma(tile, is_fp8):
        rows, columns, depth = tile
        boxes = (rows, depth), (columns, depth) if is_fp8 else (depth, columns), (rows, columns)
        constants = {"B_TRANSPOSED": is_fp8, "PROMOTE": is_fp8}
        return setting(", TMA", "matmul_tma", tile, constants, 8, 3, boxes)

    if case.element == "f32":
        return [by_pointers((128, 128, 16), 8), by_pointers((128, 64, 32), 4)]
    if case.element.startswith("f8"):
        return [by_tma((128, 128, 128), True)]
    tile = 128, 256, 64
    return [by_pointers(tile, 8), *([by_tma(tile, False)] if case.chip is H100 else [])]


def attentions(case):
    heads, tokens, width = case.shapes[0]
    constants = {"CAUSAL": case.kernel == "causal_attention"}
    for keys, warps, stages in ATTENTION_TILES[width]:
        boxes = tuple((1, rows, width) for rows in (128, keys, keys, 128))
        grid, scalars = (tokens // 128, heads), (tokens, width**-0.5)
        title = f"128x{keys}, {warps} warps"
        yield Setting(title, "attention", grid, scalars, constants, warps, stages, boxes)


def settings(case):
    if not case.products:
        return streaming(case)
    return matmuls(case) if case.kernel == "matmul" else attentions(case)


def request(case, setting):
    """The arguments of triton.compile, with the hints that its launcher gives when addresses and
    sizes are multiples of 16."""
    for variable in "TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH":
        os.environ[variable] = find_ptxas()
    import triton
    from triton.backends.compiler import GPUTarget

    from ..gpu import triton_kernels

    kernel = getattr(triton_kernels, setting.kernel)
    types = [f"*{ELEMENTS[element].triton}" for element in case.elements]
    for n, box in enumerate(setting.boxes):
        types[n] = f"tensordesc<{types[n][1:]}{list(box)}>"
    types += ["fp32" if isinstance(value, float) else "i32" for value in setting.scalars]
    hints = {(n,): [["tt.divisibility", 16]] for n, kind in enumerate(types) if kind[0] in "*i"}
    signature = dict(zip(kernel.arg_names, types, strict=False))
    signature |= dict.fromkeys(setting.constants, "constexpr")
    source = triton.compiler.ASTSource(kernel, signature, setting.constants, hints)
    options = {"num_warps": setting.warps, "num_stages": setting.stages}
    # tk keeps denormals, except in attention's weights.
    options |= {"enable_fp_fusion": True, "enable_reflect_ftz": setting.kernel == "attention"}
    return source, GPUTarget("cuda", case.chip.sm, WARP), options


def compile_setting(case, setting, tools):
    os.environ["TRITON_CACHE_DIR"] = str(tools.folder / "triton")
    import triton

    try:
        done = triton.compile(*request(case, setting))
    except triton.TritonError as error:
        raise Failed(str(error)) from None
    return done.asm["ptx"], done.metadata.shared, done.metadata.num_warps


def launches(case, setting, tools):
    key = (
        version(),
        KERNELS.read_text(),
        inspect.getsource(request),
        setting,
        case.elements,
        case.chip,
    )
    ptx, shared, warps = tools.cached(lambda: compile_setting(case, setting, tools), *key)
    arguments = []
    for shape in case.shapes:  # a descriptor is a tensor map, then the extents and the strides
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        arguments += [0, *shape, *strides] if setting.boxes else [ADDRESS]
    for value in setting.scalars:
        is_float = isinstance(value, float)
        arguments.append(int.from_bytes(struct.pack("<f", value), "little") if is_float else value)
    name, grid = re.search(r"\.entry (\w+)", ptx)[1], (*setting.grid, 1, 1)[:3]
    return [Launch(ptx, name, grid, (warps * WARP, 1, 1), shared, arguments)]


def version():
    return importlib.metadata.version("triton")
