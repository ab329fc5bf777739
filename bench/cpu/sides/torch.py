"""PyTorch on the CPU, in eager mode. Operands are laid out as it likes them before the timing."""

from functools import partial

import torch
from torch.nn import functional

from ..suite import EPSILON
from ..workload import Variant

torch.set_grad_enabled(False)


def returning(name, function, *arguments, fetch=lambda result: result):
    return Variant(name, partial(function, *arguments), fetch)


def writing(function, *arguments):
    return Variant(function.__name__, partial(function, *arguments[:-1], out=arguments[-1]))


def matmul_bias_gelu(a, b, bias, y):
    yield Variant("addmm, gelu", lambda: torch.ops.aten.gelu_(torch.addmm(bias, a, b, out=y)))
    if torch.backends.mkldnn.is_available():
        fused = torch.ops.mkldnn._linear_pointwise
        yield returning("oneDNN, fused", fused, a, b.T, bias, "gelu", [], "none")


def convolution(x, k, y):
    for name, layout in (("last", torch.channels_last), ("first", torch.contiguous_format)):
        image = x[None].permute(0, 3, 1, 2).contiguous(memory_format=layout)
        weights = k.permute(3, 2, 0, 1).contiguous(memory_format=layout)
        yield returning(
            f"channels {name}",
            partial(functional.conv2d, padding=k.shape[0] // 2),
            image,
            weights,
            fetch=lambda result: result[0].permute(1, 2, 0),
        )


def attention(q, k, v, y):
    # Only tensors of rank 4 reach the fused kernel.
    fused = functional.scaled_dot_product_attention
    yield returning("fused", fused, q[None], k[None], v[None], fetch=lambda result: result[0])


def blur(x, y):
    sums = torch.empty(y.shape[0], x.shape[1])

    def separable():
        torch.add(x[:-2], x[1:-1], out=sums).add_(x[2:])
        torch.add(sums[:, :-2], sums[:, 1:-1], out=y).add_(sums[:, 2:]).mul_(1 / 9)

    yield Variant("separable", separable)
    yield Variant("avg_pool2d", partial(functional.avg_pool2d, x[None], 3, 1, out=y[None]))


def rms_norm(x, scale, y):
    def in_place():
        squares = torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_()
        torch.mul(x, squares.div_(x.shape[-1]).add_(EPSILON).rsqrt_(), out=y).mul_(scale)

    yield Variant("in place", in_place)
    yield returning("rms_norm", functional.rms_norm, x, scale.shape, scale, EPSILON)


WAYS = {
    "matmul": lambda a, b, y: [writing(torch.mm, a, b, y)],
    "matmul_ta": lambda a, b, y: [writing(torch.mm, a.T, b, y)],
    "matmul_tb": lambda a, b, y: [writing(torch.mm, a, b.T, y)],
    "batched_matmul": lambda a, b, y: [writing(torch.bmm, a, b, y)],
    "matmul_bias_gelu": matmul_bias_gelu,
    "conv3x3": convolution,
    "conv1x1": lambda x, k, y: convolution(x, k[None, None], y),
    "attention": attention,
    "add": lambda a, b, y: [writing(torch.add, a, b, y)],
    "transpose": lambda x, y: [Variant("copy_", partial(y.copy_, x.T))],
    "row_sums": lambda x, y: [writing(torch.sum, x, 1, y)],
    "column_sums": lambda x, y: [writing(torch.sum, x, 0, y)],
    "gemv": lambda a, x, y: [writing(torch.mv, a, x, y)],
    "blur": blur,
    "softmax": lambda x, y: [writing(torch._softmax, x, 1, False, y)],
    "layer_norm": lambda x, scale, shift, y: [
        returning("layer_norm", torch.layer_norm, x, scale.shape, scale, shift, EPSILON)
    ],
    "rms_norm": rms_norm,
    "bias_gelu": lambda x, bias, y: [
        Variant("add, gelu", lambda: torch.ops.aten.gelu_(torch.add(x, bias, out=y)))
    ],
}


def variants(workload, options):
    return list(WAYS[workload.case.kernel](*map(torch.from_numpy, workload.tensors)))
