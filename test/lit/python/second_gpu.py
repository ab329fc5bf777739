# RUN: env TK_DOUBLE_CUDA_CHIPS=sm_80,sm_80 %venv %s %t
"""DLPack between tk and arrays on a GPU that is not the current one. On the CUDA double."""

import ctypes

import numpy as np
import tkernel
from double import (
    Array,
    Exchanged,
    capsule_pointer,
    controls,
    current,
    new_stream,
    stand_in_libraries,
)
from harness import same
from support import ramp

second = tkernel.Device("cuda:1")
add = tkernel.compile("add.mlir", second)["add"]
a, zeros = ramp(9), np.zeros(9, np.float32)
OldTorch, CuPy = stand_in_libraries()
LIBRARIES = {"exchange": Exchanged, "torch": OldTorch, "cupy": CuPy}

for library, kind in LIBRARIES.items():
    current[library] = new_stream(0)
    side = current[library, 1] = new_stream(1)
    x, y = kind(a, second), kind(zeros, second)
    add(x, x, y)
    same(y.read(0), zeros)
    same(y.read(side), a + a)
    assert tkernel.from_dlpack(y).device == second

with second.use_stream(mine := new_stream(1)):
    add(x := Array(a, second), x, x)
assert x.streams == [mine] * 3
same(x.read(0), a + a)


class Managed:
    """Memory that says, as DLPack has it, that it is managed and on device 0."""

    def __init__(self, tensor):
        controls.make_managed(tensor._address())
        self.tensor, self.device, self.numpy = tensor, tensor.device, tensor.numpy

    def __dlpack_device__(self):
        return 13, 0

    def __dlpack__(self, **options):
        capsule = self.tensor.__dlpack__(**options)
        address = capsule_pointer(capsule, b"dltensor_versioned") + 40
        (ctypes.c_int32 * 2).from_address(address)[:] = self.__dlpack_device__()
        return capsule


for library, kind in (("exchange", Exchanged), ("cupy", CuPy), (None, Array)):
    x = kind(a, second)
    x.memory = Managed(x.memory)
    with second.use_stream(mine):
        add(x, x, x)
    expected = current[library, 1] if library else mine
    assert set(x.streams) <= {-1, expected}
    same(x.read(expected), a + a)
    assert tkernel.from_dlpack(x).device == second


# The capsule of a copy says that it is one.
def flags(tensor, **options):
    capsule = tensor.__dlpack__(max_version=(1, 0), **options)
    return ctypes.c_uint64.from_address(capsule_pointer(capsule, b"dltensor_versioned") + 24).value


READ_ONLY, IS_COPIED = 1, 2
for tensor in (tkernel.tensor(a), tkernel.tensor(a, second)):
    assert flags(tensor) == flags(tensor, copy=False) == 0
    assert flags(tensor, copy=True) == flags(tensor, copy=True, dl_device=(1, 0)) == IS_COPIED
assert flags(tensor, dl_device=(1, 0)) == IS_COPIED
frozen = tkernel.from_dlpack(b"abc")
assert flags(frozen) == READ_ONLY and flags(frozen, copy=True) == IS_COPIED
