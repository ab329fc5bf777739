"""IREE's modules, from bench.cpu.compilers.iree, called beneath its Python wrappers."""

import functools
import os

from iree import runtime

from .. import cache
from ..workload import Variant


@functools.cache
def open_device():
    threads = int(os.environ["OMP_NUM_THREADS"])
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    return runtime.get_device("local-sync" if threads == 1 else "local-task")


def load(code, device, arguments):
    instance = runtime.VmInstance()
    module = runtime.VmModule.copy_buffer(instance, code)
    context = runtime.VmContext(instance, [runtime.create_hal_module(instance, device), module])
    function = module.lookup_function("main")

    def run():
        # A call empties its list.
        packed = runtime.VmVariantList(len(arguments))
        for argument in arguments:
            packed.push_ref(argument)
        context.invoke(function, packed, runtime.VmVariantList(1))

    return run


def arguments_of(workload, device):
    *inputs, output = (device.from_dlpack_capsule(a.__dlpack__()) for a in workload.tensors)
    return [*inputs, output.get_buffer()]


def variants(workload, options):
    arguments = arguments_of(workload, open_device())
    return [
        Variant(name, load(path.read_bytes(), open_device(), arguments))
        for name, path in cache.modules_of("iree", workload.case, options)
    ]
