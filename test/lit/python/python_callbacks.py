# RUN: %venv %s %t
"""Python functions behind tk.call."""

import ctypes
import threading
import traceback
import weakref

import numpy as np
import tkernel
from harness import same
from support import fresh, raises, ramp

module = tkernel.compile(
    """
func.func @visit(%A: memref<?xf32>, %k: i8, %x: f32) {
  %two = arith.constant 2.0 : f32
  %n = tk.dim %A[0] : memref<?xf32>
  %T = tk.alloc(%n) : memref<?xf32>
  tk.compute "T" %T[%i] : memref<?xf32> {
    %a = memref.load %A[%i] : memref<?xf32>
    %t = arith.mulf %a, %two : f32
    tk.yield %t : f32
  }
  %r = tk.call "visit"(%T, %k, %x) : (memref<?xf32>, i8, f32) -> f32
  tk.compute "A" %A[%i] : memref<?xf32> {
    %t = memref.load %T[%i] : memref<?xf32>
    %a = arith.addf %t, %r : f32
    tk.yield %a : f32
  }
  return
}
func.func @relay(%A: memref<?xf32>) {
  %p = tk.call "make"() : () -> !llvm.ptr
  tk.call "take"(%p, %A) : (!llvm.ptr, memref<?xf32>) -> ()
  return
}""",
    ["cpu", "vulkan", "cuda"],
)
visit, relay = module["visit"], module["relay"]
kept = []


@tkernel.register("visit")
def negate(t, k, x):
    assert (k, x) == (-3, 0.5)
    kept.append(t)
    t.copy_from(-t.numpy())
    return np.float32(k * x)


for device in ("cpu", "vulkan", "cuda"):
    a = tkernel.tensor(ramp(5), device)
    visit(a, -3, 0.5)
    same(a.numpy(), -2 * ramp(5) - 1.5)
    assert kept[-1].device == a.device
    for use in (kept[-1].numpy, lambda: relay(kept[-1])):
        with raises(tkernel.ArgumentError, "a callback's tensor lasts only until the callback ret"):
            use()

# An array on a temporary would outlive its memory. One that only a cycle holds does not count.
for share in (tkernel.Tensor.numpy, np.from_dlpack):
    tkernel.register("visit", lambda t, *_, share=share: kept.append(share(t)[1:]) or 0.0)
    with raises(tkernel.ArgumentError, "a callback kept an array on the memory of its operand 0"):
        visit(ramp(5), -3, 0.5)
tkernel.register("visit", lambda t, *_: (cycle := [t.numpy()]).append(cycle) or 0.0)
visit(ramp(5), -3, 0.5)
tkernel.register("visit", negate)

# Pointers pass both ways. An array made from a parameter keeps that alive.
tkernel.register("make", lambda: ctypes.c_void_p(0xABC))
tkernel.register("take", lambda p, t: kept.append((p.value, np.from_dlpack(t))) or "ignored")
a = ramp(3)
watch = weakref.ref(a)
relay(a)
assert kept[-1][0] == 0xABC and np.shares_memory(kept[-1][1], a)
del a
assert watch() is not None
kept.clear()
assert watch() is None


class Private(BaseException):
    pass


def fail(t, k, x):
    raise Private(k)


# The very exception comes back, with its traceback, and the call goes no further.
tkernel.register("visit", fail)
a = ramp(5)
with raises(Private) as caught:
    visit(a, 7, 0)
assert caught[0].args == (7,) and traceback.extract_tb(caught[0].__traceback__)[-1].name == "fail"
same(a, ramp(5))

# It passes through calls within calls, unless one of them catches it.
tkernel.register("take", lambda p, t: visit(t, 8, 0))
with raises(Private, "8"):
    relay(a)


@tkernel.register("take")
def catch(p, t):
    with raises(Private, "9"):
        visit(t, 9, 0)


relay(a)

# Each thread gets its own, though all are in the callback at once.
barrier, got = threading.Barrier(4, timeout=300), {}
tkernel.register("visit", lambda t, k, x: (barrier.wait(), fail(t, k, x)))


def call(k):
    try:
        visit(ramp(2), k, 0)
    except Private as error:
        got[k] = error.args[0]


threads = [threading.Thread(target=call, args=(k,)) for k in range(4)]
for step in (threading.Thread.start, threading.Thread.join):
    list(map(step, threads))
assert got == {k: k for k in range(4)}

for result in (None, "text", ctypes.c_void_p(1)):
    tkernel.register("visit", lambda *arguments, result=result: result)
    with raises(tkernel.ArgumentError, "callback 'visit': expected it to return a scalar of f32"):
        visit(a, 0, 0)

watch = weakref.ref(tkernel.register("visit", lambda: None))
assert watch()
tkernel.unregister("visit")
assert not watch()
with raises(tkernel.NotFoundError, "no callback is registered as 'visit'"):
    visit(a, 0, 0)
with raises(tkernel.NotFoundError, "no callback is registered as 'visit'"):
    tkernel.unregister("visit")
with raises(tkernel.ArgumentError, "a callback must be callable, but got int"):
    tkernel.register("visit", 3)

# Callbacks, modules and shared tensors that are still there do not trouble the exit.
fresh("""
import numpy, tkernel
tkernel.register("kept", print)
module, shared = tkernel.compile("add.mlir"), numpy.from_dlpack(tkernel.empty(3))
on_gpu = tkernel.empty(3, device="cuda")
module(shared, shared, shared)
""")
