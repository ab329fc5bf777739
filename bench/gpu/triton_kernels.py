"""Triton kernels as its users write them, for bench/gpu to time and for bench/counts to count.

Like tk's, they take any size. With EXACT, their math is tk's: libdevice's exp and rsqrt, and IEEE
division. Without, it is Triton's default, which is faster and rougher.
"""

import triton
import triton.language as tl
from triton.language.extra import libdevice

LOG2_E = tl.constexpr(1.4426950408889634)
BAND = tl.constexpr(8)  # rows of tiles that are numbered together, so that they meet in L2


@triton.jit
def quotient(a, b, EXACT: tl.constexpr):
    return tl.div_rn(a, b) if EXACT else a / b


@triton.jit
def rsqrt(x, EXACT: tl.constexpr):
    return libdevice.rsqrt(x) if EXACT else tl.rsqrt(x)


@triton.jit
def mean(row, columns, EXACT: tl.constexpr):
    return quotient(tl.sum(row, 0), tl.cast(columns, tl.float32), EXACT)


@triton.jit
def add(a, b, y, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(y + at, tl.load(a + at, inside) + tl.load(b + at, inside), inside)


@triton.jit
def own_row(x, columns, BLOCK: tl.constexpr, filler: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * columns + column, column < columns
    return tl.load(x + at, inside, filler), column, at, inside


@triton.jit
def bias_gelu(x, bias, y, columns, BLOCK: tl.constexpr):
    row, column, at, inside = own_row(x, columns, BLOCK, 0.0)
    v = row + tl.load(bias + column, inside)
    tl.store(y + at, 0.5 * v * (1 + tl.erf(v * 0.7071067811865476)), inside)


@triton.jit
def softmax(x, y, columns, BLOCK: tl.constexpr, EXACT: tl.constexpr = False):
    row, _, at, inside = own_row(x, columns, BLOCK, -float("inf"))
    gap = row - tl.max(row, 0)
    e = libdevice.exp(gap) if EXACT else tl.exp(gap)
    tl.store(y + at, quotient(e, tl.sum(e, 0), EXACT), inside)


@triton.jit
def layer_norm(
    x, scale, shift, y, columns, epsilon, BLOCK: tl.constexpr, EXACT: tl.constexpr = False
):
    row, column, at, inside = own_row(x, columns, BLOCK, 0.0)
    centered = tl.where(inside, row - mean(row, columns, EXACT), 0.0)
    normal = centered * rsqrt(mean(centered * centered, columns, EXACT) + epsilon, EXACT)
    result = normal * tl.load(scale + column, inside) + tl.load(shift + column, inside)
    tl.store(y + at, result, inside)


@triton.jit
def rms_norm(x, scale, y, columns, epsilon, BLOCK: tl.constexpr, EXACT: tl.constexpr = False):
    row, column, at, inside = own_row(x, columns, BLOCK, 0.0)
    normal = row * rsqrt(mean(row * row, columns, EXACT) + epsilon, EXACT)
    tl.store(y + at, normal * tl.load(scale + column, inside), inside)


@triton.jit
def row_sums(x, y, columns, BLOCK: tl.constexpr):
    row, _, _, _ = own_row(x, columns, BLOCK, 0.0)
    tl.store(y + tl.program_id(0), tl.sum(row, 0))


@triton.jit
def gemv(a, x, y, columns, BLOCK: tl.constexpr):
    row, column, _, inside = own_row(a, columns, BLOCK, 0.0)
    tl.store(y + tl.program_id(0), tl.sum(row * tl.load(x + column, inside, 0.0), 0))


@triton.jit
def transpose(x, y, rows, columns, BLOCK: tl.constexpr):
    i = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK))[:, None]
    j = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[None, :]
    inside = (i < rows) & (j < columns)
    tl.store(y + j * rows + i, tl.load(x + i * columns + j, inside), inside)


