# RUN: %venv %s %t
"""Devices, their tensors, and passing those to and from other libraries."""

import gc
import pickle
import weakref

import ml_dtypes
import numpy as np
import tkernel
from double import controls
from harness import same
from support import raises, ramp

NAMES = ["cpu", "vulkan:0", "cuda:0", "rocm:0", "opencl:0"]
assert set(NAMES) <= set(map(str, tkernel.devices()))
devices = list(map(tkernel.Device, NAMES))
assert tkernel.Device("cuda") == devices[2] == pickle.loads(pickle.dumps(devices[2]))
assert devices[2].target == "cuda:sm_80" and devices[1].description

add = tkernel.compile("add.mlir", devices)
a = ramp(301)
for device in devices:
    x, y = tkernel.tensor(a, device), tkernel.empty(301, np.float32, device)
    assert (y.shape, y.strides, y.dtype, y.device) == ((301,), (1,), "f32", device)
    assert repr(y) == f"<tkernel.Tensor f32[301] on {device}>"
    add(x, x, y)
    device.wait()
    device.trim()
    same(y.numpy(), a + a)
    same(np.asarray(y.to("vulkan")), a + a)
    same(np.from_dlpack(y, device="cpu"), a + a)
    for array in (ramp(3, 4).T, ramp(0, 3), ramp(), ramp(5, dtype=ml_dtypes.bfloat16), [True], 7):
        same(tkernel.tensor(array, device).numpy(), array)

with raises(tkernel.ArgumentError, "argument 1 (B): expected a tensor on cpu", "on opencl:0"):
    add(a, x, a.copy())
with raises(tkernel.UnavailableError, "opencl"):
    tkernel.compile("add.mlir")(x, x, y)
with raises(BufferError, "other libraries cannot use memory on opencl:0; copy it first"):
    y.__dlpack__()
with raises(BufferError, "a tensor on opencl:0 can move only to the CPU, as a copy"):
    np.from_dlpack(y, device="cpu", copy=False)
with raises(ValueError, "NumPy needs a copy of a tensor on opencl:0"):
    np.asarray(y, copy=False)
with raises(tkernel.ArgumentError, "extent 0 is 301 in the destination, but 3 in the source"):
    y.copy_from(ramp(3))
with raises(tkernel.ArgumentError, "unknown element type 'complex64'; expected one of i1, i4, i8"):
    tkernel.empty(1, np.complex64)
with raises(tkernel.ArgumentError, "extent 1 is negative: -1"):
    tkernel.empty((2, -1))
with raises(tkernel.ArgumentError, "its rank, 18, is more than tk's limit"):
    tkernel.empty((1,) * 18)
with raises(MemoryError):
    tkernel.empty(1 << 60)
with raises(tkernel.NotFoundError, "no driver is named 'tpu'"):
    tkernel.Device("tpu")
with raises(tkernel.ArgumentError, "expected a name, but got 'cpu\\x00'"):
    tkernel.Device("cpu\0")
with raises(TypeError):
    tkernel.Tensor()


class Foreign:
    """Stands for another library's OpenCL tensor, whose handle would mean nothing to tk."""

    __dlpack_device__ = y.__dlpack_device__

    def __dlpack__(self, **options):
        return y._capsule(True, False)


with raises(tkernel.ArgumentError, "must be on the CPU, CUDA or ROCm, but its DLPack device type"):
    add(x, Foreign(), y)

# On the CPU, memory is shared both ways, and lasts as long as anyone has it.
for share in (np.from_dlpack, np.asarray, tkernel.Tensor.numpy):
    own = tkernel.tensor(ramp(2, 3))
    view, watch = share(own), weakref.ref(own)
    view[1, 2] = -1
    assert own.numpy()[1, 2] == -1 and not np.shares_memory(np.from_dlpack(own, copy=True), view)
    own.__dlpack__(), own.__dlpack__(max_version=(1, 0))  # which nobody takes
    del own
    assert watch()
    del view
    assert not watch()
source = ramp(4, 6)[::-1, ::2]
borrowed, watch = tkernel.from_dlpack(source), weakref.ref(source)
assert borrowed.strides == (-6, 2) and np.shares_memory(borrowed.numpy(), source)
del source
same(borrowed.numpy(), ramp(4, 6)[::-1, ::2])
del borrowed
assert not watch()

frozen = tkernel.from_dlpack(b"abc")
assert not frozen.numpy().flags.writeable and not np.from_dlpack(frozen).flags.writeable
with raises(BufferError, "legacy DLPack cannot say that a tensor is read-only"):
    frozen.__dlpack__()
with raises(tkernel.ArgumentError, "copying a tensor: the destination is read-only"):
    frozen.copy_from(b"xyz")

gc.collect()
live = controls.state().allocations
own = tkernel.empty(10, device="cuda")
assert controls.state().allocations == live + 1
del own
assert controls.state().allocations == live
