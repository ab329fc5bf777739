# RUN: %python %s %t %S/Inputs/version2.mlir
# Its C program would need their library ahead of all others.
# UNSUPPORTED: sanitizers
"""Setups run once, whatever the host."""

import sys

from harness import run
from shipping import build

build("setup")
for output in ("m.tkm", "m.so --host=llvm", "m.so --host=c"):
    run(f"tk-translate {sys.argv[2]} -o {output}")
    run(f"./setup {output.split()[0]}", timeout=120)

# A module that is compiled from a later point keeps them.
run(f"tk-opt {sys.argv[2]} --tk-from-linalg --tk-to-llvm -o lowered.mlir")
run("tk-translate lowered.mlir -o m.tkm")
run("./setup m.tkm", timeout=120)
