"""What fusing attention promises: one kernel, no stored scores, no work on masked tiles."""

import json
import os
import re

import numpy as np
from harness import result, run, same, save, write

with open("flash_attention.mlir") as file:
    DYNAMIC = file.read()
MASKS = """%all = arith.constant true
%gap = arith.subi %own, %s : index
%near = arith.constant 65 : index
%is_near = arith.cmpi slt, %gap, %near : index
%both = arith.andi %sees, %is_near : i1
%back = arith.subi %s, %own : index
%distance = arith.maxsi %gap, %back : index
%band = arith.cmpi slt, %distance, %near : index
%zero = arith.constant 0.0 : f32
%lower = arith.select %sees, %scale, %zero : f32
%tril = arith.cmpf une, %lower, %zero : f32
"""
# How many keys each tile of 64 rows takes, of 192.
KEYS = {
    "%all": 192 * 3,
    "%sees": 64 + 128 + 192,
    "%tril": 64 + 128 + 192,
    "%both": 64 + 128 + 128,
    "%band": 128 + 192 + 128,
}
WHERE = """%start = memref.load %Starts[%t] : memref<70xi32>
    %first = arith.index_cast %start : i32 to index
    %follows = arith.cmpi sge, %s, %first : index
    %precedes = arith.cmpi slt, %s, %end : index
    %sees = arith.andi %follows, %precedes : i1
    tk.where %sees
    %x = memref.load %X[%t, %s] : memref<70x70xf32>"""
WEIGHT = """%most = memref.load %top[%t] : memref<70xf32>
    %gap = arith.subf %x, %most : f32
    %weight = math.exp %gap : f32"""
RANGES = f"""!T = memref<70x16xf32>
func.func @f(%Q: !T, %K: !T, %V: !T, %Starts: memref<70xi32>, %Y: !T) {{
  %end = arith.constant 65 : index
  %X = tk.alloc : memref<70x70xf32>
  %top = tk.alloc : memref<70xf32>
  %sum = tk.alloc : memref<70xf32>
  tk.compute "X" %X[%t, %s] reduce add(%d in 16) : memref<70x70xf32> {{
    %q = memref.load %Q[%t, %d] : !T
    %k = memref.load %K[%s, %d] : !T
    %product = arith.mulf %q, %k : f32
    tk.yield %product : f32
  }}
  tk.compute "top" %top[%t] reduce max(%s in 70) : memref<70xf32> {{
    {WHERE}
    tk.yield %x : f32
  }}
  tk.compute "sum" %sum[%t] reduce add(%s in 70) : memref<70xf32> {{
    {WHERE}
    {WEIGHT}
    tk.yield %weight : f32
  }}
  tk.compute "Y" %Y[%t, %d] reduce add(%s in 70) : !T {{
    {WHERE}
    {WEIGHT}
    %divisor = memref.load %sum[%t] : memref<70xf32>
    %share = arith.divf %weight, %divisor : f32
    %v = memref.load %V[%s, %d] : !T
    %product = arith.mulf %share, %v : f32
    tk.yield %product : f32
  }}
  return
}}"""


def static(tokens, mask="%sees"):
    """The example with four heads of that many tokens."""
    source = re.sub(r' \{tk.shape = "[^"]*"\}', "", DYNAMIC).replace(
        "select %sees", f"select {mask}"
    )
    source = re.sub(r"(%[KV]\S*[^\n%]*?(?:%g, %s, %d\] )?: )!Queries", r"\1!Keys", source)
    source = source.replace("tk.dim %K[1] : !Queries", "tk.dim %K[1] : !Keys")
    source = source.replace("%dot = memref", f"{MASKS}%dot = memref")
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
    for mask, keys in KEYS.items():
        command = f"tk-run {static(192, mask)} --device=sim --target={chip} --profile --json"
        (kernel,) = json.loads(run(command))["kernels"]
        assert kernel["matrix_instructions"] == 4 * 64 * keys * 64 * 2 // each, (chip, mask, kernel)
        assert len(kernel["buffers"]) == 4, kernel["buffers"]  # Q, K, V and Y

# Where each row loads its own range of keys, rows still share tiles. What none sees may be NaN.
write("ranges.mlir", RANGES)
starts = np.int32(np.arange(70) // 30 * 30)
rng = np.random.default_rng(0)
q, k, v = np.float32(rng.normal(size=(3, 70, 16)))
sees = (np.arange(70) >= starts[:, None]) & (np.arange(70) < 65)
weights = np.exp(q @ k.T) * sees
wanted = weights @ v / weights.sum(1, keepdims=True)
v[65:] = np.nan
save(q=q, k=k, v=v, starts=starts)
for device in "", "--device=sim --target=cuda:sm_80":
    command = f"tk-run ranges.mlir q.npy k.npy v.npy starts.npy _ {device}"
    assert len(json.loads(run(f"{command} --profile --json"))["kernels"]) == 1
    np.testing.assert_allclose(result(command, 4), wanted, atol=1e-5)

# A result does not depend on the number of threads.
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
