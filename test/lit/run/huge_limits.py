"""A guard means what it says, even where a scalar or a loaded index in it is near 2^63."""

import itertools
import operator

import numpy as np
import tk
from random_indices import wrap

# Each has %x and %y compared; and gives those two, and the sum if there is one.
FORMS = {
    "%x = arith.addi %i, %zero : index\n%y = arith.addi %v, %zero": lambda i, v: (i, v, 0),
    "%x = arith.addi %i, %v : index\n%y = arith.addi %n, %zero": lambda i, v: (i + v, 50, i + v),
    "%x = arith.subi %i, %v : index\n%y = arith.addi %n, %zero": lambda i, v: (i - v, 50, i - v),
    "%x = arith.addi %v, %i : index\n%y = arith.addi %v, %zero": lambda i, v: (v + i, v, v + i),
    "%x = arith.minsi %i, %v : index\n%y = arith.addi %i, %zero": lambda i, v: (min(i, v), i, 0),
}
SOURCES = {"scalar": "arith.addi %s, %zero : index", "data": "memref.load %P[] : memref<index>"}
PREDICATES = {"slt": operator.lt, "sge": operator.ge}
CASES = list(itertools.product(FORMS, SOURCES, PREDICATES, ["", "vectorize"]))
KERNEL = """
func.func @f{}(%Y: memref<?xi32>, %P: memref<index>, %s: index) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %n = tk.dim %Y[0] : memref<?xi32>
  %v = {}
  tk.for %i in %n {} {{
    {} : index
    %holds = arith.cmpi {}, %x, %y : index
    scf.if %holds {{ memref.store %one, %Y[%i] : memref<?xi32> }}
  }}
  return
}}"""

kernels = (
    KERNEL.format(number, SOURCES[source], kind, form, predicate)
    for number, (form, source, predicate, kind) in enumerate(CASES)
)
module = tk.Module("".join(kernels), "cpu")
for number, (form, source, predicate, _) in enumerate(CASES):
    for v in -(2**63), 5 - 2**63, 60 - 2**63, -7, 3, 2**63 - 60, 2**63 - 20, 2**63 - 1:
        y, sides = np.zeros(50, np.int32), [FORMS[form](i, v) for i in range(50)]
        try:
            module(y, np.array(v), v, function=f"f{number}")
        except tk.Refused as refusal:
            assert "would overflow 64 bits" in str(refusal), refusal
            assert source == "scalar" and any(wrap(total) != total for *_, total in sides), refusal
            continue
        wanted = [PREDICATES[predicate](wrap(x), wrap(limit)) for x, limit, _ in sides]
        assert y.tolist() == wanted, (CASES[number], v, y)
