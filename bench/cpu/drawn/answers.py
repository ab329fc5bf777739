"""Each drawn case's right answer, by its definition. The inputs are in double precision."""

import functools
import itertools
import math

import numpy as np

from ..suite import EPSILON
from ..workload import Reference
from . import cases

DTYPES = {"f32": np.float32, "f64": np.float64}
TOLERANCES = {"f32": 1e-4, "f64": 1e-12}
STEPS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "max": np.maximum,
    "relu": lambda x: np.maximum(x, 0),
    "abs": np.abs,
    "exp": np.exp,
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def padded(case, x, outside):
    margins = [(case.padding,) * 2 if axis in "hw" else (0, 0) for axis in case.layout]
    return np.pad(x, margins, constant_values=outside)


def taps(case, image):
    """For each (r, s), the view of a padded image that this tap of the window sees."""
    views = {}
    for r, s in itertools.product(range(case.window), repeat=2):
        cuts = {
            axis: slice(tap, tap + case.stride * (case.extents[out] - 1) + 1, case.stride)
            for axis, out, tap in (("h", "p", r), ("w", "q", s))
        }
        views[r, s] = image[tuple(cuts.get(axis, slice(None)) for axis in case.layout)]
    return views


def convolution(case, x, weights):
    _, axes, output = case.tensors
    by_tap = np.moveaxis(weights, (axes.index("r"), axes.index("s")), (0, 1))
    form = f"{case.output('c')},{axes.replace('rs', '')}->{output}"
    views = taps(case, padded(case, x, 0)).items()
    return sum(np.einsum(form, view, by_tap[tap], optimize="f" in axes) for tap, view in views)


def pooling(case, x):
    if case.operation == "max":
        return functools.reduce(np.maximum, taps(case, padded(case, x, -np.inf)).values())
    return sum(taps(case, padded(case, x, 0)).values()) / case.window**2


def normalization(case, x, scale=1, shift=0):
    along = {"axis": case.position, "keepdims": True}
    if case.operation == "softmax":
        return np.exp(x) / np.exp(x).sum(**along)
    if case.operation == "layer_norm":
        x = x - x.mean(**along)
    return x / np.sqrt((x * x).mean(**along) + EPSILON) * scale + shift


def elementwise(case, x, *others):
    for operation, operands in case.chain(map(np.reshape, others, case.broadcast_shapes)):
        x = STEPS[operation](x, *operands)
    return x


ANSWERS = {
    cases.Contraction: lambda case, a, b: np.einsum(case.form, a, b, optimize=True),
    cases.Convolution: convolution,
    cases.Pooling: pooling,
    cases.Reduction: lambda case, x: getattr(np, case.operation)(x, case.positions),
    cases.Normalization: normalization,
    cases.Permutation: lambda case, x: np.einsum(case.form, x),
    cases.Elementwise: elementwise,
}


def reference(case):
    dtype, answer = DTYPES[case.element], functools.partial(ANSWERS[type(case)], case)
    operation, root = getattr(case, "operation", None), math.sqrt(case.count(case.reduced))
    if operation == "max" or case.kind == "permutation":
        return Reference(answer, 0, dtype)
    # A sum of n terms is about √n, and its rounding errors grow as √n of that. A lone sum may
    # still cancel to nearly nothing, so its error is measured against what is usual.
    tolerance = TOLERANCES[case.element] + 2 * float(np.finfo(dtype).eps) * root
    usual = 0 if case.kind == "normalization" else (1 / root if operation == "mean" else root) / 4
    return Reference(answer, tolerance, dtype, usual)
