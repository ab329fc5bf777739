"""Each compiler's quickest ways from a kernel's source to its first result, within the process.

Each function maps a recipe's name to a function that defines the kernel, compiles it, and calls it
on the workload. That returns what it has made, so that freeing it is not timed.
"""

import ctypes
import math
import re
from functools import cache, partial

from ..cpu import compilers
from ..cpu.cache import cores
from ..cpu.suite import KERNELS

IREE_QUICKEST = [
    "--iree-opt-level=O0",
    "--iree-opt-const-eval=false",
    "--iree-llvmcpu-debug-symbols=false",
    "--iree-llvmcpu-enable-ukernels=none",
    "--iree-llvmcpu-link-ukernel-bitcode=false",
]


def with_sizes(text, shapes):
    """Each tensor's tk.shape gets numbers, which make its extents static."""
    numbers = (",".join(map(str, shape)) for shape in shapes)
    text, count = re.subn(r'(?<=tk\.shape = ")[^"]*', lambda _: next(numbers), text)
    assert count == len(shapes)
    return text


def tk(workload):
    import tkernel

    case, arguments = workload.case, list(workload.tensors)
    text = KERNELS[case.kernel].source.read_text()
    if case.kernel == "attention":
        arguments.insert(3, 1 / math.sqrt(case.sizes[2]))

    def first_result(source):
        module = tkernel.compile(source)
        module(*arguments)
        return module

    return {
        "dynamic": partial(first_result, text),
        "static": partial(first_result, with_sizes(text, case.shapes)),
    }


def halide(workload):
    own = compilers.load("halide")

    def first_result(autoscheduler, **settings):
        target, settings["parallelism"] = own.hl.Target(own.TARGET), str(cores())
        pipeline, inputs = own.scheduled(workload.case, autoscheduler, settings, target)
        function = pipeline.compile_to_callable(inputs, target)
        function(*workload.tensors)
        return function, pipeline

    return {
        "Mullapudi2016": partial(first_result, "Mullapudi2016"),
        "Li2018": partial(first_result, "Li2018"),
        "Adams2019": partial(first_result, "Adams2019", beam_size="1"),
    }


def tvm(workload):
    """DLight's rules and tuned schedules only add to this time."""
    own = compilers.load("tvm")

    def first_result():
        module = own.tvm_tuner.build(own.define(workload.case), own.host(cores()))
        module["main"](*map(own.tvm.runtime.from_dlpack, workload.tensors))
        return module

    return {"no schedule": first_result}


@cache
def iree_device():
    from iree import runtime

    return runtime.get_device("local-sync")


def iree(workload):
    from iree.compiler.api import Output, Session, Source, ctypes_dl

    from ..cpu.sides import iree as calls

    own, case = compilers.load("iree"), workload.case
    text = own.source(case, own.DEFINITIONS[case.kernel]).encode()

    def first_result():
        session, output = Session(), Output.open_membuffer()
        session.set_flags(*own.HOST, *IREE_QUICKEST)
        invocation = session.invocation()
        # The Python wrapper lacks this function of the C API.
        ctypes_dl._dylib.ireeCompilerInvocationSetVerifyIR(
            ctypes.c_void_p(invocation._inv_p), False
        )
        if not (
            invocation.parse_source(Source.wrap_buffer(session, text)) and invocation.execute()
        ):
            raise RuntimeError("it cannot compile the source")
        invocation.output_vm_bytecode(output)
        arguments = calls.arguments_of(workload, iree_device())
        run = calls.load(bytes(output.map_memory()), iree_device(), arguments)
        run()
        return run, invocation

    return {"O0": first_result}


RECIPES = {"tk": tk, "halide": halide, "tvm": tvm, "iree": iree}
