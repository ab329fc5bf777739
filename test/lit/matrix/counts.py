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
# For each of the three variants, rows that are aligned and rows that are not.
LIMITS = (2000, 10000)
SIZES = [
    (24, 40, 328),
    (19, 35, 291),
    (72, 40, 328),
    (67, 35, 131),
    (136, 136, 328),
    (131, 137, 67),
]


def tile_of(directives):
    """Gives the block's rows and columns, the slice, and the depth of a part under split-K."""
    rows, columns, *depth = map(int, re.findall(r"tk.split %[ijk](?:_\d+)? by (\d+)", directives))
    if "total as" not in directives:
        return rows, columns, depth[0], None
    return rows, columns, int(re.search(r"tk.split %k_i\w* by (\d+)", directives)[1]), depth[0]


def compile_module(product, chip):
    """Gives the variants' tiles, smallest first. They start from few enough results to run."""
    write("product.mlir", product.source())
    scheduled = run(f"tk-opt product.mlir --tk-auto-schedule=target={chip}")
    limits = sorted(re.findall(r"variant %\w+, %\w+ below (\d+)", scheduled), key=int)
    for limit, lowered in zip(limits, LIMITS, strict=True):
        scheduled = scheduled.replace(f"below {limit} ", f"below {lowered} ")
    tiles = [tile_of(part) for part in scheduled.split("tk.loops") if "tk.tensorize" in part]
    assert len(tiles) == 3 and tiles[0][3] and tiles[2] == (128, 128, 32, None), scheduled
    write("product.mlir", scheduled)
    run(f"tk-translate product.mlir --target={chip} -o product.tkm")
    return tiles


def check_counts(kernel, chip, element, sizes, tile):
    (m, n, k), (rows, columns, depth, part) = sizes, tile
    each = 16**3 if "rocm" in chip else 16 * 8 * 16
    each //= 4 if (chip, element) == ("rocm:gfx90a", "f16") else 1  # it multiplies those in f32
    steps = math.ceil(k / part) * part // depth if part else math.ceil(k / depth)
    slices = math.ceil(m / rows) * math.ceil(n / columns) * steps
    assert kernel["matrix_instructions"] == slices * rows * columns * depth // each, kernel
    main = [loop for loop in kernel["loops"] if loop["matrix_instructions"]][-1]
    assert main["barriers"] == slices, main
    assert kernel["shared_requests"] > 0 and kernel["bank_conflicts"] == 0, kernel
    assert "cuda" in chip or kernel["spill_bytes"] == kernel["stack_bytes"] == 0, kernel


def check_ptx(chip):
    code = run("tk-run product.tkm --source")
    assert code.count("cp.async.cg") >= 4 and "ld.shared.b16" not in code
    large = [kernel for kernel in code.split(".entry") if "cp.async.cg" in kernel][-1]
    assert re.findall(r"st\.global\S*", large) == ["st.global.v4.b32"] * 16, large
    if shutil.which("ptxas"):
        write("product.ptx", code)
        report = run(f"sh -c 'ptxas -v -arch={chip[5:]} product.ptx -o product.cubin 2>&1'")
        assert set(re.findall(r"(\d+) bytes (?:spill|stack)", report)) == {"0"}, report


def check(chip, element, transposed):
    plain = dict.fromkeys(["batched", "strided", "shifted", "epilogue", "onto"], False)
    chosen = {"element": element, "result": element, "transposed": transposed, "static": set()}
    product = Product(random.Random(0), **plain, **chosen)
    tiles = compile_module(product, chip)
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
        tile = tiles[sum(sizes[0] * sizes[1] >= limit for limit in LIMITS)]
        kernel, *totals = json.loads(profile)["kernels"]
        assert len(totals) == bool(tile[3]), profile
        check_counts(kernel, chip, element, sizes, tile)
    if "cuda" in chip:
        check_ptx(chip)


if sys.argv[2:]:
    CASES = itertools.product(CHIPS, ["f16", "bf16"], LAYOUTS)
else:
    CASES = zip(CHIPS, ["bf16", "f16", "bf16", "f16"], LAYOUTS, strict=True)
for case in CASES:
    print(*case, flush=True)
    check(*case)
