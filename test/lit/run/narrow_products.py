"""Quantized and 16-bit products give exact results, and read nothing outside their tensors.

usage: narrow_products.py FIRST_SEED COUNT TARGET
"""

import sys

import quantized
import tk
from fenced import fenced

first, count = map(int, sys.argv[1:3])
tk.SETUPS["chosen"] = tk.SETUPS.get(sys.argv[3], ("cpu", sys.argv[3]))


def load(source):
    module = tk.Module(source, "chosen")

    def call(*arrays):
        for at_end in (True, False):
            copies = [fenced(array, at_end) for array in arrays]
            module.call_in_place(*copies)
        arrays[-1][...] = copies[-1]

    return call if tk.SETUPS["chosen"][0] == "cpu" else module


quantized.check(load, range(first, first + count))
