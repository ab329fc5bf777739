# RUN: %venv %s %t
"""Several outputs, combiners, updates, bitcasts, statistics and activations, against NumPy."""

import numpy as np
import scipy.special
import tkernel
from harness import same
from tkernel import compute, kernel, placeholder, reduce_axis, update, where

random = np.random.default_rng(0)


def results(inputs, stages, *arrays, shape, scheduled=False):
    function = kernel("f", [*inputs, *stages])
    if not scheduled:  # which is quick to compile
        list(map(function.schedule().loops, function.stages))
    outputs = [tkernel.empty(shape, stage.dtype).numpy() for stage in stages]
    tkernel.compile(function)(*arrays, *outputs)
    return outputs


def close(got, expected, tolerance=2e-6):
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=1e-6)


X, c = placeholder("X", ("R", "C")), reduce_axis("c", "C")
x = random.integers(-9, 9, (6, 37)).astype("f4")
x[1, [5, 20]], x[2], x[3] = np.nan, -np.inf, x[3] + 1000


def rows(name, reduction, **options):
    return compute(name, "R", lambda r: reduction(X[r, c], axis=c, **options))


def spanning(a, b):
    return tkernel.minimum(a[0], b[0]), tkernel.maximum(a[1], b[1])


names = ["argmax", "argmin", "mean", "var", "logsumexp"]
stages = [rows(name, getattr(tkernel, name)) for name in names]
stages += [rows("std", tkernel.std, ddof=1)]
stages += compute(
    ("low", "high"), "R", lambda r: tkernel.reduce((X[r, c], X[r, c]), c, spanning, (-20, 0))
)
stages += compute(
    "pair", "R", lambda r: (tkernel.sum(X[r, c], c), X[r, 0], tkernel.max(X[r, c], c))
)
assert [stage.name for stage in stages[-3:]] == ["pair_0", "pair_1", "pair_2"]
most, least, mean, var, total, std, low, high, *pair = results([X], stages, x, shape=6)
with np.errstate(invalid="ignore"):
    same(most, x.argmax(1))
    same(least, x.argmin(1))
    close(mean, x.mean(1))
    close(var, x.var(1))
    close(std, x.std(1, ddof=1))
    close(total, scipy.special.logsumexp(x, 1))
    same(low, x.min(1, initial=-20))
    same(high, x.max(1, initial=0))
    same(np.array(pair), [x.sum(1), x[:, 0], x.max(1)])

# Over two axes, of other types, and of nothing.
U, r = placeholder("U", ("R", "C"), "u8"), reduce_axis("r", "R")
stages = [
    compute("at", (), lambda: tkernel.argmax(U[r, c], (r, c), "i32")),
    compute("mean", (), lambda: tkernel.mean(U[r, c], (r, c))),
    compute("half", (), lambda: tkernel.mean(U[r, c].astype("f16"), (r, c))),
    compute("xor", (), lambda: tkernel.reduce(U[r, c], (r, c), lambda a, b: a ^ b, 1)),
]
u = random.integers(0, 256, (40, 50)).astype("u1")
expected = [
    np.int32(u.argmax()),
    u.mean(),
    u.astype("f2").mean(),
    np.bitwise_xor.reduce(u, None) ^ 1,
]
for got, wanted in zip(results([U], stages, u, shape=(), scheduled=True), expected, strict=True):
    same(got, wanted)
expected = [np.int32(-1), np.nan, np.float16("nan"), np.uint8(1)]
for got, wanted in zip(results([U], stages, u[:0], shape=()), expected, strict=True):
    same(got, wanted)

V = placeholder("V", "n")
v = np.float32([-200, -20, -3, -0.5, -0.0, 0, 0.25, 1, 30, 200, np.nan])
w = v.astype("f8")
FUNCTIONS = [
    (tkernel.sigmoid, scipy.special.expit(w)),
    (tkernel.log_sigmoid, scipy.special.log_expit(w)),
    (tkernel.silu, w * scipy.special.expit(w)),
    (tkernel.gelu, w * scipy.special.ndtr(w)),
    (
        lambda a: tkernel.gelu(a, "tanh"),
        w * (1 + np.tanh(0.7978845608 * (w + 0.044715 * w**3))) / 2,
    ),
    (tkernel.relu, np.maximum(w, 0)),
    (tkernel.leaky_relu, np.where(w > 0, w, w / 100)),
    (tkernel.elu, np.where(w > 0, w, np.expm1(w))),
    (tkernel.softplus, np.log1p(np.exp(w))),
    (lambda a: tkernel.logaddexp(a, 1), np.log(np.exp(w) + np.e)),
    (lambda a: tkernel.clip(a, -1, 2), np.clip(w, -1, 2)),
    (tkernel.sign, np.sign(w)),
    (tkernel.trunc, np.trunc(w)),
    (tkernel.asinh, np.arcsinh(w)),
    (lambda a: tkernel.copysign(2, a), np.copysign(2, w)),
    (lambda a: tkernel.fma(a, 2, tkernel.square(a)), w * 2 + w * w),
    (lambda a: where(tkernel.isfinite(1 / a), a, 7), np.where((w != 0) & (w == w), w, 7)),
    (lambda a: (tkernel.bitcast(a, "u32") & 0x7FFFFFFF).view("f32"), abs(w)),
]
stages = compute("Y", "n", lambda i: [function(V[i]) for function, _ in FUNCTIONS])
for got, (_, expected) in zip(results([V], stages, v, shape=len(v)), FUNCTIONS, strict=True):
    close(got, expected)

# What reads the old value runs before the update, wherever it is listed.
M, k = placeholder("M", "n", strided=True), reduce_axis("k", "n")
M1, V1 = update("step", (M, V), lambda i: (M[i] + V[i], V[i] * i))
V2 = update("again", V1, lambda i: tkernel.sum(M1[k], axis=k), onto=True)
before = compute("before", (), lambda: tkernel.sum(V[k], axis=k))
step = kernel("step", [M1, V2, before])
for target in ("cpu", "vulkan"):
    m, v, total = np.float32([1, 2, 3]), np.float32([10, 20, 30]), np.empty((), "f4")
    arrays = [tkernel.tensor(each, target) for each in (m, v, total)]
    tkernel.compile(step, target)(*arrays)
    same(arrays[0].numpy(), m + v)
    same(arrays[1].numpy(), v * np.float32([0, 1, 2]) + 66)
    same(arrays[2].numpy(), np.float32(60))
