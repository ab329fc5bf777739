"""NumPy's ways to do a drawn case. Views and storage are made before the timing."""

from functools import partial

import numpy as np

from ..sides.numpy import layer_norm, normalize
from ..workload import Variant, aligned
from . import answers, cases


def as_matrices(case, tensors):
    """A contraction's tensors as batches of matrices.

    For each: a view with its axes in that order, the matrices, and whether those are a copy.
    """
    batch, rows, columns, reduced = case.groups
    wanted = [(batch, rows, reduced), (batch, reduced, columns), (batch, rows, columns)]
    for tensor, axes, groups in zip(tensors, case.tensors, wanted, strict=True):
        view = tensor.transpose([axes.index(axis) for axis in "".join(groups)])
        shape = [case.count(group) for group in groups][case.count(batch) == 1 :]
        matrices = view.reshape(shape)
        if np.may_share_memory(matrices, tensor) and tensor.itemsize in matrices.strides[-2:]:
            yield view, matrices, False
        else:
            yield view, aligned(shape, tensor.dtype), True


def by_matrices(case, tensors, product, copy, wrap=lambda array: array):
    """One product of matrices, with copies of only those tensors that need one."""
    steps, operands = [], list(as_matrices(case, tensors))
    for view, matrices, is_copy in operands[:2]:
        if is_copy:
            steps.append(partial(copy, wrap(matrices.reshape(view.shape)), wrap(view)))
    steps.append(product(*(wrap(matrices) for _, matrices, _ in operands)))
    view, matrices, is_copy = operands[2]
    if is_copy:
        steps.append(partial(copy, wrap(view), wrap(matrices.reshape(view.shape))))
    return in_turn(steps)


def in_turn(steps):
    def run():
        for step in steps:
            step()

    return steps[0] if len(steps) == 1 else run


def contraction(case, a, b, y):
    yield Variant("matmul", by_matrices(case, (a, b, y), partial(partial, np.matmul), np.copyto))
    path, _ = np.einsum_path(case.form, a, b, optimize="optimal")
    yield Variant("einsum", partial(np.einsum, case.form, a, b, out=y, optimize=path))
    if case.kind == "matmul":
        a, b = (
            t if axes in ("mk", "kn") else t.T
            for t, axes in zip((a, b), case.tensors[:2], strict=True)
        )
        yield Variant("dot", partial(np.dot, a, b, y))


def padding_steps(case, x, outside):
    """The padded image, and the steps that fill it."""
    if not case.padding:
        return x, []
    image, inner = answers.padded(case, x, outside), slice(case.padding, -case.padding)
    middle = image[tuple(inner if axis in "hw" else slice(None) for axis in case.layout)]
    return image, [partial(np.copyto, middle, x)]


def convolution(case, x, weights, y):
    image, steps = padding_steps(case, x, 0)
    rows = case.layout.index("h")
    windows = np.lib.stride_tricks.sliding_window_view(image, (case.window,) * 2, (rows, rows + 1))
    windows = windows[(slice(None),) * rows + (slice(None, None, case.stride),) * 2]
    axes = case.output("c") + "rs"
    if case.kind == "depthwise":
        form = f"{axes},{case.tensors[1]}->{case.tensors[2]}"
        yield Variant(
            "einsum", in_turn([*steps, partial(np.einsum, form, windows, weights, out=y)])
        )
        return
    n, f, depth = case.count("n"), case.count("f"), case.count("crs")
    is_first = case.layout == "nchw"
    windows = windows.transpose([axes.index(a) for a in ("ncrspq" if is_first else "npqrsc")])
    patches = windows if windows.flags.c_contiguous else aligned(windows.shape, x.dtype)
    if patches is not windows:
        steps.append(partial(np.copyto, patches, windows))
    if is_first:
        operands = weights.reshape(f, depth), patches.reshape(n, depth, -1), y.reshape(n, f, -1)
    else:
        operands = patches.reshape(-1, depth), weights.reshape(depth, f), y.reshape(-1, f)
    yield Variant("im2col, matmul", in_turn([*steps, partial(np.matmul, *operands)]))


def pooling(case, x, y):
    is_max = case.operation == "max"
    image, steps = padding_steps(case, x, -np.inf if is_max else 0)
    first, *others = answers.taps(case, image).values()
    for number, view in enumerate(others):
        steps.append(partial(np.maximum if is_max else np.add, y if number else first, view, out=y))
    if not is_max:
        steps.append(partial(np.multiply, y, 1 / case.window**2, y))
    yield Variant("tap by tap", in_turn(steps))


def reduction(case, x, y):
    count = case.count(case.reduced)
    scale = [partial(np.multiply, y, 1 / count, y)] if case.operation == "mean" else []
    function = np.maximum if case.operation == "max" else np.add
    yield Variant("reduce", in_turn([partial(function.reduce, x, case.positions, None, y), *scale]))
    if case.operation == "max":
        return
    yield Variant("einsum", in_turn([partial(np.einsum, case.form, x, out=y), *scale]))
    axes, weights = case.tensors[0], np.full(count, 1 / count if scale else 1, x.dtype)
    if axes.endswith(case.reduced):
        yield Variant("gemv", partial(np.matmul, x.reshape(-1, count), weights, y.reshape(-1)))
    elif case.reduced in axes:
        outer = case.count(axes.partition(case.reduced)[0])
        operands = weights, x.reshape(outer, count, -1), y.reshape(outer, -1)
        yield Variant("gemv", partial(np.matmul, *operands))


def normalization(case, x, *others):
    *parameters, y = others

    def softmax():
        np.exp(np.subtract(x, x.max(case.position, keepdims=True), y), y)
        np.multiply(y, 1 / y.sum(case.position, keepdims=True), y)

    rows = x.reshape(-1, x.shape[-1]), *parameters, y.reshape(-1, x.shape[-1])
    if case.operation == "layer_norm":
        yield from layer_norm(*rows)
    else:
        yield Variant("in place", partial(normalize, *rows) if parameters else softmax)


def permutation(case, x, y):
    yield Variant("copyto", partial(np.copyto, y, np.einsum(case.form, x)))


def sigmoid(x, out):
    np.reciprocal(np.add(np.exp(np.negative(x, out), out), 1, out), out)


STEPS = answers.STEPS | {"relu": lambda x, out: np.maximum(x, 0, out=out), "sigmoid": sigmoid}


def chain(case, functions, x, *others):
    """The first step writes the output, and the others work on it in place."""
    *others, y = others
    operands = (t.reshape(shape) for t, shape in zip(others, case.broadcast_shapes, strict=True))
    steps = [
        partial(functions[operation], y if number else x, *operand, out=y)
        for number, (operation, operand) in enumerate(case.chain(operands))
    ]
    yield Variant("in place", in_turn(steps))


WAYS = {
    cases.Contraction: contraction,
    cases.Convolution: convolution,
    cases.Pooling: pooling,
    cases.Reduction: reduction,
    cases.Normalization: normalization,
    cases.Permutation: permutation,
    cases.Elementwise: lambda case, *tensors: chain(case, STEPS, *tensors),
}


def variants(workload, options):
    return list(WAYS[type(workload.case)](workload.case, *workload.tensors))
