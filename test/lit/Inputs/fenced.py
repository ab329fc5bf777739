"""Arrays that a kernel cannot read past without a fault."""

import ctypes as c
import mmap

import numpy as np


def fenced(values, at_end=True):
    """A copy that ends where an unreadable page starts, or starts where one ends."""
    page = mmap.PAGESIZE
    room = -(-values.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for fence in (0, page + room):
        assert (
            c.CDLL(None).mprotect(c.c_void_p(memory.ctypes.data + fence), c.c_size_t(page), 0) == 0
        )
    start = page + (room - values.nbytes if at_end else 0)
    array = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array
