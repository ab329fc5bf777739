"""Compiles and calls kernels through the two C libraries, for tests that need many of them."""

import contextlib
import ctypes as c
import functools
import os
import re
import struct
import subprocess

import numpy as np

LIB = os.environ["TK_LIB"]
runtime = c.CDLL(os.path.join(LIB, "libtkrt.so"))
# bench/gpu runs the conformance suite where there is only the runtime.
compiler, simulator = (
    c.CDLL(path) if os.path.exists(path) else None
    for path in (os.path.join(LIB, name) for name in ("libtkcompiler.so", "libtksim.so"))
)

# Each way to run a kernel: its driver and its target.
SETUPS = {
    "cpu": ("cpu", "cpu"),
    "gpu-on-cpu": ("cpu", "cpu"),  # lowered for a GPU, with its threads taken in turn
    "vulkan": ("vulkan", "vulkan"),
    "opencl": ("opencl", "opencl"),
    "sim-cuda": ("sim", "cuda:sm_80"),
    "sim-hopper": ("sim", "cuda:sm_90a"),
    "sim-gfx942": ("sim", "rocm:gfx942"),
    "sim-gfx1100": ("sim", "rocm:gfx1100"),
    # With %doubles on LD_LIBRARY_PATH, these three are the chips that the doubles pretend to be.
    "cuda": ("cuda", "cuda:sm_80"),
    "rocm": ("rocm", "rocm:gfx942"),
    "rocm-gfx1100": ("rocm", "rocm:gfx1100"),  # with TK_DOUBLE_HIP_CHIPS=gfx1100
}
DEVICES = ("cpu", "vulkan", "gpu-on-cpu")
GUARD_ELEMENTS = 80
GUARD_BYTE = 0x5A
BF16 = np.dtype([("bf16", np.uint16)])  # NumPy has no such type
E4M3, E5M2 = (np.dtype([(name, np.uint8)]) for name in ("f8E4M3FN", "f8E5M2"))


class Refused(Exception):
    """The compiler or the runtime said no, in these words."""


class Source(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("data", c.c_char_p),
        ("size", c.c_size_t),
        ("is_mapped", c.c_bool),
    ]


Report = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)


class Options(c.Structure):
    _fields_ = [
        ("emit", c.c_char_p),
        ("targets", c.POINTER(c.c_char_p)),
        ("target_count", c.c_size_t),
        ("reference", c.c_bool),
        ("bounds_checks", c.c_bool),
        ("debug", c.c_bool),
        ("strip", c.c_bool),
        ("report", Report),
        ("user", c.c_void_p),
        ("host", c.c_char_p),
        ("cc", c.c_char_p),
        ("system_lib", c.c_bool),
        ("no_device", c.c_bool),
        ("defer", c.c_bool),
        ("bound", c.POINTER(c.c_char_p)),
        ("bound_count", c.c_size_t),
        ("time", c.c_bool),
        ("progress", c.c_bool),
        ("cache", c.c_bool),
        ("lazy", c.c_bool),
    ]


class Output(c.Structure):
    _fields_ = [("data", c.c_void_p), ("size", c.c_size_t)]


