"""Products of rows X[M, K] with weights W[N, K] of 4, 8 and 16 bits."""

import functools
import warnings

import tkernel
import torch

from .work import HALF_TOLERANCE, Case, Work, extent, peer, tk_way, uniform

GROUP = 32  # weights of 4 bits that share a scale


def product(options, sizes, dtype, weights, term):
    """A kernel of X, the weights and Y, where Y[i, j] sums term(X[i, k], j, k)."""
    m, n, depth = sizes
    X = tkernel.placeholder("X", (extent(options, "M", m), depth), dtype)
    k = tkernel.reduce_axis("k", depth)

    def element(i, j):
        value = term(X[i, k], j, k)
        return tkernel.sum(value, axis=k, dtype=value.dtype)

    return tkernel.kernel("product", [X, *weights, tkernel.compute("Y", (X.shape[0], n), element)])


def call(kernel, x, weights, y, is_bound, **settings):
    if is_bound:
        return tk_way(kernel, [x], [y], weights, **settings)
    return tk_way(kernel, [x, *weights.values()], [y], **settings)


def plain(options, sizes, dtype, widened=None):
    W = tkernel.placeholder("W", sizes[1:], dtype)
    if widened:
        return product(
            options, sizes, dtype, [W], lambda x, j, k: x.astype(widened) * W[j, k].astype(widened)
        )
    return product(options, sizes, dtype, [W], lambda x, j, k: x * W[j, k])


def in_f32(options, sizes, x, w, is_bound):
    kernel = plain(options, sizes, "f32")
    return call(kernel, x.float(), {"W": w.float()}, torch.empty(sizes[:2]), is_bound)


def bf16_values(*shape):
    """PyTorch's packed kernels are fast in bf16 alone. tk gets the same values as f32."""
    return uniform(*shape, dtype=torch.bfloat16)


def int4_weights(is_bound, options, *sizes):
    m, n, depth = sizes
    W = tkernel.placeholder("W", (n, depth // 2), "u8")
    S = tkernel.placeholder("S", (n, depth // GROUP))

    def term(x, j, k):
        nibble = (W[j, k // 2] >> (k % 2 * 4).astype("u8")) & 15
        return x * ((nibble.astype("f32") - 8) * S[j, k // GROUP])

    kernel = product(options, sizes, "f32", [W, S], term)
    x, scales = bf16_values(m, depth), bf16_values(n, depth // GROUP)
    w = torch.randint(16, (n, depth), dtype=torch.int32)
    weights = {"W": (w[:, ::2] | w[:, 1::2] << 4).to(torch.uint8), "S": scales.float()}
    own = call(kernel, x.float(), weights, torch.empty(m, n), is_bound)
    packed = torch.ops.aten._convert_weight_to_int4pack_for_cpu(w, 1)
    pairs = torch.stack([scales.T, torch.zeros_like(scales.T)], 2).contiguous()
    function = torch.ops.aten._weight_int4pack_mm_for_cpu.default
    theirs = peer("int4pack", function, x, packed, GROUP, pairs, tolerance=HALF_TOLERANCE)
    expected = x.double() @ ((w - 8) * scales.double().repeat_interleave(GROUP, 1)).T
    return Work(str(kernel), own, [expected], [theirs])


def int8_weights(is_bound, options, *sizes):
    m, n, depth = sizes
    W, S = tkernel.placeholder("W", (n, depth), "i8"), tkernel.placeholder("S", (n,))
    kernel = product(options, sizes, "f32", [W, S], lambda x, j, k: x * (W[j, k] * S[j]))
    x, scales = bf16_values(m, depth), bf16_values(n)
    w = torch.randint(-128, 128, (n, depth), dtype=torch.int8)
    own = call(kernel, x.float(), {"W": w, "S": scales.float()}, torch.empty(m, n), is_bound)
    theirs = peer("int8pack", torch._weight_int8pack_mm, x, w, scales, tolerance=HALF_TOLERANCE)
    return Work(str(kernel), own, [x.double() @ w.double().T * scales.double()], [theirs])


def quantized_layers(x, w, expected):
    """One gives f32, and the other bytes, which are checked to within their rounding."""
    x, ops, step = x.to(torch.uint8), torch.ops, float(expected.abs().max()) / 127
    if torch.backends.mkldnn.is_available():
        weights = (ops.onednn.qlinear_prepack(w, x.shape), torch.ones(1), torch.zeros(1).long())
        output = (None, 1.0, 0, torch.float32, "none", [], "")
        function = ops.onednn.qlinear_pointwise.default
        yield peer("oneDNN qlinear", function, x, 1.0, 0, *weights, *output, tolerance=0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of deprecation
        qx, qw = (torch._make_per_tensor_quantized_tensor(each, 1.0, 0) for each in (x, w))
    arguments = (ops.quantized.linear, qx, ops.quantized.linear_prepack(qw, None), step, 128)
    yield peer("quantized.linear", *arguments, tolerance=0.05, fetch=lambda y: [y.dequantize()])


def int8_product(is_bound, options, *sizes):
    """X has 7 bits, since without VNNI the quantized layer's sums of two products saturate."""
    m, n, depth = sizes
    kernel = plain(options, sizes, "i8", widened="i32")
    x = torch.randint(128, (m, depth), dtype=torch.int8)
    w = torch.randint(-128, 128, (n, depth), dtype=torch.int8)
    own = call(kernel, x, {"W": w}, torch.empty(m, n, dtype=torch.int32), is_bound, tolerance=0)
    expected = x.double() @ w.double().T
    peers = list(quantized_layers(x, w, expected))
    return Work(str(kernel), own, [expected], peers, in_f32(options, sizes, x, w, is_bound))


def half_product(name, dtype, is_bound, options, *sizes):
    m, n, depth = sizes
    kernel = plain(options, sizes, name)
    x, w = uniform(m, depth, dtype=dtype), uniform(n, depth, dtype=dtype)
    y = torch.empty(m, n, dtype=dtype)
    own = call(kernel, x, {"W": w}, y, is_bound, tolerance=HALF_TOLERANCE)
    expected = x.double() @ w.double().T
    return Work(str(kernel), own, [expected], [], in_f32(options, sizes, x, w, is_bound))


def cases_of(family, prepare, goal, shapes):
    """The sizes are M, N and K. Weights are bound, and then again plain arguments."""
    for suffix, is_bound in (("", True), ("_unbound", False)):
        for shape in shapes:
            small = (min(shape[0], 8), 64, 64)
            yield Case(family + suffix, shape, small, goal, functools.partial(prepare, is_bound))


FEW_ROWS, MANY_ROWS = [(1, 2048, 2048), (8, 2048, 2048)], [(128, 2048, 2048)]
CASES = [
    *cases_of("int4_weights", int4_weights, 1.0, [*FEW_ROWS, (1, 4096, 4096)]),
    *cases_of("int8_weights", int8_weights, 1.0, [*FEW_ROWS, (1, 4096, 4096)]),
    *cases_of("int8_matmul", int8_product, 0.9, MANY_ROWS),
    *cases_of(
        "bf16_matmul", functools.partial(half_product, "bf16", torch.bfloat16), 0.9, MANY_ROWS
    ),
    *cases_of("f16_matmul", functools.partial(half_product, "f16", torch.float16), 0.9, MANY_ROWS),
]
