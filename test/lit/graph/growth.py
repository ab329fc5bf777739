# RUN: %python %s %t
"""No default schedule does much more arithmetic than its source, and reshapes change no code."""

import re
from pathlib import Path

from arithmetic import SCHEDULE, check_growth, counts
from harness import ROOT, run

INPUTS = Path(__file__).parent / "Inputs"
files = [*INPUTS.glob("*.mlir"), *ROOT.glob("bench/kernels/*.mlir"), *ROOT.glob("examples/*.mlir")]
assert len(files) > 25
for file in files:
    print(file)
    for target in "cpu", "cuda:sm_80":
        check_growth(file.read_text(), target)
    # As `tk-opt --tk-auto-schedule` prints it, and as the tuner starts.
    check_growth(file.read_text(), "cpu", SCHEDULE)

# The count does show a schedule that repeats work.
mlp = (INPUTS / "gelu_into_matmul.mlir").read_text()
[(source, scheduled)] = counts(mlp + 'tk.schedule @mlp { tk.inline "H" }', "cpu", [])
assert scheduled == source
[(_, plain)] = counts(mlp, "cpu", SCHEDULE)
assert scheduled > 3 * plain


def assembly(text):
    return run("tk-translate - --emit=s -o -", input=text.encode())


heads = (INPUTS / "softmax_static.mlir").read_text()
assert assembly(heads) == assembly(
    re.sub(r"\b12x128", "1x1536", heads).replace("[12, 128,", "[1, 1536,")
)
