# RUN: %python %s %t
"""Reshapes around transpositions give NumPy's values, and their proofs add nothing to a call."""

import re

import numpy as np
import tk
from harness import run
from rearrangements import KINDS, program

for dynamic in (), (0, 1, 2, 3):
    programs = [program(kind, dynamic) for kind in KINDS]
    text = "".join(source for source, _, _ in programs)
    proofs = "--tk-prove-bounds --tk-prove-races --tk-prove-written"
    proved = run(f"tk-opt --tk-from-linalg {proofs}", input=text.encode())
    assert "tk.expect" not in proved and "went out of bounds" not in proved
    # Only a slice of a dynamic dimension needs anything of a call.
    needs = re.findall(r'(extent \d must be at least \d+|)" {tk.proof', proved)
    assert needs == [f"extent 1 must be at least {n}" for n in (8, 2) if 1 in dynamic], needs
    for source, argument, expected in programs:
        result = tk.poison(*expected.shape)
        tk.Module(source, "cpu")(argument, result)
        np.testing.assert_array_equal(result, expected, source)
