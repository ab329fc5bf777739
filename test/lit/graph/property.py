# RUN: env GALLIVM_PERF=nopt %python %s 0 60
"""Random models agree with NumPy, and their default schedules do little more arithmetic than they.

Usage: property.py FIRST_SEED COUNT
"""

import sys

import numpy as np
import tk
from arithmetic import check_growth
from random_models import Model

DEVICES = ["cpu"] * 4 + ["vulkan", "sim-cuda"]


def check(seed):
    model, device = Model(seed), DEVICES[seed % len(DEVICES)]
    results = [tk.poison(*r.shape) for r in model.results]
    tk.Module(model.text(), device)(model.input.array, *results)
    for got, result in zip(results, model.results, strict=True):
        np.testing.assert_allclose(got, result.array, rtol=1e-3, atol=1e-4 * abs(got).max() + 1e-5)
    # A GPU's tiles are larger than these models; growth.py counts its schedules.
    if device == "cpu":
        check_growth(model.text(), "cpu")


first, count = map(int, sys.argv[1:])
for seed in range(first, first + count):
    print("seed", seed, flush=True)
    check(seed)
