"""Has Triton compile a product for sm_90, and makes the launch that Triton's runtime would."""

from dataclasses import dataclass

import assembly
import kernels
import numpy as np
import nvvm_ir
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource

RANDOM = np.random.default_rng(0)
# The bits of 0, 1, 2 and 3 in each of Triton's small floats.
FLOATS = {
    "fp16": np.array([0, 0x3C00, 0x4000, 0x4200], np.uint16),
    "bf16": np.array([0, 0x3F80, 0x4000, 0x4040], np.uint16),
    "fp8e4nv": np.array([0, 0x38, 0x40, 0x44], np.uint8),
    "fp8e5": np.array([0, 0x3C, 0x40, 0x42], np.uint8),
}
RESULTS = {"fp16": np.float16, "fp32": np.float32, "i32": np.int32}


@dataclass
class Tensor:
    kind: str
    array: np.ndarray
    box: tuple = ()  # for TMA


@dataclass
class Launch:
    name: str
    ir: str
    arguments: list
    grid: tuple
    threads: int
    shared: int
    result: np.ndarray
    expected: np.ndarray

    def is_right(self):
        self.result[...] = 12345
        nvvm_ir.launch(self.ir, self.name, self.arguments, self.grid, self.threads, self.shared)
        return np.array_equal(self.result, self.expected.astype(self.result.dtype))


def numbers(*shape):
    """Small integers, so that every sum is exact in any order."""
    return RANDOM.integers(-3, 4, shape)


def factor(kind, values, box=(), turned=False):
    if turned:
        values, box = np.ascontiguousarray(values.T), box[::-1]
    if kind == "i8":
        return Tensor(kind, values.astype(np.int8), box)
    bits = FLOATS[kind][abs(values)]
    return Tensor(kind, bits | (values < 0).astype(bits.dtype) << 8 * bits.itemsize - 1, box)


def type_of(value, is_gluon):
    if isinstance(value, int):
        return "i32"
    if not value.box:
        return f"*{value.kind}"
    box = list(value.box)
    layout = gl.NVMMASharedLayout.get_default_for(box, gl.dtype(value.kind))
    return f"tensordesc<{value.kind}{box}{f',{layout!r}' if is_gluon else ''}>"


def make_launch(function, values, constants, grid, expected, warps=4):
    """The last tensor among the values is the result."""
    is_gluon = function.is_gluon()
    types = [type_of(value, is_gluon) for value in values] + ["constexpr"] * len(constants)
    # cp.async needs pointers and rows that are known to be aligned.
    aligned = [n for n, value in enumerate(values) if not getattr(value, "box", ())]
    promises = {(n,): [["tt.divisibility", 16]] for n in aligned if function is kernels.by_pointers}
    signature = dict(zip(function.arg_names, types, strict=True))
    source = (GluonASTSource if is_gluon else ASTSource)(function, signature, constants, promises)
    options = {"num_warps": warps, "num_stages": 3, "enable_fp_fusion": True}
    kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options)
    arguments, maps = [], iter(kernel.metadata.tensordesc_meta or ())
    for value in values:
        if isinstance(value, int) or not value.box:
            arguments.append(getattr(value, "array", value))
            continue
        array, given = value.array, next(maps)
        swizzle = (0, 32, 64, 128)[given["swizzle"]]
        arguments += [nvvm_ir.Map(array, tuple(given["block_size"]), swizzle), *array.shape]
        arguments += [stride // array.itemsize for stride in array.strides]
    arguments += [0, 0]  # two scratch buffers, which these kernels do not use
    result = [value.array for value in values if isinstance(value, Tensor)][-1]
    ir, sizes = (
        assembly.rewrite(kernel.asm["llir"]),
        (32 * kernel.metadata.num_warps, kernel.metadata.shared),
    )
    return Launch(kernel.name, ir, arguments, (*grid, 1), *sizes, result, expected)


def product(function, kinds, shape, tile, turned=(False, False), **options):
    """`kinds` are those of A, B and C, and `shape` and `tile` give M, N and K."""
    (m, n, k), uses_tma = shape, function is not kernels.by_pointers
    a, b = numbers(m, k), numbers(k, n)
    boxes = [(tile[0], tile[2]), (tile[2], tile[1]), tile[:2]] if uses_tma else [()] * 3
    values = [factor(kinds[0], a, boxes[0], turned[0]), factor(kinds[1], b, boxes[1], turned[1])]
    values += [Tensor(kinds[2], np.empty((m, n), RESULTS[kinds[2]]), boxes[2])]
    values += [k] if uses_tma else [m, n, k]
    constants = (
        {"STAGES": 2} if function is kernels.with_roles else {"TILE": tile, "TURNED": turned}
    )
    grid = triton.cdiv(m, tile[0]), triton.cdiv(n, tile[1])
    return make_launch(function, values, constants, grid, a @ b, **options)


def chain(kind, rows, length, tile, depth):
    # The scores are rounded to `kind`, so they stay small: two of each row of Q are not zero.
    q = np.sign(numbers(rows, depth)) * (RANDOM.random((rows, depth)).argsort() < 2)
    k, v = numbers(length, depth), numbers(length, tile[1])
    values = [factor(kind, q, (tile[0], depth)), factor(kind, k, (tile[2], depth))]
    values += [factor(kind, v, (tile[2], tile[1]))]
    values += [Tensor("fp32", np.empty((rows, tile[1]), np.float32), tile[:2]), length]
    grid = triton.cdiv(rows, tile[0]), 1
    return make_launch(kernels.chain, values, {"TILE": tile}, grid, q @ k.T @ v)
