# RUN: %venv %s %t
"""An index from data is checked, and its failure names the line of Python."""

import inspect

import numpy as np
import tkernel
from harness import same
from support import raises, ramp
from tkernel import compute, kernel, placeholder, where

Table, Ids = placeholder("Table", "rows"), placeholder("Ids", "n", "i32")
LINE = inspect.stack()[0].lineno + 4


def look_up(i):
    return Table[Ids[i]]


def guarded(i):
    return where(Ids[i] >= 0, look_up(i), -1)


kernels = [
    kernel("checked", [Table, Ids, compute("Y", "n", look_up)]),
    kernel("guarded", [Table, Ids, compute("Y", "n", guarded)]),
    kernel("stage", [Table, Ids, compute("Y", "n", look_up, unchecked=True)]),
    kernel("whole", [Table, Ids, compute("Y", "n", guarded)], unchecked=True),
]
module = tkernel.compile(kernels, ["cpu", "cuda"])
memory = ramp(16)


def call(name, ids, device="cpu"):
    """On the CPU the table has room after it, so an unchecked index just past it is harmless."""
    y = tkernel.empty(len(ids), "f32", device)
    table = memory[:8] if device == "cpu" else tkernel.tensor(memory[:8], device)
    module[name](table, tkernel.tensor(np.int32(ids), device), y)
    return y.numpy()


for device in ("cpu", "cuda"):
    same(call("checked", [7, 0], device), np.float32([7, 0]))
    same(call("guarded", [7, -5], device), np.float32([7, -1]))
    for name, ids in (("checked", [0, 8]), ("checked", [-1, 0]), ("guarded", [-1, 8])):
        with raises(tkernel.ArgumentError, f"gathers.py:{LINE}", "Table"):
            call(name, ids, device)
for name in ("stage", "whole"):
    same(call(name, [0, 8]), np.float32([0, 8]))
