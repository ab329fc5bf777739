"""Random products, under random tensorized schedules or none: each is right on every device.

usage: property.py FIRST_SEED COUNT [DEVICE...]

Each seed runs on each device that is named. With none named, the seeds are dealt out among all.
Seeds from a million on are all left to the compiler's rules.
"""

import random
import sys

import numpy as np
import tk
from random_tiles import Product, loaded, schedule

tk.SETUPS |= {"sim-sm_90": ("sim", "cuda:sm_90"), "sim-gfx90a": ("sim", "rocm:gfx90a")}
WITH_UNITS = ("sim-cuda", "sim-gfx942", "sim-sm_90", "sim-gfx90a")
DEVICES = (*WITH_UNITS, "cpu", *WITH_UNITS, "vulkan", *WITH_UNITS, "sim-gfx1100")
FIRST_UNSCHEDULED = 1_000_000


def judge(product, text, device):
    module = tk.Module(text, device)
    # A tensor starts one element after its guard, so the first of these aligns it.
    for tk.GUARD_ELEMENTS in (79, 80):
        arguments = product.arguments()
        module(*arguments)
        np.testing.assert_array_equal(loaded(arguments[2]), product.expected())


def draw(rng, is_unscheduled):
    """The rules also get f32, and depths that are worth splitting."""
    if not is_unscheduled:
        product = Product(rng)
        return product, product.source() + (schedule(rng, product) if rng.random() < 0.85 else "")
    floats = {"element": "f32", "result": "f32", "widens_first": False}
    product = Product(rng, **(floats if rng.random() < 0.6 else {}))
    product.static |= {name for name in "MNK" if rng.random() < 0.7}
    product.sizes["K"] *= rng.choice([1, 1, 9, 16])
    return product, product.source()


def main(first, count, *devices):
    wrong = 0
    for seed in range(int(first), int(first) + int(count)):
        product, text = draw(random.Random(seed), seed >= FIRST_UNSCHEDULED)
        for device in devices or [DEVICES[seed % len(DEVICES)]]:
            print(f"seed {seed} on {device}", end="\r", file=sys.stderr, flush=True)
            try:
                judge(product, text, device)
            except (AssertionError, tk.Refused) as failure:
                wrong += 1
                print(f"seed {seed} on {device}, {product.sizes}: {failure}\n{text}", flush=True)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
