# RUN: %venv %s %t
"""What a call takes, what it refuses, and what it leaves as it was."""

import array
import ctypes
import gc
import sys
import threading
from pathlib import Path

import ml_dtypes
import numpy as np
import tkernel
from harness import copy_function, fill_function, same
from support import raises, ramp

add = tkernel.compile("add.mlir")["add"]
assert repr(add) == "<tkernel.Function add(A: f32[N], B: f32[N], C: f32[N])>"
assert add.parameters[2] == ("C", "f32", ("N",), False, True)


class OnlyDLPack:
    def __init__(self, inner):
        self.__dlpack__, self.__dlpack_device__ = inner.__dlpack__, inner.__dlpack_device__


class LegacyDLPack(OnlyDLPack):
    def __init__(self, inner):
        super().__init__(inner)
        self.__dlpack__ = lambda stream=None: inner.__dlpack__()


# Every way to lend memory writes in place, and holds no reference afterwards.
for wrap in (np.asarray, OnlyDLPack, LegacyDLPack, memoryview, tkernel.from_dlpack):
    for n in (0, 1, 1027):
        a, c = ramp(n + 1)[1:], np.zeros(n, np.float32)
        wrapped = wrap(c)
        counts = sys.getrefcount(a), sys.getrefcount(c), sys.getrefcount(wrapped)
        assert add(wrap(a), a, wrapped) is None
        with raises(tkernel.ArgumentError, "argument 2 (C): expected an array, but got list"):
            add(wrapped, wrap(a), [])
        gc.collect(1)
        assert (sys.getrefcount(a), sys.getrefcount(c), sys.getrefcount(wrapped)) == counts
        same(c, a + a)
c = (ctypes.c_float * 2)()
add(array.array("f", [1, 2]), ramp(2), c)
assert list(c) == [1, 3]

TYPES = {
    "i1": [np.bool_],
    **{f"i{bits}": [np.dtype(f"int{bits}"), np.dtype(f"uint{bits}")] for bits in (8, 16, 32, 64)},
    **{f"f{bits}": [np.dtype(f"float{bits}")] for bits in (16, 32, 64)},
    "bf16": [ml_dtypes.bfloat16],
}
STRIDED = ", strided<[?, ?], offset: ?>"
module = tkernel.compile(
    "".join(
        copy_function(f"copy_{t}", t, 2, STRIDED) + fill_function(f"fill_{t}", t) for t in TYPES
    )
)
for name, dtypes in TYPES.items():
    for dtype in dtypes:
        x, y = ramp(5, 6, dtype=dtype).T[::-2], np.zeros((3, 5), dtype)
        module[f"copy_{name}"](x, y)
        same(y, x)


def filled(name, value, dtype):
    y = np.zeros((), dtype)
    module[f"fill_{name}"](value, y)
    return y.item()


assert filled("i1", True, bool) is filled("i1", np.True_, bool) is True
assert filled("i8", np.int64(-128), np.int8) == -128
assert filled("i32", np.array(7), np.int32) == 7
assert filled("i64", 2**64 - 1, np.uint64) == 2**64 - 1
assert filled("f32", np.float32(0.1), np.float32) == float(np.float32(0.1))
assert filled("f64", 10**30, np.float64) == 1e30
for name, value, words in [
    ("i8", 2**64 - 1, "the integer does not fit in i8"),
    ("i64", 2**64, "the integer does not fit in i64"),
    ("i8", 256, "256"),
    ("i8", 1.5, "argument 0 (v)"),
    ("f32", "1", "expected a number, but got str"),
    ("f32", ramp(2), "expected a number, but got an array of shape (2,)"),
]:
    with raises(tkernel.ArgumentError, f"calling fill_{name}: ", words):
        filled(name, value, TYPES[name][0])


class Broken:
    def __init__(self, lend):
        self.__dlpack__, self.__dlpack_device__ = lend, lambda: (1, 0)


def from_the_future(**options):
    capsule = ramp(4).__dlpack__(**options)
    pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_uint32), ctypes.py_object, ctypes.c_char_p)
    pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")[0] = 2
    return capsule


def interrupt(**options):
    raise KeyboardInterrupt


