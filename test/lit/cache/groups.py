# RUN: env PYTHONPATH=%S/Inputs:$PYTHONPATH %python %s %t
"""Groups are lowered as jobs, on several threads and through the cache."""

from pathlib import Path

import numpy as np
from caching import entries, layers, translate
from harness import execute, result, same, save, write

# --- The bytes depend neither on the threads nor on the cache. ---

model = layers(*range(2, 14))
for options in ("--target=cpu", "--target=cuda -g"):
    plain, counts = translate(model, f"{options} --no-cache", TK_NUM_THREADS="1")
    assert counts == (12, 0), counts
    assert translate(model, options, TK_NUM_THREADS="3") == (plain, (12, 0))
    assert translate(model, options, TK_NUM_THREADS="2") == (plain, (0, 12))

# --- An edit compiles what it has changed, wherever the rest has moved and however it is named. ---

for options in ("--target=cpu", "--target=cuda -g"):
    for edited, compiled in (
        (layers(2, 3, 50, 5), 1),
        ("\n\n" + layers(60, 2, 3, 4, prefix="renamed"), 1),
        (layers(5, 4, 3, 2).replace("@main", "@other"), 0),
    ):
        module, counts = translate(edited, options)
        assert counts == (compiled, 4 - compiled), counts
        assert module == translate(edited, f"{options} --no-cache")[0]

# --- A message names the line where its op stands now. ---

# tk-run schedules the group in one job, and lowers it in another.
embedding = Path("embedding.mlir").read_text()
save(table=np.zeros((2, 2), np.float32), tokens=np.array([2], np.int32))
for blank_lines, counts in ((0, "2 compiled, 0"), (3, "0 compiled, 2")):
    write("moved.mlir", "\n" * blank_lines + embedding)
    printed = execute("tk-run moved.mlir table.npy tokens.npy _ --time").stderr
    assert f"the load at moved.mlir:{7 + blank_lines} went out of bounds" in printed, printed
    assert f"groups: {counts} from the cache" in printed, printed

# --- A schedule is part of the key. One that is refused is reported in the source's own terms. ---

SCHEDULE = 'tk.schedule @main {{\n  %i, %k = tk.loops "{}"\n  %o, %l = tk.split %i by {}\n}}\n'
for factor, counts in ((4, (1, 0)), (8, (1, 0)), (4, (0, 1))):
    assert translate(layers(2) + SCHEDULE.format("layer1", factor))[1] == counts
before = entries()
write("wrong.mlir", layers(2) + SCHEDULE.format("absent", 4))
printed = execute("tk-translate wrong.mlir -o wrong.tkm").stderr
assert printed.startswith('wrong.mlir:13:12: error: @main has no stage "absent"'), printed
assert printed.count("has no stage") == 1 and entries() == before

# --- Weights stay out of jobs. ---

WEIGHTED = """func.func @f(%Y: memref<4096xi32>,
             %W: memref<4096xi32> {{tk.constant = dense<{}> : tensor<4096xi32>}}) {{
  tk.compute "Y" %Y[%i] : memref<4096xi32> {{
    %w = memref.load %W[%i] : memref<4096xi32>
    %y = memref.load %Y[%i] : memref<4096xi32>
    %s = arith.addi %w, %y : i32
    tk.yield %s : i32
  }}
  return
}}
"""
save(zeros=np.zeros(4096, np.int32))
for step in (3, 5):
    weights = step * np.arange(4096, dtype=np.int32)
    write("weighted.mlir", WEIGHTED.format(weights.tolist()))
    same(result("tk-run weighted.mlir zeros.npy", 0), weights)
    (entry,) = set(entries()) - set(before)
    assert entry.stat().st_size < weights.nbytes // 2