class DataType(c.Structure):
    _fields_ = [("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16)]


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("dtype", DataType),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    ]


class Payload(c.Union):
    _fields_ = [("tensor", c.POINTER(Tensor)), ("integer", c.c_int64), ("real", c.c_double)]


class Arg(c.Structure):
    _fields_ = [("kind", c.c_int), ("value", Payload)]


def checked(name, *args):
    function = getattr(simulator if name.startswith("tk_sim_") else runtime, name)
    function.restype = c.c_void_p
    status = c.c_void_p(function(*args))
    if status:
        runtime.tk_status_message.restype = c.c_char_p
        message = runtime.tk_status_message(status).decode()
        runtime.tk_status_free(status)
        raise Refused(message)


def compile_source(text, target, emit="tkm", host=None, debug=False):
    messages = []
    report = Report(lambda _, message: messages.append(message.decode()))
    targets = (c.c_char_p * 1)(target.encode())
    options = Options(emit.encode(), targets, 1, debug=debug, report=report)
    options.host = host and host.encode()
    data, output = text.encode(), Output()
    compiler.tk_compile.restype = c.c_bool
    source = Source(b"kernel.mlir", data, len(data))
    if not compiler.tk_compile(c.byref(source), c.byref(options), c.byref(output)):
        raise Refused("".join(messages))
    result = c.string_at(output.data, output.size)
    c.CDLL(None).free(c.c_void_p(output.data))
    return result


def check_refusals(whole, target, cases):
    """Each case is replacements in the source, and the whole error that they must bring."""
    failures = 0
    for changes, message in cases:
        source = whole
        for old, new in changes.items():
            assert old in source, old
            source = source.replace(old, new, 1)
        try:
            compile_source(source, target)
            said = "nothing"
        except Refused as error:
            said = str(error)
        if f"error: {message}\n" not in said:
            print(f"expected: {message}\ngot: {said}")
            failures += 1
    assert failures == 0


def lower_to_gpu(text, target=None):
    pipeline = f"--tk-to-gpu=target={target}" if target else "--tk-to-gpu"
    command = ["tk-opt", pipeline, "--mlir-print-debuginfo"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise Refused(done.stderr.replace("<stdin>", "kernel.mlir"))
    return done.stdout


def int64s(values):
    return (c.c_int64 * len(values))(*values)


def data_type(dtype):
    kinds = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6, "bf16": 4, "f8E4M3FN": 10, "f8E5M2": 12}
    return DataType(kinds[dtype.names[0] if dtype.names else dtype.kind], 8 * dtype.itemsize, 1)


def host_tensor(array):
    strides = [stride // array.itemsize for stride in array.strides]
    dtype, shape = data_type(array.dtype), int64s(array.shape)
    return Tensor(array.ctypes.data, 1, 0, array.ndim, dtype, shape, int64s(strides), 0)


def open_device(name):
    if simulator:
        checked("tk_sim_register")
    device = c.c_void_p()
    checked("tk_device_open", name.encode(), c.byref(device))
    return device


def create_tensor(device, array):
    tensor = c.POINTER(Tensor)()
    dtype, shape = data_type(array.dtype), int64s(array.shape)
    checked("tk_tensor_create", device, dtype, array.ndim, shape, c.byref(tensor))
    return tensor


@contextlib.contextmanager
def tensor_like(device, array):
    tensor = create_tensor(device, array)
    try:
        yield tensor
    finally:
        runtime.tk_tensor_destroy(tensor)


def copy(to, source):
    """Each is an array, or a tensor on a device."""
    ends = [c.pointer(host_tensor(t)) if isinstance(t, np.ndarray) else t for t in (to, source)]
    checked("tk_tensor_copy", *ends)


class Null:
    """An empty array, passed with no memory at all."""

    def __init__(self, array):
        self.array = array

    def on(self, device):
        tensor = host_tensor(self.array)
        with tensor_like(device, self.array) as real:
            tensor.device_type, tensor.device_id = real[0].device_type, real[0].device_id
        tensor.data = None
        return tensor


class Staged:
    """An array's memory on a device, with guard bytes on both sides, and its view into that."""

    def __init__(self, device, array, is_aligned=False):
        self.array = array
        strides = [stride // array.itemsize for stride in array.strides]
        reach = (
            [s * (n - 1) for s, n in zip(strides, array.shape, strict=True)] if array.size else []
        )
        start = GUARD_ELEMENTS + (not is_aligned) - sum(r for r in reach if r < 0)
        length = start + sum(r for r in reach if r > 0) + 1 + GUARD_ELEMENTS
        self.memory = np.full(length * array.itemsize, GUARD_BYTE, np.uint8).view(array.dtype)
        self.view = np.lib.stride_tricks.as_strided(self.memory[start:], array.shape, array.strides)
        self.view[...] = array

        self.storage = create_tensor(device, self.memory)
        copy(self.storage, self.memory)
        self.tensor = host_tensor(array)
        for field in ("data", "device_type", "device_id"):
            setattr(self.tensor, field, getattr(self.storage.contents, field))
        self.tensor.byte_offset = self.storage.contents.byte_offset + start * array.itemsize

    def finish(self):
        copy(self.memory, self.storage)
        runtime.tk_tensor_destroy(self.storage)
        self.array[...] = self.view
        bits = f"V{self.array.itemsize}"
        self.view.view(bits)[...] = np.full(self.array.itemsize, GUARD_BYTE, np.uint8).view(bits)[0]
        assert (self.memory.view(np.uint8) == GUARD_BYTE).all(), "wrote outside a tensor"


class Module:
    """Compiled for one device. A call updates its arrays in place, and checks the bytes around."""

    def __init__(self, text, device, host=None):
        driver, target = SETUPS[device]
        text = lower_to_gpu(text) if device == "gpu-on-cpu" else text
        image = compile_source(text, target, "so" if host else "tkm", host, debug=driver == "sim")
        self.bytes, self.handle, self.device = image, c.c_void_p(), open_device(driver)
        checked("tk_module_load_bytes", image, c.c_size_t(len(image)), c.byref(self.handle))
        runtime.tk_module_set_device(self.handle, self.device)

    def __del__(self):
        if getattr(self, "handle", None):
            runtime.tk_module_destroy(self.handle)

    @property
    def code(self):
        """Of its one image, found by the offsets of `images` and `code` in <tk/abi.h>."""
        (image,) = struct.unpack_from("<I", self.bytes, 40)
        start, size = struct.unpack_from("<II", self.bytes, image + 16)
        return self.bytes[start : start + size]

    def call(self, args, function):
        entry = c.c_void_p()
        checked("tk_module_find", self.handle, function and function.encode(), c.byref(entry))
        checked("tk_call", entry, args, c.c_size_t(len(args)))

    def call_in_place(self, *arrays, function=None):
        """On the CPU, with the arrays' own memory."""
        args = (Arg * len(arrays))()
        for arg, array in zip(args, arrays, strict=True):
            arg.value.tensor = c.pointer(host_tensor(array))
        self.call(args, function)

    def __call__(self, *values, function=None, is_aligned=False):
        args, staged = (Arg * len(values))(), {}
        for arg, value in zip(args, values, strict=True):
            if isinstance(value, np.ndarray):
                if id(value) not in staged:
                    staged[id(value)] = Staged(self.device, value, is_aligned)
                arg.kind, arg.value.tensor = 0, c.pointer(staged[id(value)].tensor)
            elif isinstance(value, Null):
                arg.kind, arg.value.tensor = 0, c.pointer(value.on(self.device))
            elif isinstance(value, float):
                arg.kind, arg.value.real = 2, value
            else:
                arg.kind, arg.value.integer = 1, value
        try:
            self.call(args, function)
            checked("tk_device_wait", self.device)
        finally:
            for tensor in staged.values():
                tensor.finish()


def run_tests(path, namespace, load):
    """Calls each test_* function with the kernel of that name in the file."""
    with open(path) as file:
        text = file.read()
    tests = {name[5:]: test for name, test in namespace.items() if name.startswith("test_")}
    assert sorted(tests) == sorted(re.findall(r"^func\.func @(\w+)", text, re.MULTILINE))
    module = load(text)
    for test in tests.values():
        test(functools.partial(module, function=test.__name__[5:]))


def numbers(*shape, dtype=np.float32, low=-8, high=9):
    """Seeded whole numbers, on which float arithmetic is exact."""
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def poison(*shape, dtype=np.float32):
    return np.full(shape, 99, dtype)
