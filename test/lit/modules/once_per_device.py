# RUN: env LD_LIBRARY_PATH=%doubles %python %s
"""A tk.once is done for each device whose memory it writes, and otherwise for all at once."""

import ctypes as c

import numpy as np
import tk
from callbacks import registered

SOURCE = """
memref.global "private" @table : memref<i32> = dense<0>
func.func @argument(%A: memref<i32>, %B: memref<i32>) {
  tk.once {
    tk.once {
      %a = memref.load %A[] : memref<i32>
      %b = memref.load %B[] : memref<i32>
      %sum = arith.addi %a, %b : i32
      memref.store %sum, %B[] : memref<i32>
    }
  }
  return
}
func.func @state(%A: memref<i32>, %B: memref<i32>) {
  %table = memref.get_global @table : memref<i32>
  tk.once {
    %a = memref.load %A[] : memref<i32>
    memref.store %a, %table[] : memref<i32>
  }
  %kept = memref.load %table[] : memref<i32>
  memref.store %kept, %B[] : memref<i32>
  return
}
func.func @handle(%A: memref<i32>, %B: memref<i32>) {
  %slot = tk.static_handle : !llvm.ptr
  %zero = arith.constant 0 : i32
  memref.store %zero, %B[] : memref<i32>
  tk.once {
    tk.call "create"() : () -> ()
    %a = memref.load %A[] : memref<i32>
    llvm.store %a, %slot : i32, !llvm.ptr
  }
  %kept = llvm.load %slot : !llvm.ptr -> i32
  memref.store %kept, %B[] : memref<i32>
  return
}"""


def twice_on_each_gpu(module, function):
    """Gives B after each call. Call n has n in A, and starts with 0 in B."""
    results = []
    for n, name in enumerate(("cuda:0", "cuda:1") * 2, 1):
        module.device = c.c_void_p()
        tk.checked("tk_device_open", name.encode(), c.byref(module.device))
        out = np.array(0, np.int32)
        module(np.array(n, np.int32), out, function=function)
        results.append(int(out))
    return results


def check(host):
    module, created = tk.Module(SOURCE, "cuda", host), []
    assert twice_on_each_gpu(module, "argument") == [1, 2, 0, 0]
    assert twice_on_each_gpu(module, "state") == [1, 2, 1, 2]
    with registered(create=lambda: created.append(True)):
        assert twice_on_each_gpu(module, "handle") == [1, 1, 1, 1]
    assert len(created) == 1


check(None)
check("llvm")
