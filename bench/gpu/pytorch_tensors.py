"""tkernel on PyTorch's CUDA tensors, streams and graphs."""

from . import child
from .kernels import KERNELS
from .streams import SIZES
from .workload import Workload, module_path

BUSY_CYCLES = 10**8


class Scene:
    """The imports are here, so that the run can list the checks without them."""

    def __init__(self, item, settings):
        import tkernel
        import torch

        _, name, target = item
        self.torch, self.tkernel, self.device = torch, tkernel, settings["device"]
        sizes = SIZES[name][settings["small"]]
        self.first, self.second = (Workload(KERNELS[name], sizes, seed) for seed in (1, 2))
        self.module = tkernel.load(module_path(name, target))
        *self.inputs, self.output = self.upload(self.first)

    def upload(self, workload):
        from .torch import upload

        return upload(workload, self.device)

    def run(self):
        self.module(*self.inputs, self.output)

    def check(self, workload):
        workload.check(self.output.float().cpu().numpy())
        self.output.fill_(float("nan"))

    def change_inputs(self, new_inputs):
        """Late, so that a call which does not wait for PyTorch's stream reads the old ones."""
        self.torch.cuda._sleep(BUSY_CYCLES)
        for own, new in zip(self.inputs, new_inputs, strict=True):
            own.copy_(new)


def default_stream(scene):
    scene.run()
    scene.check(scene.first)


def current_stream(scene):
    cuda, new_inputs = scene.torch.cuda, scene.upload(scene.second)[:-1]
    cuda.synchronize()
    with cuda.stream(cuda.Stream()):
        default_stream(scene)
        scene.change_inputs(new_inputs)
        scene.run()
        scene.check(scene.second)


def graph(scene):
    cuda, new_inputs = scene.torch.cuda, scene.upload(scene.second)[:-1]
    default_stream(scene)
    captured = cuda.CUDAGraph()
    with cuda.graph(captured):
        scene.run()
    scene.change_inputs(new_inputs)
    captured.replay()
    scene.check(scene.second)
    del captured  # before the module, which a graph must not outlive


def dlpack(scene):
    """tk's tensors on PyTorch's memory, and PyTorch's on tk's."""
    output = scene.tkernel.empty(scene.first.shape, scene.output.dtype, scene.device)
    scene.module(*map(scene.tkernel.from_dlpack, scene.inputs), output)
    scene.output = scene.torch.from_dlpack(output)
    scene.check(scene.first)


CHECKS = {
    "the default stream": default_stream,
    "the current stream": current_stream,
    "torch.cuda.graph": graph,
    "DLPack both ways": dlpack,
}


def start(settings):
    return lambda item: CHECKS[item[0]](Scene(item, settings))


if __name__ == "__main__":
    child.serve(start)
