"""The compiler splits a long depth among blocks by itself, with no atomics, and is right."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import tk
from numpy.testing import assert_array_equal


def factors(*shape, low=-3):
    return tk.numbers(*shape, dtype=dtype, low=low, high=4)


def wide(array):
    return array.astype(np.float32)


def test_decode(kernel):
    x, w, b, y = factors(13, 5003), factors(44, 5003), tk.numbers(44), tk.poison(13, 44)
    kernel(x, w, b, y)
    assert_array_equal(y, np.maximum(wide(x) @ wide(w).T + b, 0))


def test_weight_gradient(kernel):
    for depth in (0, 5, 4099):
        x, g, w = factors(depth, 24, low=0), factors(depth, 40, low=1), factors(24, 40)
        expected = (wide(w) + wide(x).T @ wide(g)).astype(dtype)
        kernel(x, g, w)
        assert_array_equal(w, expected)


def test_convolution(kernel):
    x, k, y = factors(5, 6, 648), factors(3, 3, 648, 24), tk.poison(3, 4, 24)
    kernel(x, k, y)
    windows = np.lib.stride_tricks.sliding_window_view(wide(x), (3, 3), (0, 1))
    assert_array_equal(y, np.einsum("yxcrs,rscf->yxf", windows, wide(k)))


def test_shortest_paths(kernel):
    a, b = (tk.numbers(*s, dtype=dtype, low=1, high=999) for s in ((2, 17, 1501), (2, 1501, 20)))
    c = factors(2, 17, 20)
    kernel(a, b, c)
    assert_array_equal(c, (a[..., None] + b[:, None]).min(2))


def test_short_depth(kernel):
    a, b, c = factors(16, 6144), factors(6144, 32), factors(16, 32)
    a[:, 6100:], b[6100:] = np.nan, np.inf
    kernel(a, b, c)
    assert_array_equal(c, (wide(a[:, :6100]) @ wide(b[:6100])).astype(dtype))


def check_schedules(text, target, dtype):
    command = ["tk-opt", f"--tk-auto-schedule=target={target}"]
    printed = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    schedules = dict(re.findall(r"tk\.schedule @(\w+)(.*?)\n  }", printed, re.DOTALL))
    assert len(schedules) == 5, printed
    for name, schedule in schedules.items():
        assert re.search(r"tk\.rfactor \S+ total", schedule), (target, name, schedule)
        has_units = dtype == np.float16 and ":" in target and name != "shortest_paths"
        assert ("tk.tensorize" in schedule) == has_units, (target, name, schedule)
    assert 'tk.compute_at "Y"' in schedules["decode"], schedules["decode"]


HALVES = Path(sys.argv[1]).read_text()
FLOATS = re.sub(r"arith\.extf (%\w+) : f16 to f32", r"arith.bitcast \1 : f32 to f32", HALVES)
FLOATS = FLOATS.replace("f16", "f32")
CASES = [(np.float16, HALVES, device) for device in ("sim-cuda", "sim-gfx942")]
CASES += [(np.float32, FLOATS, device) for device in sys.argv[2:] or ("sim-cuda", "vulkan")]
for dtype, text, device in CASES:
    check_schedules(text, tk.SETUPS[device][1], dtype)
    module = tk.Module(text, device)
    assert device != "sim-cuda" or not re.search(rb"\b(atom|red)\.", module.code)
    # A tensor starts one element after its guard, so the first of these aligns it.
    for tk.GUARD_ELEMENTS in (79, 80) if (dtype, text, device) == CASES[0] else (79,):
        tk.run_tests(sys.argv[1], globals(), lambda _, module=module: module)
