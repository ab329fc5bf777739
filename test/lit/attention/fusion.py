"""What fusing attention promises: one kernel, no stored scores, no work on masked tiles."""

import json
import os
import re

import numpy as np
from harness import result, run, same, save, write

with open("flash_attention.mlir") as file:
    DYNAMIC = file.read()


def static(tokens, mask="%sees"):
    """The example with four heads of that many tokens."""
    source = re.sub(r' \{tk.shape = "[^"]*"\}', "", DYNAMIC).replace(
        "select %sees", f"select {mask}"
    )
    source = re.sub(r"(%[KV]\S*[^\n%]*?(?:%g, %s, %d\] )?: )!Queries", r"\1!Keys", source)
    source = source.replace("tk.dim %K[1] : !Queries", "tk.dim %K[1] : !Keys")
    window = "%gap = arith.subi %own, %s : index\n%near = arith.constant 40 : index\n"
    window += (
        "%is_near = arith.cmpi slt, %gap, %near : index\n%both = arith.andi %sees, %is_near : i1\n"
    )
    source = source.replace("%dot = memref", f"{window}%all = arith.constant true\n%dot = memref")
    types = f"!Queries = memref<4x{tokens}x64xf16>\n!Keys = memref<1x{tokens}x64xf16>"
    write("static.mlir", source.replace("!Queries = memref<?x?x64xf16>", types))
    return "static.mlir"


# No buffer of a CPU's call grows with the square of the length.
lowered = run(f"tk-opt {static(8192)} --tk-to-gpu=target=cpu")
assert lowered.count("gpu.launch_func") == 1, lowered
assert max(map(int, re.findall(r"memref<(\d+)x", lowered))) == 4 * 8192 * 64

# Both products run on the matrix units, for the tiles that the mask leaves. The simulator would
# report a race.
for chip, each in ("cuda:sm_80", 16 * 8 * 16), ("rocm:gfx942", 16**3):
    for mask, keys in ("%all", 192 * 3), ("%sees", 64 + 128 + 192), ("%both", 64 + 128 + 128):
        command = f"tk-run {static(192, mask)} --device=sim --target={chip} --profile --json"
        (kernel,) = json.loads(run(command))["kernels"]
        assert kernel["matrix_instructions"] == 4 * 64 * keys * 64 * 2 // each, (chip, mask, kernel)
        assert len(kernel["buffers"]) == 4, kernel["buffers"]  # Q, K, V and Y

# A result does not depend on the number of threads.
rng = np.random.default_rng(0)
save(
    **{
        name: np.float16(rng.normal(size=(heads, 500, 64)))
        for name, heads in zip("qkv", (4, 1, 1), strict=True)
    }
)
run(f"tk-translate {static(500, '%both')} -o window.tkm")
first, second = (
    result("tk-run window.tkm q.npy k.npy v.npy _", 3, env=os.environ | {"TK_NUM_THREADS": threads})
    for threads in ("1", "13")
)
same(first, second)
