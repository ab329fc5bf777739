# RUN: %python %s %t 0 12
# RUN: %python %s %t 0 4 --sweeps
"""The property test's programs and schedules, from Metal source that is compiled as C++.

usage: drawn.py FOLDER FIRST_SEED COUNT [--sweeps]

COUNT is of the programs that have no f64.
"""

import itertools
import sys

import as_cpp
import host
import property
import tk

device, count = host.Device(as_cpp.Compiler(sys.argv[1])), int(sys.argv[3])
tk.Module = lambda text, _: device.load(text)
drawn = ((seed, *property.draw(seed)) for seed in itertools.count(int(sys.argv[2])))
right = 0
for seed, program, text in itertools.islice((d for d in drawn if "f64" not in d[2]), count):
    print("seed", seed, flush=True)
    right += property.judge(program, text, "metal") == "right"
assert right >= 0.7 * count, right
