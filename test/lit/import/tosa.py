# RUN: %python %s %t %S/Inputs/tosa.mlir
"""What upstream lowers TOSA to, taken by the tools as it is, against NumPy."""

import sys

import numpy as np
from harness import refused, run, same, save, write
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from tk import numbers

LOWER = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith{include-apply-rescale},tosa-to-tensor"
write(
    "net.mlir",
    run(f"mlir-opt '{sys.argv[2]}' --pass-pipeline=builtin.module(func.func({LOWER}))"),
)
run("tk-translate net.mlir -o net.tkm")


def call(function, *arrays, results=1, options=""):
    """The results' extents come from the signature alone."""
    save(**{f"in{n}": array for n, array in enumerate(arrays)})
    words = [f"in{n}.npy" for n in range(len(arrays))] + ["_"] * results
    words += [f"--save {len(arrays) + n}=out{n}.npy" for n in range(results)]
    run(f"tk-run net.tkm --function {function} {options} {' '.join(words)}")
    return [np.load(f"out{n}.npy") for n in range(results)]


x, k, bias, dense = numbers(3, 8, 8, 3), numbers(4, 3, 3, 3), numbers(4), numbers(1, 64, 10)
scores, classes = call("classify", x, k, bias, dense, results=2)
windows = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
features = np.clip(np.einsum("nhwcrs,frsc->nhwf", windows, k) + bias, 0, 6)
pooled = features.reshape(3, 4, 2, 4, 2, 4).mean(axis=(2, 4))
same(scores, pooled.reshape(1, 3, 64) @ dense)
same(classes, scores.argmax(axis=2).astype(np.int32))

x = numbers(5, 70)
powers = np.exp(x - x.max(axis=1, keepdims=True))
assert_allclose(call("softmax", x)[0], powers / powers.sum(axis=1, keepdims=True), 1e-5)
run("tk-run net.mlir --function softmax --size arg0.0=3,arg0.1=100 --check")

x[1, [9, 50]], x[2] = np.nan, 4
same(call("argmax", x)[0], x.argmax(axis=1).astype(np.int32))

# An extent that is dynamic is broadcast if it turns out to be 1.
for left, right in [((4, 5), (4, 5)), ((1, 5), (4, 1)), ((4, 1), (1, 1))]:
    a, b = numbers(*left), numbers(*right)
    same(call("add", a, b)[0], a + b)
save(a=numbers(4, 5), b=numbers(3, 5))
refused("tk-run net.tkm --function add a.npy b.npy _", "do not match")

x, ids = numbers(1, 6, 4), np.array([[5, 0, 5]], np.int32)
moved = np.pad(np.tile(x[:, ids[0], ::-1][0, 1:].T, (1, 2)), [(1, 0), (0, 2)], constant_values=7)
same(call("rearrange", x, ids)[0], np.vstack([moved, np.arange(6, dtype=np.float32)[None]]))

x, k = numbers(1, 6, 6, 2, dtype=np.int8, low=-99, high=99), numbers(3, 3, 2, 1, dtype=np.int8)
windows = sliding_window_view(x.astype(np.int32) - 3, (3, 3), (1, 2))
sums = np.einsum("nhwcrs,rsc->nhwc", windows, k[..., 0]) + [100, -100]
scaled = np.clip(((sums + 8) >> 4) - 1, -128, 127).astype(np.int8)
same(call("quantized", x, k)[0], scaled.reshape(1, 2, 2, 2, 2, 2).max(axis=(2, 4)))

refused(
    f"tk-translate '{sys.argv[2]}' -o raw.tkm",
    "error: cannot import tosa.",
    "; lower it to linalg first",
)
