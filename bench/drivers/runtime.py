"""tk on any device, through libtkrt alone."""

import contextlib
import ctypes as c
import functools
import math

import numpy as np

from ..cpu.workload import Variant

CPU = 1  # in DLPack, like the codes below
ELEMENTS = {"f32": (2, 32), "f16": (2, 16), "bf16": (4, 16), "fp8": (10, 8), "i64": (0, 64)}
TENSOR_ARGUMENT, FLOAT_ARGUMENT = 0, 2
FP8_OVER_F16 = 2**8  # of the numbers whose exponents and fractions have the same bits


class Refused(Exception):
    """A library said no, in these words."""


class DataType(c.Structure):
    _fields_ = [("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16)]


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("dtype", DataType),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.c_void_p),
        ("byte_offset", c.c_uint64),
    ]


class Value(c.Union):
    _fields_ = [("tensor", c.POINTER(Tensor)), ("real", c.c_double)]


class Argument(c.Structure):
    _fields_ = [("kind", c.c_int), ("value", Value)]


def encode(array, element):
    """From f32. NumPy has no bf16 and no fp8 (E4M3), so those are their bits, cut short."""
    if element == "fp8":
        bits = (array / FP8_OVER_F16).astype(np.float16).view(np.uint16)
        return np.where(np.isnan(array), 0x7F, bits >> 8 & 0x80 | bits >> 7 & 0x7F).astype(np.uint8)
    if element == "bf16":
        return (array.view(np.uint32) >> 16).astype(np.uint16)
    return array.astype(np.float16) if element == "f16" else array


def decode(array):
    if array.dtype == np.uint8:
        bits = array.astype(np.uint16)
        halves = ((bits & 0x80) << 8 | (bits & 0x7F) << 7).view(np.float16)
        return halves.astype(np.float32) * FP8_OVER_F16
    if array.dtype == np.uint16:
        return (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float32, copy=False)


def host_tensor(array, element):
    shape = (c.c_int64 * array.ndim)(*array.shape)
    return Tensor(array.ctypes.data, (CPU, 0), array.ndim, DataType(*ELEMENTS[element], 1), shape)


class Device:
    def __init__(self, library, name):
        self.runtime, self.handle = c.CDLL(str(library)), c.c_void_p()
        self.call("tk_device_open", name.encode(), c.byref(self.handle))
        self.description = self.text("tk_device_description", self.handle)

    def text(self, name, handle):
        function = getattr(self.runtime, name)
        function.restype = c.c_char_p
        return function(handle).decode()

    def call(self, name, *arguments):
        function = getattr(self.runtime, name)
        function.restype = c.c_void_p
        status = c.c_void_p(function(*arguments))
        if status:
            message = self.text("tk_status_message", status)
            self.runtime.tk_status_free(status)
            raise Refused(message)

    def wait(self):
        self.call("tk_device_wait", self.handle)

    def load(self, code):
        module, function = c.c_void_p(), c.c_void_p()
        self.call("tk_module_load_bytes", code, c.c_size_t(len(code)), c.byref(module))
        self.call("tk_module_find", module, None, c.byref(function))
        return function

    def upload(self, array, element, cleanup):
        host, tensor = host_tensor(array, element), c.POINTER(Tensor)()
        shape = host.ndim, host.shape
        self.call("tk_tensor_create", self.handle, host.dtype, *shape, c.byref(tensor))
        cleanup.callback(self.runtime.tk_tensor_destroy, tensor)
        self.call("tk_tensor_copy", tensor, c.byref(host))
        return tensor

    @contextlib.contextmanager
    def variant(self, code, workload):
        """Its `run` queues a call, and does not wait."""
        with contextlib.ExitStack() as cleanup:
            result = np.full(workload.output.shape, np.nan, np.float32)
            tensors = [self.upload(array, "f32", cleanup) for array in (*workload.inputs, result)]
            arguments = [Argument(TENSOR_ARGUMENT, Value(tensor=tensor)) for tensor in tensors]
            if workload.case.kernel == "attention":
                scale = Value(real=1 / math.sqrt(workload.case.sizes[2]))
                arguments.insert(3, Argument(FLOAT_ARGUMENT, scale))
            packed = (Argument * len(arguments))(*arguments), c.c_size_t(len(arguments))

            def fetch(_):
                self.call("tk_tensor_copy", c.byref(host_tensor(result, "f32")), tensors[-1])
                return result

            run = functools.partial(self.call, "tk_call", self.load(code), *packed)
            yield Variant("no schedule", run, fetch)
