"""The compiler's own schedule for f16 and bf16 products, by the simulator's counts.

usage: counts.py FOLDER [all]

Each chip gets one type and layout; with `all`, every one.
"""

import itertools
import json
import math
import os
import random
import re
import shutil
import sys

import numpy as np
from harness import run, save, write
from random_tiles import Product, loaded

NO_PTXAS = os.environ | {"CUDA_HOME": "/nowhere"}
CHIPS = ["cuda:sm_80", "cuda:sm_90", "rocm:gfx90a", "rocm:gfx942"]
LAYOUTS = [(False, True), (False, False), (True, True), (True, False)]
# Small tiles and large ones, with rows that are aligned and rows that are not.
SIZES = [(72, 40, 328), (67, 35, 131), (136, 136, 328), (131, 137, 67)]


def compile_module(product, chip):
    """Large tiles start from few enough results to simulate."""
    write("product.mlir", product.source())
    scheduled = run(f"tk-opt product.mlir --tk-auto-schedule=target={chip}")
    scheduled, count = re.subn(r"below \d{6,}", "below 10000", scheduled)
    assert count == 1 and scheduled.count("tk.tensorize") == 2, scheduled
    write("product.mlir", scheduled)
    run(f"tk-translate product.mlir --target={chip} -o product.tkm")


def check_counts(kernel, chip, element, sizes):
    m, n, k = sizes
    side = 128 if m * n >= 10000 else 64
    depth, each = (32, 16**3) if "rocm" in chip else (64, 16 * 8 * 16)
    each //= 4 if (chip, element) == ("rocm:gfx90a", "f16") else 1  # it multiplies those in f32
    depth = 32 if chip == "cuda:sm_80" and side == 128 else depth
    slices = math.ceil(m / side) * math.ceil(n / side) * math.ceil(k / depth)
    assert kernel["matrix_instructions"] == slices * side * side * depth // each, kernel
    main = [loop for loop in kernel["loops"] if loop["matrix_instructions"]][-1]
    assert main["barriers"] == slices, main
    assert kernel["shared_requests"] > 0 and kernel["bank_conflicts"] == 0, kernel
    assert "cuda" in chip or kernel["spill_bytes"] == kernel["stack_bytes"] == 0, kernel


def check_ptx(chip):
    code = run("tk-run product.tkm --source")
    assert code.count("cp.async.cg") >= 4 and "ld.shared.b16" not in code
    if shutil.which("ptxas"):
        write("product.ptx", code)
        report = run(f"sh -c 'ptxas -v -arch={chip[5:]} product.ptx -o product.cubin 2>&1'")
        assert set(re.findall(r"(\d+) bytes (?:spill|stack)", report)) == {"0"}, report


def check(chip, element, transposed):
    plain = dict.fromkeys(["batched", "strided", "shifted", "epilogue", "onto"], False)
    chosen = {"element": element, "result": element, "transposed": transposed, "static": set()}
    product = Product(random.Random(0), **plain, **chosen)
    compile_module(product, chip)
    for sizes in SIZES:
        product.sizes = dict(zip("MNK", sizes, strict=True))
        a, b, c, bias = (
            array.view(np.uint16) if element == "bf16" else array for array in product.arguments()
        )
        save(a=a, b=b, c=c, bias=bias)
        command = "tk-run product.tkm --device=sim a.npy b.npy c.npy bias.npy"
        profile = run(f"{command} --profile --json --save 2=result.npy", env=NO_PTXAS)
        got = np.load("result.npy").view(product.arguments()[2].dtype)
        np.testing.assert_array_equal(loaded(got), product.expected())
        (kernel,) = json.loads(profile)["kernels"]
        check_counts(kernel, chip, element, sizes)
    if "cuda" in chip:
        check_ptx(chip)


if sys.argv[2:]:
    CASES = itertools.product(CHIPS, ["f16", "bf16"], LAYOUTS)
else:
    CASES = zip(CHIPS, ["bf16", "f16", "bf16", "f16"], LAYOUTS, strict=True)
for case in CASES:
    print(*case, flush=True)
    check(*case)
