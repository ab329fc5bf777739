"""ONNX Runtime, with its inputs and its output bound beforehand. Weights are inputs, as for tk."""

import os
from functools import partial

import numpy as np
import onnxruntime
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

from ..workload import Variant, aligned

OPSET, IR_VERSION = 23, 11
LEVELS = onnxruntime.GraphOptimizationLevel


def declare(name, array):
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element, array.shape)


class Graph:
    def __init__(self, *arrays):
        self.arrays, self.nodes = arrays, []
        self.inputs = [f"input{number}" for number in range(len(arrays))]

    def add(self, operation, *operands, **attributes):
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, operands, [result], **attributes))
        return result

    def variants(self, name, result, output, fetch=None, level=LEVELS.ORT_ENABLE_ALL):
        """One, or none where it has no kernel, as for many operations in f64."""
        inputs = list(map(declare, self.inputs, self.arrays))
        graph = helper.make_graph(self.nodes, name, inputs, [declare(result, output)])
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = int(os.environ["TK_NUM_THREADS"])
        settings.graph_optimization_level = level
        settings.log_severity_level = 4
        try:
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), settings, ["CPUExecutionProvider"]
            )
        except NoKernel:
            return []
        binding = session.io_binding()
        for input_name, array in zip(self.inputs, self.arrays, strict=True):
            binding.bind_input(input_name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        binding.bind_output(result, "cpu", 0, output.dtype, output.shape, output.ctypes.data)
        # This is the call beneath its Python wrapper.
        run = partial(session._sess.run_with_iobinding, binding._iobinding, None)
        run.keeps_alive = (session, binding, self.arrays, output)
        return [Variant(name, run, fetch)]


def ordered(array, axes, wanted):
    """The array itself, or a copy with its axes in the wanted order."""
    if axes == wanted:
        return array
    view = array.transpose([axes.index(axis) for axis in wanted])
    copy = aligned(view.shape, array.dtype)
    np.copyto(copy, view)
    return copy


def image_variants(operation, layout, inputs, y, **attributes):
    """It takes channels first only, so other images are laid out so beforehand."""
    graph = Graph(ordered(inputs[0], layout, "nchw"), *inputs[1:])
    result, output = graph.add(operation, *graph.inputs, **attributes), ordered(y, layout, "nchw")

    def fetch(_):
        return output.transpose(["nchw".index(axis) for axis in layout])

    yield from graph.variants(operation, result, output, fetch, LEVELS.ORT_ENABLE_EXTENDED)
    if len(inputs) == 1:  # Blocks of channels are only for weights that are constants.
        yield from graph.variants(f"{operation}, in blocks of channels", result, output, fetch)


def product(operation, a, b, y, **attributes):
    graph = Graph(a, b)
    return graph.variants(operation, graph.add(operation, *graph.inputs, **attributes), y)


def convolution(x, k, y):
    weights, pads = ordered(k, "rscf", "fcrs"), [k.shape[0] // 2] * 4
    for variant in image_variants("Conv", "nhwc", [x[None], weights], y[None], pads=pads):
        yield Variant(variant.name, variant.run, lambda _, fetch=variant.fetch: fetch(_)[0])


WAYS = {
    "matmul": partial(product, "MatMul"),
    "matmul_ta": partial(product, "Gemm", transA=1),
    "matmul_tb": partial(product, "Gemm", transB=1),
    "batched_matmul": partial(product, "MatMul"),
    "conv3x3": convolution,
    "conv1x1": lambda x, k, y: [*convolution(x, k[None, None], y), *product("MatMul", x, k, y)],
}


def variants(workload, options):
    ways = WAYS.get(workload.case.kernel)
    return list(ways(*workload.tensors)) if ways else []
