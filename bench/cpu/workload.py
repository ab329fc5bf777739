"""A case's buffers, which all sides share, and the check of what a side makes of them."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from .answers import ANSWERS, TOLERANCES, USUAL_TOLERANCE

ALIGNMENT = 64
CHECK_CHUNK = 1 << 16  # so that the comparison's temporaries stay in the cache


class WrongAnswer(Exception):
    pass


@dataclasses.dataclass
class Variant:
    """One of a side's ways to do the work."""

    name: str
    run: Callable
    # From what `run` returns to the answer, for one that cannot write to the workload's output.
    fetch: Callable | None = None


@dataclasses.dataclass(frozen=True)
class Reference:
    """The error allowed is `tolerance` of an element's magnitude plus the mean magnitude."""

    answer: Callable  # from the inputs, in double precision
    tolerance: float
    dtype: type = np.float32
    least_magnitude: float = 0


def aligned(shape, dtype=np.float32):
    size = np.dtype(dtype).itemsize * math.prod(shape)
    storage = np.empty(size + ALIGNMENT, np.uint8)
    start = -storage.ctypes.data % ALIGNMENT
    return storage[start : start + size].view(dtype).reshape(shape)


def compare(answer, expected, tolerance, magnitude):
    for start in range(0, answer.size, CHECK_CHUNK):
        got, wanted = (a[start : start + CHECK_CHUNK] for a in (answer, expected))
        right = np.abs(got - wanted) <= tolerance * (np.abs(wanted) + magnitude)
        if not right.all():
            i = right.argmin()
            raise WrongAnswer(f"gives {got[i]:.9g} for element {start + i}, not {wanted[i]:.9g}")


class Workload:
    def __init__(self, case, reference=None):
        """A case of the fixed suite needs no reference."""
        if reference is None:
            tolerance = TOLERANCES.get(case.kernel, USUAL_TOLERANCE)
            reference = Reference(ANSWERS[case.kernel], tolerance)
        self.case, self.tolerance, dtype = case, reference.tolerance, reference.dtype
        self.tensors = [aligned(shape, dtype) for shape in case.shapes]
        *self.inputs, self.output = self.tensors
        random = np.random.default_rng(0)
        for tensor in self.inputs:
            random.random(dtype=dtype, out=tensor)
            tensor *= 2
            tensor -= 1
        answer = reference.answer(*(tensor.astype(float) for tensor in self.inputs))
        self.expected = answer.astype(dtype, order="C").ravel()
        self.magnitude = max(np.abs(self.expected).mean(), reference.least_magnitude)

    def check(self, variant):
        self.output.fill(np.nan)
        result = variant.run()
        answer = np.asarray(variant.fetch(result)) if variant.fetch else self.output
        if answer.shape != self.output.shape:
            raise WrongAnswer(f"gives the shape {answer.shape}, not {self.output.shape}")
        compare(answer.ravel(), self.expected, self.tolerance, self.magnitude)
