"""tk: a module from tk-translate, called through libtkrt. It learns the sizes at the call."""

import ctypes
import functools
import math
import subprocess

from ..suite import KERNELS
from ..workload import Variant

CPU, FLOAT = 1, 2  # in DLPack
TENSOR_ARGUMENT, FLOAT_ARGUMENT = 0, 2


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    ]


class Value(ctypes.Union):
    _fields_ = [("tensor", ctypes.POINTER(Tensor)), ("real", ctypes.c_double)]


class Argument(ctypes.Structure):
    _fields_ = [("kind", ctypes.c_int), ("value", Value)]


def tensor_argument(array):
    shape = (ctypes.c_int64 * array.ndim)(*array.shape)
    code = FLOAT if array.dtype.kind == "f" else "iu".index(array.dtype.kind)
    tensor = Tensor(array.ctypes.data, (CPU, 0), array.ndim, code, 8 * array.itemsize, 1, shape)
    return Argument(TENSOR_ARGUMENT, Value(tensor=ctypes.pointer(tensor)))


@functools.cache
def open_runtime(build):
    runtime = ctypes.CDLL(str(build / "lib" / "libtkrt.so"))
    for name in ("tk_device_open", "tk_module_load_bytes", "tk_module_find", "tk_call"):
        getattr(runtime, name).restype = ctypes.c_void_p
    runtime.tk_status_message.restype = runtime.tk_device_description.restype = ctypes.c_char_p
    return runtime


def check(runtime, status):
    if status:
        raise RuntimeError(runtime.tk_status_message(ctypes.c_void_p(status)).decode())


def default_threads(build):
    """As many as the processors and the CPU quota allow."""
    runtime, device = open_runtime(build), ctypes.c_void_p()
    check(runtime, runtime.tk_device_open(b"cpu", ctypes.byref(device)))
    return int(runtime.tk_device_description(device).split()[-2])


def compile_command(build, source):
    return [build / "bin" / "tk-translate", source, "--target=cpu", "--emit=tkm"]


@functools.cache
def compile_file(build, source):
    return subprocess.check_output(compile_command(build, source))


@functools.cache
def load_function(build, code):
    runtime, module, function = open_runtime(build), ctypes.c_void_p(), ctypes.c_void_p()
    size = ctypes.c_size_t(len(code))
    check(runtime, runtime.tk_module_load_bytes(code, size, ctypes.byref(module)))
    check(runtime, runtime.tk_module_find(module, None, ctypes.byref(function)))
    return function


def bind(build, code, arguments):
    """A call of the module's function, which has succeeded once."""
    runtime = open_runtime(build)
    run = functools.partial(
        runtime.tk_call,
        load_function(build, code),
        (Argument * len(arguments))(*arguments),
        ctypes.c_size_t(len(arguments)),
    )
    check(runtime, run())
    return run


def variants(workload, options):
    case = workload.case
    arguments = [tensor_argument(array) for array in workload.tensors]
    if case.kernel == "attention":
        arguments.insert(3, Argument(FLOAT_ARGUMENT, Value(real=1 / math.sqrt(case.sizes[2]))))
    code = compile_file(options.build, KERNELS[case.kernel].source)
    return [Variant("no schedule", bind(options.build, code, arguments))]
