# RUN: %venv %s %t
"""The front end's kernels, against NumPy."""

import itertools
import math
import operator

import ml_dtypes
import numpy as np
import tkernel
from harness import run, same, write
from support import raises, ramp
from tkernel import compute, kernel, placeholder, reduce_axis, where

random = np.random.default_rng(0)


def serial(parameters):
    """A kernel that is quick to compile."""
    function = kernel("f", parameters)
    list(map(function.schedule().loops, function.stages))
    return function


def elementwise(inputs, pairs):
    """Each pair is a function of expressions, and the array that it should give, type and all."""
    tensors = [placeholder(f"X{n}", "n", x.dtype) for n, x in enumerate(inputs)]
    stages = [
        compute(f"Y{n}", "n", lambda i, f=f: f(*(x[i] for x in tensors)))
        for n, (f, _) in enumerate(pairs)
    ]
    outputs = [tkernel.empty(len(inputs[0]), stage.dtype).numpy() for stage in stages]
    tkernel.compile(serial(tensors + stages))(*inputs, *outputs)
    return zip(outputs, (expected for _, expected in pairs), strict=True)


COMMON = "add sub mul lt le gt ge eq ne"
for dtype, names in [
    (np.int32, f"{COMMON} floordiv mod and_ or_ xor"),
    (np.uint8, f"{COMMON} floordiv mod and_ or_ xor"),
    (np.float32, f"{COMMON} truediv"),
]:
    a, b = np.array(list(itertools.product([-7, -1, 2, 3, 100], repeat=2))).T.astype(dtype, "C")
    if dtype is np.float32:
        a[0] = np.nan
    functions = [getattr(operator, name) for name in names.split()]
    functions += [lambda x, y: 5 - x, lambda x, y: -x, lambda x, y: abs(x), lambda x, y: x**2]
    functions += [lambda x, y: ~((x < y) | (x > 2)), lambda x, y, dtype=dtype: dtype(3) * x]
    if dtype is not np.float32:
        functions += [lambda x, y: ~x, lambda x, y: x >> 1, lambda x, y: 1 << (x & 3)]
    pairs = [(f, f(a, b)) for f in functions]
    pairs += [(tkernel.maximum, np.maximum(a, b)), (tkernel.minimum, np.minimum(a, b))]
    pairs += [(lambda x, y: where(x < y, x, 9), np.where(a < b, a, 9))]
    for got, expected in elementwise([a, b], pairs):
        same(got, expected)

TYPES = [bool, np.int8, np.uint8, np.uint32, np.int64, np.float16, ml_dtypes.bfloat16, np.float64]
inputs = [np.array([0, 1, 100, 200 if t is not np.int8 else -3]).astype(t) for t in TYPES]
pairs = [
    (lambda *xs, n=n, to=to: xs[n].astype(to), x.astype(to))
    for (n, x), to in itertools.product(enumerate(inputs), TYPES)
    if not (n >= 5 and to is np.int8) and not (x.dtype == np.int8 and to is np.uint32)
]
bools, i8, u8, u32, i64, f16, bf16, f64 = inputs
pairs += [
    (lambda *xs: xs[1] + xs[2], i8 + u8),
    (lambda *xs: xs[1] * xs[3], i8 * u32),
    (lambda *xs: xs[0] + xs[1], bools + i8),
    (lambda *xs: xs[5] + xs[6], f16.astype(np.float32) + bf16.astype(np.float32)),
    (lambda *xs: xs[4] + xs[5], i64 + f16),
    (lambda *xs: xs[2] / 8 + xs[0] * 0.5, u8 / 8 + bools * 0.5),
    (lambda *xs: xs[6] * 0.5 + 1, bf16 * bf16.dtype.type(0.5) + bf16.dtype.type(1)),
    (lambda *xs: xs[7] + 0.1, f64 + 0.1),
    (lambda *xs: xs[4] ** 3, i64**3),
    (lambda *xs: tkernel.const(2**64 - 1, "u64"), np.full(4, 2**64 - 1, np.uint64)),
]
for n, value in itertools.product((5, 6, 7), (-math.inf, math.nan, 1e-5)):
    expected = np.where(bools, inputs[n], np.array(value, TYPES[n]))
    pairs.append((lambda *xs, n=n, value=value: where(xs[0], xs[n], value), expected))
