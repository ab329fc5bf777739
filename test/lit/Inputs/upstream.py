"""Calls what tk-run --check takes as the reference for an imported function."""

import ctypes as c

import numpy as np
import tk


class Facts(c.Structure):
    _fields_ = [
        ("is_imported", c.c_bool),
        ("obstacle", c.c_char_p),
        ("borrowed", c.c_char_p),
        ("sums_in_loops", c.c_bool),
    ]


tk.compiler.tk_reference_open.restype = c.c_void_p
tk.compiler.tk_reference_facts_of.restype = Facts
tk.compiler.tk_reference_call.restype = c.c_char_p


def words_of(value):
    if not isinstance(value, np.ndarray):
        return [value]
    strides = [stride // value.itemsize for stride in value.strides]
    return [value.ctypes.data, value.ctypes.data, 0, *value.shape, *strides]


class Reference:
    """Takes arrays, which it updates in place, and integers."""

    def __init__(self, text, function="main"):
        self.data = text.encode()
        source = tk.Source(b"kernel.mlir", self.data, len(self.data))
        opened = tk.compiler.tk_reference_open(c.byref(source), function.encode(), False)
        self.handle = c.c_void_p(opened)
        self.facts = tk.compiler.tk_reference_facts_of(self.handle)
        if self.facts.obstacle:
            raise tk.Refused(self.facts.obstacle.decode())

    def __del__(self):
        tk.compiler.tk_reference_close(self.handle)

    def __call__(self, *values):
        words = [word for value in values for word in words_of(value)]
        failure = tk.compiler.tk_reference_call(self.handle, tk.int64s(words))
        if failure:
            raise tk.Refused(failure.decode())