@triton.jit
def tile_corner(tile, m, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    in_band = BAND * tl.cdiv(n, COLUMNS)
    top = tile // in_band * BAND
    height = tl.minimum(tl.cdiv(m, ROWS) - top, BAND)
    return (top + tile % in_band % height) * ROWS, tile % in_band // height * COLUMNS


@triton.jit
def matmul(a, b, y, m, n, k, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    """Rows and columns past the end wrap around, so the loop masks only the depth."""
    top, left = tile_corner(tl.program_id(0), m, n, ROWS, COLUMNS)
    i, j, step = top + tl.arange(0, ROWS), left + tl.arange(0, COLUMNS), tl.arange(0, DEPTH)
    a += (i % m)[:, None] * k + step[None, :]
    b += step[:, None] * n + (j % n)[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for done in range(tl.cdiv(k, DEPTH)):
        inside = step < k - done * DEPTH
        a_slice, b_slice = tl.load(a, inside[None, :], 0.0), tl.load(b, inside[:, None], 0.0)
        total = tl.dot(a_slice, b_slice, total, input_precision="ieee")
        a += DEPTH
        b += DEPTH * n
    inside = (i < m)[:, None] & (j < n)[None, :]
    tl.store(y + i[:, None] * n + j[None, :], total.to(y.dtype.element_ty), inside)


@triton.jit
def matmul_tma(a, b, y, m, n, k, B_TRANSPOSED: tl.constexpr, PROMOTE: tl.constexpr):
    """The tensors are descriptors, whose blocks set the tile.

    With PROMOTE, each slice's sums are added in f32 registers, since fp8's own lose precision.
    """
    ROWS: tl.constexpr = y.block_shape[0]
    COLUMNS: tl.constexpr = y.block_shape[1]
    DEPTH: tl.constexpr = a.block_shape[1]
    top, left = tile_corner(tl.program_id(0), m, n, ROWS, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, k, DEPTH):
        a_slice = a.load([top, first])
        b_slice = b.load([left, first]).T if B_TRANSPOSED else b.load([first, left])
        total = tl.dot(a_slice, b_slice, total, max_num_imprecise_acc=DEPTH if PROMOTE else None)
    y.store([top, left], total.to(y.dtype))


@triton.jit
def attend(state, queries, k, v, head, first, last, limit, scale, MASKED: tl.constexpr):
    """Takes the keys from `first` below `last`. If MASKED, each row sees those below its limit."""
    top, total, mixed = state
    KEYS: tl.constexpr = k.block_shape[1]
    WIDTH: tl.constexpr = k.block_shape[2]
    for key in range(first, last, KEYS):
        scores = tl.dot(queries, k.load([head, key, 0]).reshape(KEYS, WIDTH).T)
        if MASKED:
            scores = tl.where(key + tl.arange(0, KEYS)[None, :] < limit, scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1) * scale)
        weights = tl.exp2(scores * scale - new_top[:, None])
        correction = tl.exp2(top - new_top)
        total = total * correction + tl.sum(weights, 1)
        values = v.load([head, key, 0]).reshape(KEYS, WIDTH)
        mixed = tl.dot(weights.to(values.dtype), values, mixed * correction[:, None])
        top = new_top
    return top, total, mixed


@triton.jit
def attention(q, k, v, y, tokens, scale, CAUSAL: tl.constexpr):
    """The tensors are descriptors of heads by tokens by width. Only the last tiles are masked."""
    ROWS: tl.constexpr = q.block_shape[1]
    KEYS: tl.constexpr = k.block_shape[1]
    WIDTH: tl.constexpr = q.block_shape[2]
    row, head = tl.program_id(0) * ROWS, tl.program_id(1)
    queries = q.load([head, row, 0]).reshape(ROWS, WIDTH)
    if CAUSAL:
        whole, last, limit = row // KEYS * KEYS, row + ROWS, row + tl.arange(0, ROWS)[:, None] + 1
    else:
        whole, last, limit = tokens // KEYS * KEYS, tokens, tokens
    total = tl.zeros((ROWS,), tl.float32)
    state = total - float("inf"), total, tl.zeros((ROWS, WIDTH), tl.float32)
    state = attend(state, queries, k, v, head, 0, whole, limit, scale * LOG2_E, False)
    _, total, mixed = attend(state, queries, k, v, head, whole, last, limit, scale * LOG2_E, True)
    y.store([head, row, 0], (mixed / total[:, None]).to(y.dtype).reshape(1, ROWS, WIDTH))
