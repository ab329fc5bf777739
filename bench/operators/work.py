"""What a case is made of: a kernel of tk, PyTorch's ways to do the same, and the right answer."""

import dataclasses
import functools
from collections.abc import Callable

import tkernel
import torch

from ..cpu.workload import Variant, WrongAnswer, compare

F32_TOLERANCE, HALF_TOLERANCE = 5e-5, 3e-2


@dataclasses.dataclass(frozen=True)
class Case:
    family: str
    sizes: tuple[int, ...]
    small: tuple[int, ...]  # the sizes under --small
    goal: float  # for tk's speed over the fastest peer
    prepare: Callable  # from the options and the sizes to a Work

    @property
    def name(self):
        return f"{self.family}:{'x'.join(map(str, self.sizes))}"


@dataclasses.dataclass
class Way(Variant):
    """`fetch` gives a tensor for each that is expected."""

    tolerance: float = F32_TOLERANCE

    def check(self, expected):
        for got, wanted in zip(self.fetch(self.run()), expected, strict=True):
            if got.shape != wanted.shape:
                raise WrongAnswer(f"gives the shape {tuple(got.shape)}, not {tuple(wanted.shape)}")
            got, wanted = (tensor.double().numpy().ravel() for tensor in (got, wanted))
            compare(got, wanted, self.tolerance, abs(wanted).mean())


@dataclasses.dataclass
class Work:
    source: str
    tk: Way
    expected: list[torch.Tensor]
    peers: list[Way]
    in_f32: Way | None = None  # tk's own kernel for the same values as f32


def uniform(*shape, dtype=torch.float32):
    return (2 * torch.rand(shape) - 1).to(dtype)


def extent(options, name, size):
    """Of an axis that varies from call to call in a real program, such as the tokens."""
    return size if options.static else tkernel.size(name)


def peer(
    name, function, *arguments, tolerance=F32_TOLERANCE, fetch=lambda result: [result], **more
):
    return Way(name, functools.partial(function, *arguments, **more), fetch, tolerance)


def tk_way(kernel, inputs, outputs, bound=None, tolerance=F32_TOLERANCE):
    """`inputs` leaves out the parameters that are bound."""
    function = tkernel.compile(kernel, cache=False, **({"bind": bound} if bound else {}))
    for output in outputs:
        output.fill_(torch.nan if output.is_floating_point() else -1)
    run = functools.partial(function, *inputs, *outputs)
    return Way("tk", run, lambda _: outputs, tolerance)
