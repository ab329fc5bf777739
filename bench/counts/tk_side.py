"""What tk launches for a case: the real runtime makes the call, on a driver that only records."""

import contextlib
import ctypes as c
import functools
import itertools
import os
import pathlib
import tempfile

from ..cpu.suite import ROOT
from ..drivers.runtime import TENSOR_ARGUMENT, Argument, DataType, Device, Refused, Tensor, Value
from . import sass
from .cases import ELEMENTS
from .chips import CHIPS, MOST_WARPS, RESERVED_SHARED, WARP
from .measure import Launch
from .tools import Failed, run

Hook = c.CFUNCTYPE(c.c_int, *[c.c_size_t] * 10)
DRIVER_VERSION = 13000
ADDRESS_STEP = 1 << 36


def put(address, value, kind=c.c_int):
    kind.from_address(address).value = value


class Recorder:
    """Has a device for each of the chips. Its memory is only addresses."""

    def __init__(self):
        with tempfile.TemporaryDirectory() as folder:
            source, library = pathlib.Path(__file__).with_name("recorder.c"), f"{folder}/cuda.so"
            flags = "-shared", "-fPIC", f"-I{ROOT}", "-Wl,-soname,libcuda.so.1"
            run(*os.environ.get("CC", "cc").split(), *flags, source, "-o", library)
            self.library = c.CDLL(library)  # the runtime's dlopen then finds it by its soname
        self.addresses = itertools.count(ADDRESS_STEP, ADDRESS_STEP)
        self.objects, self.launches, self.hooks = [None], [], []
        for symbol, function in {
            "cuDriverGetVersion": lambda to, *_: put(to, DRIVER_VERSION),
            "cuDeviceGetCount": lambda to, *_: put(to, len(CHIPS)),
            "cuDeviceGet": lambda to, number, *_: put(to, number),
            "cuDeviceGetAttribute": self.device_attribute,
            "cuMemAlloc_v2": lambda to, *_: put(to, next(self.addresses), c.c_uint64),
            "cuModuleLoadDataEx": lambda to, ptx, *_: self.keep(to, c.string_at(ptx).decode()),
            "cuModuleGetFunction": self.find_kernel,
            "cuFuncGetAttribute": lambda to, kind, *_: put(to, 0 if c.c_int(kind).value else 1024),
            "cuLaunchKernel": self.launch,
        }.items():
            self.hooks.append(Hook(lambda *words, function=function: function(*words) or 0))
            c.c_void_p.in_dll(self.library, f"{symbol}_hook").value = c.cast(
                self.hooks[-1], c.c_void_p
            ).value

    def keep(self, to, thing):
        put(to, len(self.objects), c.c_size_t)
        self.objects.append(thing)

    def device_attribute(self, to, kind, device, *_):
        chip = CHIPS[c.c_int(device).value]
        facts = {16: chip.cores, 39: MOST_WARPS * WARP, 75: chip.sm // 10, 76: chip.sm % 10}
        put(to, (facts | {97: chip.shared - RESERVED_SHARED})[c.c_int(kind).value])

    def find_kernel(self, to, module, name, *_):
        self.keep(to, (self.objects[module], c.string_at(name).decode()))

    def launch(self, function, *words):
        ptx, kernel = self.objects[function]
        numbers = tuple(c.c_uint(word).value for word in words[:7])
        places = c.cast(words[8], c.POINTER(c.c_void_p))
        arguments = [
            int.from_bytes(c.string_at(places[n], size), "little")
            for n, (size, _) in enumerate(sass.parameter_layout(ptx, kernel))
        ]
        self.launches.append(Launch(ptx, kernel, numbers[:3], numbers[3:6], numbers[6], arguments))


class TkSide:
    def __init__(self, build):
        self.build, self.recorder = build, Recorder()

    @functools.cache  # noqa: B019, as there is one for the whole run
    def device(self, chip):
        return Device(self.build / "lib" / "libtkrt.so", f"cuda:{CHIPS.index(chip)}")

    def compile(self, source, target, kind):
        with tempfile.TemporaryDirectory() as folder:
            output = pathlib.Path(folder, f"kernel.{kind}")
            translate = self.build / "bin" / "tk-translate"
            run(translate, f"--target=cuda:{target}", "-o", output, text=source)
            return output.read_bytes()

    def launches(self, case):
        """Of a call whose tensors are dense and aligned."""
        module, self.recorder.launches = self.compile(case.source, case.target, "tkm"), []
        try:
            device = self.device(case.chip)
            with contextlib.ExitStack() as cleanup:
                arguments = (Argument * len(case.shapes))()
                for n, (shape, element) in enumerate(zip(case.shapes, case.elements, strict=True)):
                    tensor, kind = c.POINTER(Tensor)(), DataType(*ELEMENTS[element].dlpack, 1)
                    extents = len(shape), (c.c_int64 * len(shape))(*shape)
                    device.call("tk_tensor_create", device.handle, kind, *extents, c.byref(tensor))
                    cleanup.callback(device.runtime.tk_tensor_destroy, tensor)
                    arguments[n] = Argument(TENSOR_ARGUMENT, Value(tensor=tensor))
                device.call("tk_call", device.load(module), arguments, c.c_size_t(len(arguments)))
        except Refused as error:
            raise Failed(f"the runtime refused: {error}") from None
        return self.recorder.launches