for got, expected in [*elementwise(inputs, pairs[:40]), *elementwise(inputs, pairs[40:])]:
    assert got.dtype == expected.dtype
    same(got.astype(float), expected.astype(float))

x = random.uniform(0.1, 3, 19).astype(np.float32)
names = "exp exp2 expm1 log log2 log10 log1p sqrt tanh sin cos tan floor ceil rint"
pairs = [(getattr(tkernel, name), getattr(np, name)(x)) for name in names.split()]
pairs += [(tkernel.rsqrt, x**-0.5), (tkernel.erf, list(map(math.erf, x))), (lambda x: 2**x, 2**x)]
pairs += [(lambda x: tkernel.atan2(x, 2), np.arctan2(x, 2))]
for got, expected in elementwise([x], pairs):
    np.testing.assert_allclose(got, expected, rtol=2e-6)

# Each reduction, over one axis and over two, with sizes that the call gives.
X = placeholder("X", ("R", "C"), "u8")
r, c = reduce_axis("r", "R"), reduce_axis("c", X.shape[1])
stages = [
    compute("sum", (), lambda: tkernel.sum(X[r, c], axis=(r, c))),
    compute("narrow", "R", lambda i: tkernel.sum(X[i, c], axis=c, dtype="u8")),
    compute("signed", "R", lambda i: tkernel.sum(X[i, c].astype("i8"), axis=c)),
    compute("count", "R", lambda i: tkernel.sum(X[i, c] > 99, axis=c)),
    compute("prod", "R", lambda i: tkernel.prod(X[i, c] | 1, axis=c)),
    compute("max", "C", lambda j: tkernel.max(X[r, j], axis=r)),
    compute("min", "C", lambda j: tkernel.min(X[r, j].astype("i8"), axis=r)),
    compute("all", "C", lambda j: tkernel.all(X[r, j] > 9, axis=r)),
    compute("any", "C", lambda j: tkernel.any(X[r, j] < 9, axis=r)),
]
x = random.integers(0, 256, (13, 37), np.uint8)
expected = [x.sum(), x.sum(1, dtype="u1"), x.astype("i1").sum(1), (x > 99).sum(1), (x | 1).prod(1)]
expected += [x.max(0), x.astype("i1").min(0), (x > 9).all(0), (x < 9).any(0)]
assert [stage.dtype for stage in stages] == [placeholder("X", (), e.dtype).dtype for e in expected]
outputs = [np.zeros_like(each) for each in expected]
tkernel.compile(serial([X, *stages]))(x, *outputs)
list(map(same, outputs, expected))

