# RUN: %venv %s %t
"""The ways in which 4-bit and 8-bit elements reach a call, and an export of one."""

import ml_dtypes
import numpy as np
import tkernel
from fenced import fenced
from harness import same
from support import raises
from tkernel import ArgumentError, compute, kernel, placeholder

W, k = placeholder("W", ("N", "K"), "u4"), tkernel.reduce_axis("k", "K")
S = placeholder("S", ("N",), "float8_e5m2")
total = compute("total", ("N",), lambda n: tkernel.sum(W[n, k] * S[n], axis=k))
flipped = compute("flipped", W.shape, lambda n, j: ~W[n, j])
module = tkernel.compile(kernel("f", [W, S, total, flipped]))
module.export("f.so")
assert [p.dtype for p in module["f"].parameters] == ["i4", "f8E5M2", "f32", "i4"]
s = np.array([1, -0.5, 4], ml_dtypes.float8_e5m2)


def packed(w):
    return w[:, ::2] | w[:, 1::2] << 4


# Arrays of ml_dtypes have a byte for each element, and any strides.
for columns, function in ((7, module), (70, tkernel.load("f.so"))):
    w = np.random.default_rng(0).integers(0, 16, (3, columns), "u1")
    sums, room = np.empty(3, "f4"), np.zeros((columns, 3), ml_dtypes.uint4)
    function(w.astype(ml_dtypes.uint4), s, sums, room.T)
    same(sums, w.sum(1).astype("f4") * s.astype("f4"))
    same(room.T.astype("u1"), 15 - w)

# Packed bytes are shared, and nothing beside them is touched.
for columns, at_end in ((2, True), (34, True), (70, True), (70, False)):
    part = w[:, :columns]
    given, result = fenced(packed(part), at_end), fenced(packed(part), at_end)
    pairs = tkernel.from_dlpack(result, "u4")
    module(tkernel.from_dlpack(given, "u4"), s, sums, pairs)
    same(sums, part.sum(1).astype("f4") * s.astype("f4"))
    same(result, packed(15 - part))
assert (pairs.dtype, pairs.shape) == ("u4x2", (3, 35))
same(pairs.numpy().astype("u1").reshape(3, 70), 15 - w)

own = tkernel.tensor(w.astype(ml_dtypes.uint4))
assert (own.dtype, own.shape) == ("u4", (3, 70))
module["f"].bind(W=own)(s, sums, pairs)
same(sums, w.sum(1).astype("f4") * s.astype("f4"))

with raises(ArgumentError, "expected elements of i4, but got u8"):
    module(packed(w), s, sums, pairs)
with raises(ArgumentError, "expected stride 1, between pairs, to be 1, but got 2"):
    module(tkernel.from_dlpack(w[:, ::2], "u4"), s, sums, own)
with raises(ArgumentError, "it is written, but overlaps argument 0 (W)"):
    rows = np.zeros((4, 35), "u1")
    module(tkernel.from_dlpack(rows[:3], "u4"), s, sums, tkernel.from_dlpack(rows[1:], "u4"))
with raises(ArgumentError, "it is written, but the array is read-only"):
    module(own, s, sums, tkernel.from_dlpack(room.T))
with raises(ArgumentError, "only a packed copy of it could be bound; bind a tkernel.tensor"):
    module["f"].bind(flipped=room.T)
with raises(ArgumentError, "elements of f32 cannot be taken as i4, which has another width"):
    tkernel.from_dlpack(sums, "i4")
with raises(ArgumentError, "a tkernel.Tensor keeps its type; give dtype with the array itself"):
    tkernel.from_dlpack(own, "i4")

V = placeholder("V", (3, 2), "i4", strided=True)
first = tkernel.compile(kernel("first", [V, compute("Y", (), lambda: V[0, 0].astype("f32"))]))
with raises(ArgumentError, "4-bit elements cannot have a negative stride"):
    first(tkernel.from_dlpack(rows[2::-1, :1], "i4"), np.empty((), "f4"))
