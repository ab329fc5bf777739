"""The products that Triton compiles. A factor that is "turned" is stored as its transpose."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma


@triton.jit
def load_tile(X, rows, columns, height, width, TURNED: tl.constexpr):
    r, c = rows[:, None], columns[None, :]
    return tl.load(
        X + (c * height + r if TURNED else r * width + c), (r < height) & (c < width), 0.0
    )


@triton.jit
def by_pointers(A, B, C, M, N, K, TILE: tl.constexpr, TURNED: tl.constexpr):
    m = tl.program_id(0) * TILE[0] + tl.arange(0, TILE[0])
    n = tl.program_id(1) * TILE[1] + tl.arange(0, TILE[1])
    sums = tl.zeros((TILE[0], TILE[1]), C.dtype.element_ty)
    for first in range(0, K, TILE[2]):
        k = first + tl.arange(0, TILE[2])
        a, b = load_tile(A, m, k, M, K, TURNED[0]), load_tile(B, k, n, K, N, TURNED[1])
        sums = tl.dot(a, b, sums, out_dtype=C.dtype.element_ty)
    tl.store(C + m[:, None] * N + n[None, :], sums, (m[:, None] < M) & (n[None, :] < N))


@triton.jit
def load_box(X, row, column, TURNED: tl.constexpr):
    return X.load([column, row]).T if TURNED else X.load([row, column])


@triton.jit
def by_tma(A, B, C, K, TILE: tl.constexpr, TURNED: tl.constexpr):
    m, n = tl.program_id(0) * TILE[0], tl.program_id(1) * TILE[1]
    sums = tl.zeros((TILE[0], TILE[1]), tl.float32)
    for k in range(0, K, TILE[2]):
        sums = tl.dot(load_box(A, m, k, TURNED[0]), load_box(B, k, n, TURNED[1]), sums)
    C.store([m, n], sums.to(C.dtype))


@triton.jit
def from_registers(A, B, C, K, TILE: tl.constexpr, TURNED: tl.constexpr):
    """(-A) B, negated. Flipping the signs of A's bytes brings them into registers."""
    m, n = tl.program_id(0) * TILE[0], tl.program_id(1) * TILE[1]
    sums = tl.zeros((TILE[0], TILE[1]), tl.float32)
    for k in range(0, K, TILE[2]):
        bits = load_box(A, m, k, TURNED[0]).to(tl.uint8, bitcast=True) ^ 128
        sums = tl.dot(bits.to(A.dtype, bitcast=True), load_box(B, k, n, TURNED[1]), sums)
    C.store([m, n], -sums)


@triton.jit
def chain(Q, K, V, C, L, TILE: tl.constexpr):
    """(Q K') V, where the first product stays in registers as the second's A."""
    m = tl.program_id(0) * TILE[0]
    q = Q.load([m, 0])
    sums = tl.zeros((TILE[0], TILE[1]), tl.float32)
    for first in range(0, L, TILE[2]):
        scores = tl.dot(q, K.load([first, 0]).T)
        sums = tl.dot(scores.to(V.dtype), V.load([first, 0]), sums)
    C.store([m, 0], sums.to(C.dtype))


# --- A warp that loads and a warpgroup that multiplies, in Triton's language for such roles -------


@gluon.jit
def produce(A, B, K, ring):
    a, b, full, empty = ring
    for use in range(gl.cdiv(K, a.shape[2])):
        stage, k = use % a.shape[0], use * a.shape[2]
        mbarrier.wait(empty.index(stage), use // a.shape[0] % 2 ^ 1)
        mbarrier.expect(full.index(stage), A.block_type.nbytes + B.block_type.nbytes)
        m, n = gl.program_id(0) * a.shape[1], gl.program_id(1) * b.shape[2]
        tma.async_load(A, [m, k], full.index(stage), a.index(stage))
        tma.async_load(B, [k, n], full.index(stage), b.index(stage))


@gluon.jit
def consume(C, K, ring):
    a, b, full, empty = ring
    layout: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, b.shape[2], 16])
    sums = gl.zeros(C.block_type.shape, gl.float32, layout)
    for use in range(gl.cdiv(K, a.shape[2])):
        stage = use % a.shape[0]
        mbarrier.wait(full.index(stage), use // a.shape[0] % 2)
        sums = hopper.warpgroup_mma(a.index(stage), b.index(stage), sums)
        mbarrier.arrive(empty.index(stage))
    staged = gl.allocate_shared_memory(C.dtype, C.block_type.shape, C.layout, sums.to(C.dtype))
    hopper.fence_async_shared()
    tma.async_store(C, [gl.program_id(0) * a.shape[1], gl.program_id(1) * b.shape[2]], staged)
    tma.store_wait(0)


@gluon.jit
def with_roles(A, B, C, K, STAGES: gl.constexpr):
    a = gl.allocate_shared_memory(A.dtype, [STAGES] + A.block_type.shape, A.layout)
    b = gl.allocate_shared_memory(B.dtype, [STAGES] + B.block_type.shape, B.layout)
    full = gl.allocate_shared_memory(gl.int64, [STAGES, 1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [STAGES, 1], mbarrier.MBarrierLayout())
    for stage in gl.static_range(STAGES):
        mbarrier.init(full.index(stage), count=1)
        mbarrier.init(empty.index(stage), count=1)
    ring = (a, b, full, empty)
    gl.warp_specialize([(consume, (C, K, ring)), (produce, (A, B, K, ring))], [1], [24])
