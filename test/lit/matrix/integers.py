"""Products of bytes on CUDA: exact in the simulator, with the instructions that the chip has.

usage: integers.py FOLDER [all]

With `all`, every form of product runs at every size on both chips.
"""

import itertools
import json
import os
import re
import shutil
import sys

import numpy as np
from harness import run, same, save, write
from quantized import INTEGERS, integers

NO_PTXAS = os.environ | {"CUDA_HOME": "/nowhere"}
TILE = """
tk.schedule @product {
  %i, %j, %k = tk.loops "Y"
  %i_block, %row = tk.split %i by 32
  %j_block, %column = tk.split %j by 16
  %k_slice, %k_step = tk.split %k by 64
  tk.reorder %i_block, %j_block, %k_slice, %row, %column, %k_step
  tk.bind %i_block to blockIdx.y
  tk.bind %j_block to blockIdx.x
  tk.tensorize %row, %column, %k_step
  tk.cache_read "Y" arg 0 in shared at %k_slice as "As"
  tk.cache_read "Y" arg 1 in shared at %k_slice as "Bs"
  tk.layout "As" swizzle
  tk.layout "Bs" swizzle
}"""


def check(make, sizes, target, *instructions, dynamic="", schedule=""):
    """Gives the counts of the kernels that ran."""
    print(sizes, target, instructions, flush=True)
    case = make(*sizes, dynamic)
    write("product.mlir", case.source + schedule)
    run(f"tk-translate product.mlir --target={target} -o product.tkm")
    save(**{f"a{n}": array for n, array in enumerate(case.arrays)})
    files = " ".join(f"a{n}.npy" for n in range(len(case.arrays)))
    options = f"--device=sim --profile --json --save {len(case.arrays) - 1}=result.npy"
    profile = run(f"tk-run product.tkm {files} {options}", env=NO_PTXAS)
    same(np.load("result.npy"), case.expected)
    if "cuda" not in target:
        return []
    code = run("tk-run product.tkm --source")
    assert all(each in code for each in instructions), instructions
    if shutil.which("ptxas"):
        write("product.ptx", code)
        report = run(f"sh -c 'ptxas -v -arch={target[5:]} product.ptx -o product.cubin 2>&1'")
        assert set(re.findall(r"(\d+) bytes (?:spill|stack)", report)) == {"0"}, report
    return json.loads(profile)["kernels"]


MMA, AMPERE, TURING = "mma.sync.aligned.m16n8k32.row.col.s32.", "cuda:sm_80", "cuda:sm_75"
for make, types in (
    (INTEGERS["s8 by s8"], "s8.s8"),
    (integers("s8", "u8", layout="KN"), "s8.u8"),
):
    (kernel,) = check(make, (40, 48, 208), AMPERE, MMA + types, "ldmatrix", "cp.async.cg")
    assert kernel["matrix_instructions"] > 0 and kernel["bank_conflicts"] == 0, kernel
check(INTEGERS["u8 by u8 in [K, N]"], (19, 21, 131), AMPERE, MMA + "u8.u8")
check(INTEGERS["constant zero points"], (16, 16, 64), AMPERE, MMA)
check(INTEGERS["s8 by s8"], (19, 21, 70), TURING, "dp4a.s32.s32")
for target, *instructions in ((AMPERE, MMA + "u8.s8", "ldmatrix"), ("rocm:gfx942",)):
    check(integers("u8", "s8"), (35, 21, 131), target, *instructions, schedule=TILE)

# A row of whole words is read 16 bytes at a time, and any other still gives the exact sums.
GEMV, DP4A = integers("s8", "u8"), "dp4a.u32.s32"
(kernel,) = check(GEMV, (1, 5, 512), TURING, DP4A, dynamic="K")
assert kernel["global_requests"] == 5 * 3, kernel  # two loads and a store for each result
check(GEMV, (1, 5, 509), TURING, DP4A, dynamic="K")

if sys.argv[2:]:
    SIZES = [(1, 1, 300), (2, 40, 256), (70, 33, 131), (136, 136, 320)]
    for name, sizes, target in itertools.product(INTEGERS, SIZES, (AMPERE, TURING)):
        print(name)
        check(INTEGERS[name], sizes, target, dynamic="MNK" * (sizes[0] % 4 == 2))
