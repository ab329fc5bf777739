"""Draws padded pooling windows and a tile for them, and compares with NumPy, bit for bit.

Usage: windows.py FIRST_SEED COUNT. The maxima meet NaNs and zeros of both signs.
"""

import random
import sys

import numpy as np
import tk
from fenced import fenced
from numpy.testing import assert_array_equal

PROGRAM = """
func.func @pool(%X: {source} {{tk.shape = "C,H,W"}}, %Y: {result} {{tk.shape = "C,P,Q"}}) {{
  %zero = arith.constant 0 : index
  %pad = arith.constant {pad} : index
  %stride = arith.constant {stride} : index
  %H = tk.dim %X[1] : {source}
  %W = tk.dim %X[2] : {source}
  %outside = arith.constant -2.0 : {type}
  tk.compute "Y" %Y[%c, %p, %q] reduce {kind}(%r in {size}, %s in {size}) : {result} {{
    %top = arith.muli %p, %stride : index
    %row = arith.addi %top, %r : index
    %y = arith.subi %row, %pad : index
    %left = arith.muli %q, %stride : index
    %column = arith.addi %left, %s : index
    %x = arith.subi %column, %pad : index
    %0 = arith.cmpi sge, %y, %zero : index
    %1 = arith.cmpi {last_row} : index
    %2 = arith.cmpi sge, %x, %zero : index
    %3 = arith.cmpi slt, %x, %W : index
    %rows = arith.andi %0, %1 : i1
    %columns = arith.andi %2, %3 : i1
    %inside = arith.andi %rows, %columns : i1
    %v = scf.if %inside -> {type} {{
      %pixel = memref.load %X[%c, %y, %x] : {source}
      scf.yield %pixel : {type}
    }} else {{
      scf.yield %outside : {type}
    }}
    tk.yield %v : {type}
  }}
  return
}}
tk.schedule @pool {{
  %c, %p, %q, %r, %s = tk.loops "Y"
  %ro, %ri = tk.split {rows} by {row_count}
  %lo, %li = tk.split {lanes} by {lane_count}
  tk.reorder {other}, %ro, %lo, %r, %s, %ri, %li
  {taps}
  tk.unroll %ri
  tk.vectorize %li
}}
"""


def pooled(x, shape, size, stride, pad, kind):
    """np.maximum may give either zero."""
    reach = [(0, 0)] + [(pad, n * stride + size) for n in shape[1:]]
    padded = np.pad(x, reach, constant_values=-2)
    view = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))
    view = view[:, ::stride, ::stride][:, : shape[1], : shape[2]]
    if kind == "add":
        return view.sum((3, 4)) + 0.0
    return np.where(np.signbit(view).all((3, 4)), -1, 1) * np.abs(view.max((3, 4)))


def run(seed):
    rng = random.Random(seed)
    size, stride = rng.choice([2, 3, 3, 5]), rng.choice([1, 1, 2, 3])
    pad, kind = rng.randint(0, size // 2), rng.choice(["max", "max", "add"])
    type, dtype = rng.choice([("f32", np.float32), ("f64", np.float64)])
    is_dynamic, tests_last_row = rng.random() < 0.6, rng.random() < 0.7

    def draw_shapes():
        source = [rng.randint(1, 9), rng.randint(size, 12), rng.randint(1, 36)]
        rows = (source[1] + pad * (1 + tests_last_row) - size) // stride + 1
        return source, [source[0], rows, max((source[2] + 2 * pad - size) // stride + 1, 1)]

    shapes = draw_shapes()
    types = ["x".join("???" if is_dynamic else map(str, shape)) for shape in shapes]
    other, rows, lanes = rng.choice(
        [("%c", "%p", "%q")] * 3 + [("%p", "%c", "%q"), ("%q", "%p", "%c")]
    )
    text = PROGRAM.format(
        source=f"memref<{types[0]}x{type}>", result=f"memref<{types[1]}x{type}>", type=type,
        size=size, stride=stride, pad=pad, kind=kind,
        last_row="slt, %y, %H" if tests_last_row else "sge, %y, %zero",
        other=other, rows=rows, lanes=lanes,
        row_count=rng.choice([1, 2, 3, 4]), lane_count=rng.choice([4, 7, 8, 16]),
        taps=rng.choice(["tk.unroll %r\n tk.unroll %s"] * (size < 5) * 3 + ["tk.unroll %s"]),
    )  # fmt: skip
    module = tk.Module(tk.lower_to_gpu(text, f"cpu:x86-64-v{3 + seed % 2}"), "cpu")
    values = np.array([-0.0, -0.0, -0.0, 0.0, -1, -3, -np.inf] * 9 + [1, 2, np.nan, -np.nan], dtype)
    for attempt in range(12):
        source, result = draw_shapes() if is_dynamic else shapes
        x = np.random.default_rng([seed, attempt]).choice(values, source)
        x = x if kind == "max" else tk.numbers(*source, dtype=dtype)
        y = fenced(tk.poison(*result, dtype=dtype), attempt % 2)
        module.call_in_place(fenced(x, attempt % 2), y)
        expected = pooled(x, result, size, stride, pad, kind)
        assert_array_equal(y, expected)
        assert_array_equal(np.signbit(y[y == 0]), np.signbit(expected[y == 0]))


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        print("seed", seed, flush=True)
        run(seed)
