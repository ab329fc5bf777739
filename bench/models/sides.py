"""How each side runs a case. Each imports its own library, so that memory is measured apart."""

import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any

from .cases import Arrays, Case

TITLES = {"tk": "tk", "ort": "ONNX Runtime", "eager": "eager", "compile": "torch.compile"}
PEERS = ["ort", "eager", "compile"]


@dataclasses.dataclass
class Side:
    run: Callable[[], Any]
    outputs: Callable[[], Arrays]  # of one more run


def into(outputs: Arrays, run: Callable[[], Any]) -> Side:
    def run_for_outputs() -> Arrays:
        run()
        return outputs

    return Side(run, run_for_outputs)


def tk(case: Case, threads: int) -> Side:
    import tkernel

    os.environ["TK_NUM_THREADS"] = str(threads)
    inputs, outputs = case.arguments()
    function = tkernel.load(case.file("model.tkm"))["main"]
    return into(outputs, functools.partial(function, *inputs, *outputs))


def ort(case: Case, threads: int) -> Side:
    """With all its graph optimizations, and with its outputs bound, as tk's are."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        case.file("model.onnx"), options, providers=["CPUExecutionProvider"]
    )
    binding = session.io_binding()
    inputs, outputs = case.arguments()
    for bind, values, arrays in (
        (binding.bind_input, session.get_inputs(), inputs),
        (binding.bind_output, session.get_outputs(), outputs),
    ):
        for value, array in zip(values, arrays, strict=True):
            bind(value.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
    # The binding holds only the addresses of the inputs, so the closure keeps them.
    return into(outputs, lambda kept=inputs: session.run_with_iobinding(binding))


@functools.cache
def torch_module(name: str) -> Any:
    import torch

    from . import networks

    module = networks.build(name).module
    if isinstance(module, networks.Step):
        module.in_place = True
    # A checkpoint may be mapped at addresses that suit no vector.
    for parameter in module.parameters():
        parameter.data = parameter.data.clone()
    return module.to(memory_format=torch.channels_last)


def pytorch(case: Case, threads: int, compiled: bool) -> Side:
    """torch.compile freezes the weights, which lets it fold and pack them as the others do."""
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(case.cache / "inductor")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # its workers would outlive the compiling
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    module = torch_module(case.name)
    if compiled:
        module = torch.compile(module, dynamic=False, options={"freezing": True})
    run = functools.partial(module, *map(torch.from_numpy, case.arguments()[0]))

    def outputs() -> Arrays:
        results = run()
        return [t.numpy() for t in (results if isinstance(results, tuple) else [results])]

    return Side(run, outputs)


OPENERS: dict[str, Callable[[Case, int], Side]] = {
    "tk": tk,
    "ort": ort,
    "eager": functools.partial(pytorch, compiled=False),
    "compile": functools.partial(pytorch, compiled=True),
}
