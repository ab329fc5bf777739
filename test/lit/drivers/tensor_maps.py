# RUN: env LD_LIBRARY_PATH=%doubles %python %s %t
"""A tensor map's recipe reaches the driver, through each form that a module can take."""

import ctypes as c
import os
import struct
from pathlib import Path

import numpy as np
import tk
from callbacks import refusal
from harness import ROOT, refused, run, write
from stand_ins import state

os.environ["TK_DOUBLE_CUDA_CHIPS"] = "sm_90,sm_89,sm_100"
SOURCE = (ROOT / "test/lit/drivers/Inputs/tensor_maps.mlir").read_text()
TRANSLATE = "tk-translate maps.mlir --target=cuda:sm_90a"
write("maps.mlir", SOURCE)


class Call(tk.Module):
    """Holds the tensors of @maps. A is 5 rows of 20, cut from rows of 24."""

    def __init__(self, path, device="cuda", device_half=None):
        self.handle, self.device = c.c_void_p(), tk.open_device(device)
        tk.checked("tk_module_load", path.encode(), c.byref(self.handle))
        if device_half:
            tk.checked("tk_module_import", self.handle, device_half.encode())
        self.y = np.zeros(2, np.int32)
        arrays = np.zeros((5, 24), np.float16), np.zeros((3, 4, 8), np.float32), self.y
        self.tensors = [tk.create_tensor(self.device, array) for array in arrays]
        tk.copy(self.tensors[2], self.y)

    def __call__(self, first=2, extra=0, pitch=24, skipped=0, rows=5):
        a = tk.Tensor.from_buffer_copy(self.tensors[0].contents)
        a.shape, a.strides = tk.int64s([rows, 20]), tk.int64s([pitch, 1])
        a.byte_offset += 2 * skipped
        args = (tk.Arg * 5)()
        for arg, tensor in zip(args, [c.pointer(a), *self.tensors[1:]], strict=False):
            arg.value.tensor = tensor
        for arg, number in zip(args[3:], (first, extra), strict=True):
            arg.kind, arg.value.integer = 1, number
        self.call(args, None)

    def result(self):
        tk.copy(self.y, self.tensors[2])
        return self.y.tolist()

    def last_map(self):
        """Its start in A, in bytes, and what else it says, with the innermost dimension first."""
        m = state("cuda").tensor_map
        start = m.address - self.tensors[0].contents.data - self.tensors[0].contents.byte_offset
        return start, m.extents[: m.rank], m.strides[: m.rank], m.box[: m.rank], m.swizzle


EXPECTED = (2 * 48, [20, 3], [2, 48], [64, 128], 128)
WORKERS = 3 * 2048 // 256

run(f"{TRANSLATE} -o maps.tkm")
run(f"{TRANSLATE} --host=c -o c.so")
run(f"{TRANSLATE} --defer -o deferred.so")
run(f"{TRANSLATE} --no-device -o host.tkm")
run(f"{TRANSLATE} -g -o device.ptx")
assert Path("device.ptx").read_text().count(".param .align 64 .b8 ") == 2
for path, half in (
    (str(ROOT / "test/lit/modules/Inputs/version3.tkm"), None),
    ("maps.tkm", None),
    ("./c.so", None),
    ("./deferred.so", None),
    ("host.tkm", "device.ptx"),
):
    call, before = Call(path, device_half=half), state("cuda").tensor_map_count
    call()
    assert state("cuda").tensor_map_count == before + 2, path
    assert (call.last_map(), call.result()) == (EXPECTED, [1, WORKERS]), path

# An empty map is not encoded, which leaves C's as the last. A lone row's stride may be any.
call(first=5)
assert call.last_map()[1:] == ([8, 4, 3], [4, 32, 128], [8, 2, 1], 32)
call(first=0, pitch=21, rows=1)
assert call.last_map() == (0, [20, 1], [2, 0], [64, 128], 128)

# A graph keeps its own copy of each map.
create, _, begin, end, replay = (c.c_void_p * 9).in_dll(c.CDLL("libcuda.so.1"), "double_controls")[
    4:
]
call = Call("maps.tkm")
stream = c.c_void_p(c.CFUNCTYPE(c.c_void_p, c.c_int, c.c_bool)(create)(0, False))
tk.checked("tk_stream_use", call.device, stream)
c.CFUNCTYPE(None, c.c_void_p)(begin)(stream)
call()
graph = c.CFUNCTYPE(c.c_void_p, c.c_void_p)(end)(stream)
assert graph and call.result()[0] == 0
for _ in range(2):
    c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)(replay)(graph, stream)
