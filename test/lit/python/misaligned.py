# RUN: %venv %s %t
"""An input at any address works, whoever lends it."""

import numpy as np
import tkernel
import tvm_ffi
from harness import copy_function, same
from support import ramp


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


module = tkernel.compile(copy_function("copy", "f64", 1, ", strided<[?]>"))
module.export("copy.so")
values = ramp(1000, dtype=np.float64)
records = np.zeros(1000, "i1,f8")
records["f1"] = values

for offset in (1, 4):
    memory = bytearray(bytes(offset) + values.tobytes())
    array = np.frombuffer(memory, np.float64, offset=offset)
    assert not array.flags.aligned
    for function, lender, expected in [
        (module, array, values),
        (module, array[::-3], values[::-3]),
        (module, memoryview(memory)[offset:].cast("d"), values),
        (module, OnlyDLPack(array), values),
        (module, tkernel.from_dlpack(array), values),
        (module, records["f1"], values),
        (tvm_ffi.load_module("./copy.so")["copy"], array, values),
    ]:
        y = np.zeros_like(expected)
        function(lender, y)
        same(y, expected)
    y = np.zeros_like(values[::-3])
    module["copy"].bind(X=array[::-3])(y)
    same(y, values[::-3])
