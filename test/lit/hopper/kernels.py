"""What the drawn cases leave out: who gets these kernels, extreme scores, and skipped keys."""

import json
import re

import numpy as np
import tk
from harness import run, write
from numpy.testing import assert_allclose, assert_array_equal
from quantized import to_bf16
from random_products import decode

A, B = "memref<200x72xf16>", "memref<72x100xf16, strided<[104, 1]>>"
C = "memref<200x100xf16, strided<[104, 1]>>"
PRODUCT = f"""
func.func @product(%A: {A}, %B: {B}, %C: {C}) {{
  tk.compute "C" %C[%i, %j] reduce add(%k in 72) : {C} {{
    %a = memref.load %A[%i, %k] : {A}
    %b = memref.load %B[%k, %j] : {B}
    %p = arith.mulf %a, %b : f16
    tk.yield %p : f16
  }}
  return
}}"""

# Only a user who names sm_90a gets its code.
write("product.mlir", PRODUCT)
for target in "cuda", "cuda:sm_90", "cuda:sm_100a", "cuda:sm_90a":
    schedule = run(f"tk-opt product.mlir --tk-choose-schedules=target={target}")
    assert ("tk.warpgroups" in schedule) == target.endswith("90a"), schedule

# Rows that end within 16 bytes keep what follows them. A call that TMA cannot take is right too.
# So is the IR from each point on the way.
a, b = tk.numbers(200, 72, dtype="f2", low=-2, high=3), tk.numbers(72, 104, dtype="f2")[:, :100]
for pipeline in None, "choose-schedules", "bind-threads", "to-gpu":
    source = run(f"tk-opt product.mlir --tk-{pipeline}=target=cuda:sm_90a") if pipeline else PRODUCT
    module = tk.Module(source, "sim-hopper")
    assert b"wgmma.mma_async" in module.code
    for is_aligned in True, False:
        c = tk.poison(200, 104, dtype="f2")[:, :100]
        module(a, b, c, is_aligned=is_aligned)
        assert_array_equal(c, a.astype(float) @ b)

# The example, static and in bf16, with its scale and its mask's value as parameters.
with open("flash_attention.mlir") as file:
    ATTENTION = re.sub(r' \{tk.shape = "[^"]*"\}', "", file.read()).replace("f16", "bf16")
T = 300
ATTENTION = ATTENTION.replace("?x?x64xbf16", f"1x{T}x64xbf16")
write("causal.mlir", ATTENTION)
ATTENTION = re.sub(r"  %(scale|masked) = .*\n", "", ATTENTION)
ATTENTION = ATTENTION.replace("%Y: !Queries", "%Y: !Queries, %scale: f32, %masked: f32")
q, k, v = (to_bf16(x) for x in np.random.default_rng(0).normal(size=(3, 1, T, 64)))
LOWEST = float(np.finfo(np.float32).min)


def attend(queries, scale, masked):
    x = np.float32(decode(queries)[0] @ decode(k)[0].T.astype(float)) * np.float32(scale)
    x = np.where(np.tri(T, dtype=bool), x, masked)
    weights = np.exp(x - x.max(1, keepdims=True))
    return weights @ decode(v)[0] / weights.sum(1, keepdims=True)


with_nan = to_bf16(np.where(np.arange(T)[:, None] == 290, np.nan, decode(q)))
for device in "sim-hopper", "sim-cuda":
    write("any.mlir", ATTENTION)
    nests = run(f"tk-opt any.mlir --tk-bind-threads=target={tk.SETUPS[device][1]}")
    module = tk.Module(nests, device)
    assert b"vote.sync" in module.code
    for queries, scale, masked in (
        (q, 0.125, -np.inf),
        (q, -0.125, -1e9),  # the greatest dot is then the least score
        (q, 0.0, LOWEST),
        (q, 1e9, -np.inf),  # a fused exponent would overflow
        (with_nan, 0.125, -np.inf),
    ):
        y = to_bf16(np.zeros((1, T, 64)))
        module(queries, k, v, y, scale, masked, is_aligned=True)
        assert_allclose(decode(y)[0], attend(queries, scale, masked), 1e-2, 1e-2)

# One kernel stores no scores, and each tile multiplies only the blocks that its mask leaves.
for chip, depth_steps in ("sm_90a", lambda keys: 4 + keys // 16), ("sm_80", lambda keys: keys):
    schedule = run(f"tk-opt causal.mlir --tk-choose-schedules=target=cuda:{chip}")
    rows, keys = map(int, re.search(r"tk.warpgroups .* \[(\d+), 64\] by (\d+)", schedule).groups())
    blocks = sum(-(-min(first + rows, T) // keys) for first in range(0, T, rows))
    profile = run(f"tk-run causal.mlir --device=sim --target=cuda:{chip} --profile --json")
    (kernel,) = json.loads(profile)["kernels"]
    assert kernel["matrix_instructions"] == blocks * rows // 16 * depth_steps(keys), kernel
    assert len(kernel["buffers"]) == 4 and kernel["bank_conflicts"] == 0, kernel
    # A row's results share one reciprocal, and none is stored alone.
    entries = run(f"tk-translate causal.mlir --target=cuda:{chip} --emit=ptx").split(".entry ")
    entry = next(entry for entry in entries if "vote.sync" in entry)
    assert entry.count("rcp.rn.f32") == 2 and "st.global.b16" not in entry