assert call.result()[0] == 2
tk.checked("tk_stream_use", call.device, None)

for device in ("cuda", "sim"):
    call = Call("maps.tkm", device)
    call()
    call(first=5)
    for changes, words in (
        ({"extra": 1}, "it reaches outside its tensor"),
        ({"extra": 2**31}, "its size of 2147483651 is more than 2^31"),
        (
            {"pitch": 21},
            "its stride of 21 elements is not a multiple of 16 bytes from 0 up to 2^40",
        ),
        ({"skipped": 1}, "its first element is not aligned to 16 bytes"),
    ):
        with refusal(f"calling maps: kernel tk_maps_0: tensor map 1: {words}"):
            call(**changes)
    assert call.result() == [2, WORKERS], device

# --- Who gets sm_90a code ---

for number in (1, 2):
    with refusal("PTX for sm_90a does not run on this GPU; compile for cuda:sm_"):
        Call("maps.tkm", f"cuda:{number}")()
# tk-run, deferred code and Python all compile for what this names.
tk.runtime.tk_device_target.restype = c.c_char_p
assert tk.runtime.tk_device_target(tk.open_device("cuda")) == b"cuda:sm_90"
run("tk-translate add.mlir --target=cuda --defer -o any.tkm")
assert "sm_90a" not in run("tk-run any.tkm --source")

old = os.environ | {"LD_LIBRARY_PATH": os.environ["LD_LIBRARY_PATH"] + "/old"}
np.save("a.npy", np.zeros((8, 8), np.float16))
np.save("c.npy", np.zeros((1, 4, 8), np.float32))
refused(
    "tk-run maps.tkm --device=cuda a.npy c.npy _ 0 0",
    "the code for cuda:sm_90a takes tensor maps, which need a driver for CUDA 12.0; this one lacks "
    "cuTensorMapEncodeTiled",
    env=old,
)

# --- The record ---

module = Path("maps.tkm").read_bytes()
assert module[8] == 3 and Path("any.tkm").read_bytes()[8] == 2, "only maps need version 3"


def span_at(offset):
    return struct.unpack_from("<II", module, offset)


image = span_at(40)[0]
extension = span_at(span_at(image + 24)[0] + 40)[0]
first_map, count = span_at(extension + 24)
assert count == 2
BOX = first_map + 160
for offset, form, value, words in (
    (BOX + 10, "H", 3, "tensor map 0: there is no buffer 3"),
    (BOX + 12, "H", 16, "tensor map 0: there is no swizzle 16"),
    (BOX + 14, "B", 0, "tensor map 0: it has 0 dimensions"),
    (BOX + 14, "B", 6, "tensor map 0: it has 6 dimensions"),
    (BOX + 15, "B", 8, "tensor map 0: there is no element of size 8"),
    (BOX, "H", 0, "tensor map 0: TMA cannot copy its box"),
    (BOX + 2, "H", 257, "tensor map 0: TMA cannot copy its box"),
    (BOX + 4, "H", 6, "tensor map 0: TMA cannot copy its box"),
    (BOX + 4, "H", 12, "tensor map 0: TMA cannot copy its box"),
    (first_map, "Q", 2, "tensor map 0: it names a scalar that the kernel does not take"),
    (first_map + 24, "q", -1, "tensor map 0: it names a scalar that the kernel does not take"),
    (first_map + 112, "Q", 7, "tensor map 0: it names a scalar that the kernel does not take"),
    (extension + 24, "I", first_map + 4, "the tensor maps are misaligned"),
    (extension + 28, "I", 2**20, "the tensor maps lie outside the module"),
    (image + 40, "q", 10, "only a CUDA kernel takes tensor maps"),
    (span_at(image + 24)[0] + 30, "H", 252, "2 tensor maps are too many"),
):
    damaged = bytearray(module)
    struct.pack_into(f"<{form}", damaged, offset, value)
    total = size = span_at(12)[0]
    for (word,) in struct.iter_unpack("<Q", damaged[24:size]):
        total = (total ^ word) * 0x9E3779B97F4A7C15 % 2**64
        total ^= total >> 32
    struct.pack_into("<Q", damaged, 16, total)
    with refusal(f"image 0: kernel 0: {words}"):
        handle = c.byref(c.c_void_p())
        tk.checked("tk_module_load_bytes", bytes(damaged), c.c_size_t(len(damaged)), handle)
