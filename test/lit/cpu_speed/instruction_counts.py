# RUN: env PYTHONPATH="$PYTHONPATH:%root:%S/Inputs" %python %s %t
"""A guard against losing speed: each case runs about as many instructions as the table says.

With --write after its folder, it rewrites the table. `make instruction-counts` does that.
"""

import sys

import programs
from counting import Kernels

from bench.cpu.drawn import draw

TABLE, MARGIN = programs.HERE.parent / "instruction_counts.txt", 1.1
SEED, COUNT = 1, 30

counts = {
    program.name: Kernels(program.source).call(program.tensors(), 1).work
    for program in [
        *programs.FIXED,
        *programs.NARROW,
        *map(programs.of_case, draw.several(SEED, COUNT)),
    ]
}
if sys.argv[2:] == ["--write"]:
    TABLE.write_text("".join(f"{count:11} {name}\n" for name, count in counts.items()))

rows = (line.split(maxsplit=1) for line in TABLE.read_text().splitlines())
table = {name: int(count) for count, name in rows}
assert table.keys() == counts.keys(), "the cases have changed: run `make instruction-counts`"
# A gain must enter the table too, or it could be lost again unnoticed.
changes = [
    f"{count / table[name]:.2f} times the table's {table[name]} instructions: {name}"
    for name, count in counts.items()
    if not table[name] / MARGIN <= count <= table[name] * MARGIN
]
assert not changes, "\n".join(["if these are meant, run `make instruction-counts`:", *changes])
