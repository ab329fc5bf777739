# RUN: %python %s %t
"""The tuner tries the cost model's candidates, on stages as the source has written them."""

import re
from pathlib import Path

import numpy as np
import tk
from harness import execute, write
from tuning import Tuning

SUMS = """
func.func @f(%X: memref<?x?xf32> {tk.shape = "R,C"}, %Y: memref<?xf32> {tk.shape = "C"}) {
  %R = tk.dim %X[0] : memref<?x?xf32>
  tk.compute "Y" %Y[%c] reduce add(%r in %R) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    tk.yield %x : f32
  }
  return
}
"""

# Each is a whole schedule with no variants, which is right for other sizes too.
wide = Tuning(SUMS, "cpu", "f", [(50, 4000), (4000,)])
assert wide.current == wide.start and wide.ranks >= 4
best = [wide.ranked(rank) for rank in range(4)]
assert len(set(best)) > 1 and not any("tk.variant" in schedule for schedule in best), best
for schedule in best:
    x, y = tk.numbers(37, 21), tk.poison(21)
    tk.Module(SUMS + schedule, "cpu")(x, y)
    np.testing.assert_array_equal(y, x.sum(0))

# The order is that of the call's own extents.
assert Tuning(SUMS, "cpu", "f", [(200_000, 1), (1,)]).ranked(0) != best[0]
gpu = Tuning(SUMS, "vulkan", "f", [(50, 4000), (4000,)])
assert gpu.ranks == 1 and gpu.ranked(0) == gpu.start

# The graph would drop the axes of extent 1, and give each stage a function of its own.
A, B = "memref<1x40x24xf32>", "memref<1x24x1xf32>"
APART = f"""
func.func @f(%X: {A}, %Y: {A}, %Z: {B}) {{
  tk.compute "Y" %Y[%n, %r, %c] : {A} {{
    %x = memref.load %X[%n, %r, %c] : {A}
    %y = arith.negf %x : f32
    tk.yield %y : f32
  }}
  tk.compute "Z" %Z[%n, %c, %u] reduce add(%r in 40) : {B} {{
    %x = memref.load %X[%n, %r, %c] : {A}
    tk.yield %x : f32
  }}
  return
}}
"""
apart = Tuning(APART, "cpu", "f", [(1, 40, 24), (1, 40, 24), (1, 24, 1)])
assert apart.current == 'tk.schedule @f for "cpu" {\n}', apart.current
assert tk.compile_source(APART + apart.current, "cpu", "s") == tk.compile_source(APART, "cpu", "s")
changed = apart.neighbours(apart.start, range(10))[0]
for schedule in (apart.start, apart.ranked(1), changed):
    assert '"Y"' in schedule and '"Z"' in schedule, schedule
    x, y, z = tk.numbers(1, 40, 24), tk.poison(1, 40, 24), tk.poison(1, 24, 1)
    tk.Module(APART + schedule, "cpu")(x, y, z)
    np.testing.assert_array_equal(y, -x)
    np.testing.assert_array_equal(z.ravel(), x.sum(1).ravel())

# Whichever wins, what tk-run prints can be pasted, and it says when that is empty.
write("apart.mlir", APART)
done = execute("tk-run apart.mlir --tune 0.5")
assert re.search(rf"tune: tried \d+ of the cost model's {apart.ranks} candidates\n", done.stderr)
words = "tune: the start rearranges stages, which naming them would stop, so this adds no directive"
assert (words in done.stderr) == (apart.current in done.stdout.decode()), done
write("pasted.mlir", Path("apart.mlir").read_bytes() + done.stdout)
assert execute("tk-run pasted.mlir --check").returncode == 0
