"""A vectorized scatter of 6 elements must not load past its inputs, which end where a page does."""

import sys
from pathlib import Path

import numpy as np
import tk
from fenced import fenced
from numpy.testing import assert_array_equal

x = fenced(np.arange(1, 7, dtype=np.float32))
where = fenced(np.array([4, 0, 6, 2, 5, 1], np.int32))
y = np.zeros(7, np.float32)
tk.Module(Path(sys.argv[1]).read_text(), "cpu").call_in_place(x, where, y, function="scatter")
assert_array_equal(y, [2, 6, 4, 0, 1, 5, 3])
