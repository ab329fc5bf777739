"""Draws attentions, and compares them with NumPy.

Usage: property.py FIRST_SEED COUNT [DEVICE]...
"""

import sys

import tk
from numpy.testing import assert_allclose
from random_attention import Attention

TOLERANCES = {"f16": 4e-3, "f32": 2e-5, "f64": 1e-12}


def check(seed, device):
    case = Attention(seed, is_gpu=device != "cpu")
    arguments = case.arguments()
    answers = case.answers(*arguments)
    tk.Module(case.source, device)(*arguments)
    for got, answer in zip(arguments[4:6], answers, strict=True):
        assert_allclose(got, answer, TOLERANCES[case.stored], TOLERANCES[case.stored])


first, count = map(int, sys.argv[1:3])
devices = sys.argv[3:] or ["cpu", "sim-cuda", "cpu", "vulkan", "cpu", "sim-gfx942", "opencl"]
failures = 0
for seed in range(first, first + count):
    device = devices[seed % len(devices)]
    print(f"seed {seed} on {device}", flush=True)
    try:
        check(seed, device)
    except (AssertionError, tk.Refused) as error:
        print(f"FAILED: seed {seed} on {device}: {error}")
        failures += 1
sys.exit(failures > 0)
