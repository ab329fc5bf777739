"""A kernel's inputs and right answer at some sizes, and a call of tk on them."""

import ctypes as c
import math

import numpy as np

from ..cpu.suite import ROOT
from ..cpu.workload import WrongAnswer
from ..drivers import runtime
from ..drivers.runtime import Argument, Value, decode, encode, host_tensor

GUARD_ELEMENTS = 4096
SHARPNESS = 4  # of the queries, so that a softmax's maximum moves and its weights differ


def module_path(name, target):
    """Code for a specific chip has a file of its own, so that the two can be compared."""
    return ROOT / "modules" / (f"{name}.{target}.tkm" if target.endswith("a") else f"{name}.tkm")


class Workload:
    """Its arrays are f32, and hold values that the kernel's element can."""

    def __init__(self, kernel, sizes, seed=0):
        self.kernel, self.sizes, random = kernel, tuple(sizes), np.random.default_rng(seed)
        *shapes, self.shape = kernel.shapes(*sizes)
        drawn = [random.random(shape, np.float32) * 2 - 1 for shape in shapes]
        drawn[0] *= SHARPNESS if kernel.is_fused_attention else 1
        self.inputs = [decode(encode(array, kernel.element)) for array in drawn]
        self.expected = kernel.answer(*(a.astype(float) for a in self.inputs)).astype(np.float32)
        # A row that sees few keys is far larger than the others.
        magnitude = abs(self.expected)
        usual = magnitude.mean(-1, keepdims=True) if kernel.is_fused_attention else magnitude.mean()
        self.allowed = kernel.tolerance * (magnitude + usual)

    @property
    def bytes(self):
        def size(element):
            return runtime.ELEMENTS[element][1] // 8

        read = sum(array.size for array in self.inputs) * size(self.kernel.element)
        return read + math.prod(self.shape) * size(self.kernel.output_element)

    def check(self, answer):
        """Says where the wrong elements lie, since that tells which tile or tail is at fault."""
        if answer.shape != self.shape:
            raise WrongAnswer(f"it gives the shape {answer.shape}, not {self.shape}")
        wrong = ~(abs(answer - self.expected) <= self.allowed)
        if wrong.any():
            places = np.nonzero(wrong)
            first = tuple(int(axis[0]) for axis in places)
            box = ", ".join(f"{axis.min()}..{axis.max()}" for axis in places)
            raise WrongAnswer(
                f"it gives {answer[first]:.9g} at {list(first)}, not {self.expected[first]:.9g}; "
                f"{wrong.sum()} of {wrong.size} are wrong, within [{box}], "
                f"and {np.isnan(answer).sum()} are NaN"
            )


class Guarded:
    """An aligned tensor between NaNs. Those spoil a result that reads them, and show a write."""

    def __init__(self, device, array, element, cleanup):
        self.device, self.element, self.shape = device, element, array.shape
        self.whole = device.upload(self.guarded(array), element, cleanup)
        self.view = runtime.Tensor.from_buffer_copy(self.whole.contents)
        self.view.ndim, self.view.shape = array.ndim, (c.c_int64 * array.ndim)(*array.shape)
        self.view.strides = None
        self.view.byte_offset += GUARD_ELEMENTS * self.view.dtype.bits // 8

    def guarded(self, array):
        return encode(np.pad(array.ravel(), GUARD_ELEMENTS, constant_values=np.nan), self.element)

    def poison(self):
        bits = self.guarded(np.full(self.shape, np.nan, np.float32))
        self.device.call("tk_tensor_copy", self.whole, c.byref(host_tensor(bits, self.element)))

    def read(self):
        bits = self.guarded(np.zeros(self.shape, np.float32))
        self.device.call("tk_tensor_copy", c.byref(host_tensor(bits, self.element)), self.whole)
        before, values, after = np.split(decode(bits), [GUARD_ELEMENTS, -GUARD_ELEMENTS])
        if not np.isnan(before).all() or not np.isnan(after).all():
            raise WrongAnswer("it writes outside its output")
        return values.reshape(self.shape)


class Call:
    """A function of tk with a workload's tensors. All its work goes on the current stream."""

    def __init__(self, device, function, workload, cleanup):
        self.device, self.function, self.workload = device, function, workload
        kernel, poison = workload.kernel, np.full(workload.shape, np.nan, np.float32)
        self.inputs = [Guarded(device, a, kernel.element, cleanup) for a in workload.inputs]
        self.output = Guarded(device, poison, kernel.output_element, cleanup)
        views = [c.pointer(tensor.view) for tensor in (*self.inputs, self.output)]
        arguments = [Argument(runtime.TENSOR_ARGUMENT, Value(tensor=view)) for view in views]
        if kernel.work == "attention":
            scale = Value(real=1 / math.sqrt(workload.sizes[2]))
            arguments.insert(3, Argument(runtime.FLOAT_ARGUMENT, scale))
        self.arguments = (Argument * len(arguments))(*arguments), c.c_size_t(len(arguments))

    def run(self):
        self.device.call("tk_call", self.function, *self.arguments)

    def take_inputs(self, other):
        """Queues copies of another call's inputs, whose answer is then the right one."""
        self.workload = other.workload
        for own, theirs in zip(self.inputs, other.inputs, strict=True):
            self.device.call("tk_tensor_copy", own.whole, theirs.whole)

    def check(self):
        """Checks what has been run, and poisons the output again."""
        self.workload.check(self.output.read())
        self.output.poison()