# Guards, formulas in shapes, scalars, gathers, views, temporaries, and odd names.
n, m, scale = tkernel.size("n"), tkernel.size("m"), tkernel.scalar("scale")
V, picks = placeholder("V", n, strided=True), placeholder('the "picks"', m, "i32")
k = reduce_axis("k", 3)
padded = compute("0 padded", n + 2, lambda i: where((i >= 1) & (i <= n), V[i - 1], 0))
window = compute("window", (n + 1) // 2, lambda i: tkernel.sum(padded[2 * i + k] * scale, axis=k))
picked = compute("picked", m, lambda i: V[picks[i]] / n + i.astype("f32"))
tiled = compute("tiled", (m % 4, 3), lambda *at: V[(at[0] * 3 + at[1]) % 5])
chain = compute("chain", n, lambda i: sum(V[i] * (step % 2) for step in range(1500)))
kernels = [
    kernel("window", [V, scale, window]),
    kernel("gather.all", [V, picks, picked, tiled]),
    kernel("iota", [n, compute("I", n, lambda i: i)]),
    serial([V, chain]),
]
module = tkernel.compile(kernels, ["cpu", "vulkan"])
v, got = ramp(16)[::-2], np.zeros(4, np.float32)
module["window"](v, 0.5, got)
same(got, np.convolve(v, np.float32([0.5] * 3), "same")[::2])
got, got_tiles = np.zeros(3, np.float32), np.zeros((3, 3), np.float32)
module["gather.all"](v, np.int32([7, 0, 7]), got, got_tiles)
same(got, v[[7, 0, 7]] / 8 + ramp(3))
same(got_tiles, v[np.arange(9) % 5].reshape(3, 3))
got = tkernel.empty(5, "i64", "vulkan")
module["iota"](5, got)
same(got.numpy(), np.arange(5))
got = np.zeros(8, np.float32)
module["f"](v, got)
same(got, 750 * v)
with raises(tkernel.ArgumentError, "expected extent 0 to be (n + 1) / 2 = 4"):
    module["window"](v, 0.5, got)

# Every directive, on a matmul with a producer and a consumer.
A, B = placeholder("A", ("M", "K")), placeholder("B", ("K", "N"))
k = reduce_axis("k", "K")
P = compute("P", B.shape, lambda k, j: B[k, j] * 2)
C = compute("C", ("M", "N"), lambda i, j: tkernel.sum(A[i, k] * P[k, j], axis=k))
D = compute("D", C.shape, lambda i, j: tkernel.maximum(C[i, j], 0))
matmul = kernel("matmul", [A, B, D])
with matmul.schedule("cpu") as s:
    s.inline(P)
    i, j, p = s.loops(C)
    (io, ii), (jo, ji) = s.split(i, 2), s.split(j, by=8)
    s.reorder(io, jo, p, ii, ji)
    tile = s.fuse(io, jo)
    assert len(s.loops(C)) == 4
    s.parallel(tile), s.unroll(ii), s.vectorize(ji)
    s.layout(s.hoist(ii, "local", tile, name="H"), tile=[1, 8], order=[2, 0, 1, 3], pad=1)
    s.prefetch(C, tile)
    s.compute_at(D, tile)
with matmul.schedule("vulkan") as s:
    i, j, p = s.loops(C)
    (jo, ji), (po, pi) = s.split(j, 32), s.split(p, 8)
    s.bind(i, "blockIdx.y"), s.bind(jo, "blockIdx.x"), s.bind(ji, "threadIdx.x")
    s.cache_read(C, A, "shared", po, name="As"), s.cache_read(C, P, "shared", po, name="Ps")
    s.cache_write(C, "local", ji, name="Cl")
with matmul.schedule("opencl") as s:
    i, j, p = s.loops(C)
    part, _ = s.split(p, into=4)
    s.parallel(s.loops(s.rfactor(part, name="Cr"), 4)[0])
    s.split(s.loops(D)[0], 8, balanced=True)
module = tkernel.compile(matmul, ["cpu", "vulkan", "opencl"])
a, b = (random.integers(-3, 4, shape).astype(np.float32) for shape in ((13, 21), (21, 35)))
for device in module.targets:
    d = tkernel.empty((13, 35), device=device)
    module(tkernel.tensor(a, device), tkernel.tensor(b, device), d)
    same(d.numpy(), np.maximum(a @ (2 * b), 0))

# The text is ordinary tk.
with matmul.schedule("cuda") as s:
    i, j, p = s.loops(C)
    s.tensorize(i, j, p), s.pipeline(p, depth=3), s.split(i, 64, spread=True)
    s.layout("As", swizzle=True)
    s.warpgroups(i, j, p, tile=(128, 64), by=64, depth=4, through=D, copied=True, least=9)
write("written.mlir", str(matmul))
printed = run("tk-opt written.mlir")
for words in ("tk.tensorize %i, %j, %k", "tk.pipeline %k depth 3", "by 64 spread", '"As" swizzle'):
    assert words in printed, printed
assert 'tile [128, 64] by 64 depth 4 through "D" copied least 9' in printed, printed
