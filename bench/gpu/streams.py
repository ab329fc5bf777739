"""Calls on streams and in graphs. Copies hold work back, so that a missing order would show."""

import contextlib
import ctypes as c

import numpy as np

from ..cpu.workload import WrongAnswer
from . import child
from .cuda import Driver
from .kernels import KERNELS
from .workload import Call, Workload, module_path

# For each kernel: its sizes, and those for --small.
SIZES = {
    "through_temporary": [(1 << 20,), (67,)],
    "matmul_f16": [(1040, 528, 400), (16, 32, 48)],
}
ROUNDS = 3
NON_BLOCKING, GLOBAL_CAPTURE = 1, 0


class Scene:
    """A module that has not run yet, and calls of it on different inputs."""

    def __init__(self, device, cuda, item, is_small, cleanup):
        self.device, self.cuda, self.cleanup = device, cuda, cleanup
        _, name, target = item
        self.kernel, self.sizes, self.seed = KERNELS[name], SIZES[name][is_small], 0
        self.function = device.load(module_path(name, target).read_bytes())

    def call(self):
        self.seed += 1
        workload = Workload(self.kernel, self.sizes, self.seed)
        return Call(self.device, self.function, workload, self.cleanup)

    def own_stream(self):
        stream = c.c_void_p()
        self.device.call("tk_stream_create", self.device.handle, c.byref(stream))
        self.cleanup.callback(self.device.runtime.tk_stream_destroy, self.device.handle, stream)
        return stream

    def foreign_stream(self):
        stream = c.c_void_p()
        self.cuda.call("cuStreamCreate", c.byref(stream), NON_BLOCKING)
        self.cleanup.callback(self.cuda.library.cuStreamDestroy_v2, stream)
        return stream

    def use(self, stream):
        self.device.call("tk_stream_use", self.device.handle, stream)


def several_streams(scene):
    streams = [None, scene.own_stream(), scene.own_stream(), scene.foreign_stream()]
    calls = [scene.call() for _ in streams]
    for _ in range(ROUNDS):
        for stream, call in zip(streams, calls, strict=True):
            scene.use(stream)
            call.run()
    for stream, call in zip(streams, calls, strict=True):
        scene.use(stream)
        call.check()


def ordered_streams(scene):
    first, then = scene.foreign_stream(), scene.own_stream()
    call, other = scene.call(), scene.call()
    scene.use(then)
    call.run()  # the first call may wait for the whole device
    call.check()
    scene.use(first)
    scene.cuda.keep_busy(first)
    call.take_inputs(other)
    scene.device.call("tk_stream_order", scene.device.handle, first, then)
    scene.use(then)
    call.run()
    call.check()


def graph(scene, is_warm):
    captured, elsewhere = scene.foreign_stream(), scene.foreign_stream()
    call, beside, others = scene.call(), scene.call(), [scene.call(), scene.call()]
    cuda, recorded, instance = scene.cuda, c.c_void_p(), c.c_void_p()
    scene.use(captured)
    if is_warm:
        call.run()
        call.check()
    child.doing("capturing")
    cuda.call("cuStreamBeginCapture_v2", captured, GLOBAL_CAPTURE)
    try:
        call.run()
    finally:
        error = cuda.library.cuStreamEndCapture(captured, c.byref(recorded))
    cuda.check("cuStreamEndCapture", error)
    if not np.isnan(call.output.read()).all():
        raise WrongAnswer("the call ran while it was captured")
    cuda.call("cuGraphInstantiateWithFlags", c.byref(instance), recorded, c.c_ulonglong(0))
    cuda.call("cuGraphDestroy", recorded)
    scene.cleanup.callback(cuda.library.cuGraphExecDestroy, instance)
    child.doing("replaying")
    for other in others:
        scene.use(elsewhere)
        call.take_inputs(other)
        cuda.call("cuGraphLaunch", instance, elsewhere)
        scene.use(captured)
        beside.run()
        beside.check()
        scene.use(elsewhere)
        call.check()


CHECKS = {
    "several streams": several_streams,
    "ordered streams": ordered_streams,
    "a cold call in a graph": lambda scene: graph(scene, False),
    "a warm call in a graph": lambda scene: graph(scene, True),
}


def start(settings):
    device, cuda = child.open_gpu(), Driver(settings["small"])

    def check(item):
        with contextlib.ExitStack() as cleanup:
            scene = Scene(device, cuda, item, settings["small"], cleanup)
            try:
                CHECKS[item[0]](scene)
            finally:
                scene.use(None)

    return check


if __name__ == "__main__":
    child.serve(start)
