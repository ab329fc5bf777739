"""What the tests of modules share. Importing it moves into an empty folder, as harness does."""

import os
import shutil

from harness import ROOT, run

LIB = os.environ["TK_LIB"]
# Each device that a fresh process can open, with a target for it and its kind of device code.
GPUS = [
    ("vulkan", "vulkan", "spv"),
    ("opencl", "opencl", "cl"),
    ("cuda", "cuda:sm_80", "ptx"),
    ("rocm", "rocm:gfx942", "hsaco"),
]
os.environ["LD_LIBRARY_PATH"] = f"{LIB}/../test/doubles"  # stand-ins for the vendors' libraries

for case in (ROOT / "test/lit/cases").glob("*.mlir"):
    shutil.copy(case, ".")


def build(name):
    """Compiles a program of modules/Inputs against libtkrt alone."""
    source = ROOT / f"test/lit/modules/Inputs/{name}.c"
    flags = f"-I{ROOT} -I{ROOT}/include -L{LIB} -Wl,-rpath,{LIB} -ltkrt -pthread -ldl"
    run(f"cc {source} {flags} -o {name}")
