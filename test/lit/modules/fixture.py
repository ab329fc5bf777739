# RUN: cc -xc -shared -fPIC %S/Inputs/version1_constants.export -o %t.so
# RUN: env LD_LIBRARY_PATH=%doubles %python %s %S/Inputs %t.so
"""The committed modules of each format version still load, check their calls and run."""

import ctypes as c
import os
import sys

import numpy as np
import tk
from callbacks import refusal, registered
from numpy.testing import assert_array_equal


class Loaded(tk.Module):
    def __init__(self, name, device, device_half=None):
        self.handle, self.device = c.c_void_p(), tk.open_device(device)
        tk.checked("tk_module_load", os.path.join(sys.argv[1], name).encode(), c.byref(self.handle))
        if device_half:
            tk.checked("tk_module_import", self.handle, f"{sys.argv[1]}/{device_half}".encode())


def check_version_1(module):
    x, y, starts, reported = tk.numbers(5, 70)[:, :67], tk.poison(5), [100], []

    def inspect(sums, workers):
        assert_array_equal(sums.read(), x.sum(axis=1))
        return workers >= 1

    with registered(start=lambda _: starts.pop(), inspect=inspect, report=reported.append):
        for calls in (101, 102):
            module(x, 0.5, y)
            assert_array_equal(y, x.sum(axis=1) / 2 + calls)
        with refusal("argument 2 (Y): expected extent 0 to be R = 5"):
            module(x, 0.5, y[:4])
        a = np.array([5, -6, 7, 8], np.int32)
        module(a, 2, 1, function="pick")
        with refusal("version1.mlir:45 would read past the end of A"):
            module(a, 2, 4, function="pick")
        with refusal("expected extent 0 to be 2*n = 6"):
            module(a, 3, 1, function="pick")
    assert reported == [-6]


STEPS = np.int32([1, 20, 300, 4000])


def check_version_1_constants(module):
    y = tk.poison(4, dtype=np.int32)
    module(STEPS * 2, y)
    assert_array_equal(y, 3 * STEPS)


def check_version_2(module):
    x, w, y = np.int32([1, 0, 0, 2]), np.int32([4, 5, 6, 7]), tk.poison(4, dtype=np.int32)
    for calls in (1, 2):
        module(x, w, y)
        assert_array_equal(y, 5 + calls * (x + w[::-1] + 2 * STEPS))


for device in ("cpu", "vulkan", "opencl", "cuda", "rocm"):
    check_version_1(Loaded("version1.tkm", device))
    check_version_2(Loaded("version2.tkm", device))
for name, device in [
    ("version1_constants.tkm", "cpu"),
    ("version1_constants.tkm", "opencl"),
    (sys.argv[2], "opencl"),
]:
    check_version_1_constants(Loaded(name, device))
check_version_1(Loaded("version1_host.tkm", "vulkan", "version1.spv"))