a, c, frozen = ramp(4), np.full(4, 99, np.float32), ramp(4)
frozen.flags.writeable = False
misaligned = np.frombuffer(bytearray(b"?" + a.tobytes()), np.float32, offset=1)
for arguments, words in [
    ((a, c), "expected 3 arguments (A: f32[N], B: f32[N], C: f32[N]), but got 2"),
    ((a,) * 100, "but got 100"),
    ((a, ramp(5), c), "argument 1 (B): expected extent 0 to be N = 4"),
    ((a, a.astype(float), c), "argument 1 (B): expected elements of f32, but got f64"),
    ((a, ramp(8)[::2], c), "expected stride 0 to be 1 (row-major), but got 2"),
    ((a, None, c), "argument 1 (B): expected an array, but got NoneType"),
    ((a, 1.0, c), "argument 1 (B): expected an array, but got float"),
    ((a, a.astype(">f4"), c), "in this machine's byte order, but got elements of format '>f'"),
    ((a, a.astype(complex), c), "expected elements of f32, but got complex128"),
    ((a, a.astype(object), c), "elements of format 'O'"),
    ((a, np.zeros(4, "M8[s]"), c), "argument 1 (B): cannot include dtype 'M'"),
    ((a, a, np.zeros(4, "f4,i1")["f0"]), "expected stride 0 to be whole elements, but got 5 bytes"),
    ((a, np.zeros((1,) * 18, np.float32), c), "its rank, 18, is more than tk's limit"),
    ((a, Broken(lambda **options: 1), c), "its __dlpack__ gave no unused DLPack capsule"),
    ((a, Broken(from_the_future), c), "its major version of DLPack is 2, but tk knows 1"),
    ((a, Broken(lambda **options: 1 / 0), c), "argument 1 (B): division by zero"),
    ((a, a, misaligned), "argument 2 (C): expected data aligned to 4 bytes, but it is off by 1"),
    ((a, a, frozen), "argument 2 (C): it is written, but the array is read-only"),
    ((a, a, OnlyDLPack(frozen)), "argument 2 (C): it is written, but the array is read-only"),
    ((a, a, tkernel.from_dlpack(frozen)), "it is written, but the array is read-only"),
]:
    with raises(tkernel.ArgumentError, "calling add: ", words):
        add(*arguments)
with raises(TypeError, "calling add: arguments are passed by position"):
    add(a, a, C=c)
with raises(KeyboardInterrupt):
    add(a, Broken(interrupt), c)
same(c, np.full(4, 99, np.float32))
add(frozen, OnlyDLPack(frozen), c)
same(c, a + a)
add(misaligned, c, c)
same(c, 3 * a)

with raises(KeyError, "no function is named 'sub'; the module has copy_i1, fill_i1"):
    module["sub"]
with raises(tkernel.ArgumentError, "name the function to call"):
    module(a)
assert "fill_f32" in module and len(module) == 2 * len(TYPES) and module.targets == ("cpu",)

# The kernel spins until another Python thread has run, which needs the GIL.
waits = tkernel.compile("""
func.func @wait(%flags: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %limit = arith.constant 10000000000 : i64
  %step = arith.constant 1 : i64
  %old = memref.atomic_rmw addi %one, %flags[%c0] : (i32, memref<2xi32>) -> i32
  %left = scf.while (%n = %limit) : (i64) -> i64 {
    %seen = memref.atomic_rmw addi %zero, %flags[%c1] : (i32, memref<2xi32>) -> i32
    %unset = arith.cmpi eq, %seen, %zero : i32
    %patient = arith.cmpi sgt, %n, %step : i64
    %again = arith.andi %unset, %patient : i1
    scf.condition(%again) %n : i64
  } do {
  ^bb0(%n: i64):
    %next = arith.subi %n, %step : i64
    scf.yield %next : i64
  }
  %answer = memref.load %flags[%c1] : memref<2xi32>
  memref.store %answer, %flags[%c0] : memref<2xi32>
  return
}""")
flags = np.zeros(2, np.int32)
thread = threading.Thread(target=waits, args=(flags,))
thread.start()
while not flags[0] and thread.is_alive():
    pass
flags[1] = 5
thread.join()
assert flags[0] == 5

# A function outlives its module, and the code goes with the last of them, with no collection.
gc.disable()
mappings = Path("/proc/self/maps").read_text().count("tk-image")
kept = tkernel.compile(Path("add.mlir"))["add"]
kept(a, a, c)
assert Path("/proc/self/maps").read_text().count("tk-image") > mappings
del kept
assert Path("/proc/self/maps").read_text().count("tk-image") == mappings
