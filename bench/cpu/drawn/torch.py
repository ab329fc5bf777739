"""PyTorch's ways to do a drawn case, in eager mode. Images are laid out both ways beforehand."""

from functools import partial

import torch
from torch.nn import functional

from ..sides.torch import returning, rms_norm, writing
from ..suite import EPSILON
from ..workload import Variant
from . import cases, numpy

FORMATS = {"channels last": torch.channels_last, "channels first": torch.contiguous_format}


def ordered(tensor, axes, wanted):
    return tensor.permute([axes.index(axis) for axis in wanted])


def product(a, b, y):
    return partial(torch.mm if a.ndim == 2 else torch.bmm, a, b, out=y)


def contraction(case, a, b, y):
    arrays = [tensor.numpy() for tensor in (a, b, y)]
    run = numpy.by_matrices(case, arrays, product, torch.Tensor.copy_, torch.from_numpy)
    yield Variant("mm", run)
    # Its einsum may return a view in another order, which is not yet the answer.
    yield returning("einsum", lambda: torch.einsum(case.form, a, b).contiguous())


def on_images(case, function, x, *weights):
    for name, layout in FORMATS.items():
        tensors = [ordered(x, case.layout, "nchw"), *weights]
        tensors = [tensor.contiguous(memory_format=layout) for tensor in tensors]
        yield returning(name, function, *tensors, fetch=lambda y: ordered(y, "nchw", case.layout))


def convolution(case, x, weights, y):
    if case.kind == "depthwise":
        weights, groups = ordered(weights, case.tensors[1], "crs")[:, None], case.sizes["c"]
    else:
        weights, groups = ordered(weights, case.tensors[1], "fcrs"), 1
    function = partial(functional.conv2d, stride=case.stride, padding=case.padding, groups=groups)
    return on_images(case, function, x, weights)


def pooling(case, x, y):
    function = torch.max_pool2d if case.operation == "max" else functional.avg_pool2d
    return on_images(case, lambda image: function(image, case.window, case.stride, case.padding), x)


def reduction(case, x, y):
    function = {"sum": torch.sum, "max": torch.amax, "mean": torch.mean}[case.operation]
    yield writing(function, x, case.positions, y)


def normalization(case, x, *others):
    *parameters, y = others
    if case.operation == "softmax":
        yield writing(torch._softmax, x, case.position, False, y)
    elif case.operation == "layer_norm":
        yield returning("layer_norm", torch.layer_norm, x, x.shape[-1:], *parameters, EPSILON)
    else:
        yield from rms_norm(x, *parameters, y)


STEPS = {
    "max": torch.maximum,
    "relu": partial(torch.clamp_min, min=0),
    **{
        name: getattr(torch, name)
        for name in ("add", "sub", "mul", "abs", "exp", "tanh", "sigmoid")
    },
}

WAYS = {
    cases.Contraction: contraction,
    cases.Convolution: convolution,
    cases.Pooling: pooling,
    cases.Reduction: reduction,
    cases.Normalization: normalization,
    cases.Permutation: lambda case, x, y: [
        Variant("copy_", partial(y.copy_, ordered(x, *case.tensors)))
    ],
    cases.Elementwise: lambda case, *tensors: numpy.chain(case, STEPS, *tensors),
}


def variants(workload, options):
    return list(WAYS[type(workload.case)](workload.case, *map(torch.from_numpy, workload.tensors)))
