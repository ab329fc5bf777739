"""ONNX Runtime's ways to do a drawn case."""

import numpy as np

from ..sides.onnxruntime import Graph, image_variants, ordered
from ..suite import EPSILON
from . import cases


def contraction(case, a, b, y):
    graph = Graph(a, b)
    yield from graph.variants("Einsum", graph.add("Einsum", *graph.inputs, equation=case.form), y)
    if case.kind == "einsum":
        return
    flips = {"transA": int(case.tensors[0][-1] == "m"), "transB": int(case.tensors[1][-1] == "k")}
    graph = Graph(a, b)
    if case.kind == "matmul":
        yield from graph.variants("Gemm", graph.add("Gemm", *graph.inputs, **flips), y)
        return
    # Its optimizer folds these transposes into the product.
    operands = [
        graph.add("Transpose", operand, perm=[0, 2, 1]) if is_flipped else operand
        for operand, is_flipped in zip(graph.inputs, flips.values(), strict=True)
    ]
    yield from graph.variants("MatMul", graph.add("MatMul", *operands), y)


def geometry(case):
    return {
        "kernel_shape": [case.window] * 2,
        "strides": [case.stride] * 2,
        "pads": [case.padding] * 4,
    }


def convolution(case, x, weights, y):
    if case.kind == "depthwise":
        weights, group = ordered(weights, case.tensors[1], "crs")[:, None], case.sizes["c"]
    else:
        weights, group = ordered(weights, case.tensors[1], "fcrs"), 1
    return image_variants("Conv", case.layout, [x, weights], y, group=group, **geometry(case))


def pooling(case, x, y):
    if case.operation == "max":
        return image_variants("MaxPool", case.layout, [x], y, **geometry(case))
    return image_variants("AveragePool", case.layout, [x], y, count_include_pad=1, **geometry(case))


def one_op(operation, inputs, y, **attributes):
    graph = Graph(*inputs)
    return graph.variants(operation, graph.add(operation, *graph.inputs, **attributes), y)


def reduction(case, x, y):
    graph, operation = Graph(x), f"Reduce{case.operation.title()}"
    axes = graph.add("Constant", value_ints=case.positions)
    return graph.variants(operation, graph.add(operation, *graph.inputs, axes, keepdims=0), y)


def normalization(case, *tensors):
    *inputs, y = tensors
    if case.operation == "softmax":
        return one_op("Softmax", inputs, y, axis=case.position)
    operation = "LayerNormalization" if case.operation == "layer_norm" else "RMSNormalization"
    return one_op(operation, inputs, y, epsilon=EPSILON)


def permutation(case, x, y):
    return one_op("Transpose", [x], y, perm=list(map(case.tensors[0].index, case.tensors[1])))


def elementwise(case, x, *others):
    graph = Graph(x, *map(np.reshape, others[:-1], case.broadcast_shapes))
    value, *operands = graph.inputs
    for operation, operand in case.chain(operands):
        value = graph.add(operation.title(), value, *operand)
    return graph.variants("op by op", value, others[-1])


WAYS = {
    cases.Contraction: contraction,
    cases.Convolution: convolution,
    cases.Pooling: pooling,
    cases.Reduction: reduction,
    cases.Normalization: normalization,
    cases.Permutation: permutation,
    cases.Elementwise: elementwise,
}


def variants(workload, options):
    return list(WAYS[type(workload.case)](workload.case, *workload.tensors))
