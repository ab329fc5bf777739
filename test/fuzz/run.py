"""Gives each fuzzer its first inputs, and runs it. What they find is left in BUILD/fuzz.

Usage: run.py BUILD SECONDS [FUZZER...]
"""

import os
import re
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
CASES = sorted((ROOT / "test/lit/cases").glob("*.mlir"))
EXAMPLES = sorted((ROOT / "examples").glob("*.mlir"))
# A file may ask for any amount of memory.
ENVIRONMENT = os.environ | {
    "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=256"
}


def module():
    """Device code is opaque to the loader, so most of these have none."""
    with_constants = [
        ROOT / "test/faults/kernels.mlir",
        ROOT / "test/lit/modules/Inputs/version2.mlir",
    ]
    for source in [*CASES, *EXAMPLES, *with_constants]:
        options = ["--target=opencl"] if source in CASES else ["--target=vulkan", "--no-device"]
        yield subprocess.check_output([BUILD / "bin/tk-translate", source, "--emit=tkm", *options])


def npy():
    for number, dtype in enumerate(["?", "i1", ">i2", "u4", "i8", "f2", ">f4", "f8", "V2"]):
        file = BytesIO()
        array = np.zeros((2, 3, 1, 2)[: number % 5], dtype, "CF"[number % 2])
        np.lib.format.write_array(file, array, (1 + number % 3, 0))
        yield file.getvalue()


def shape():
    return [b"M,K/2,_", b"(n + 2) * 3 ceildiv 4 - A.0 mod 5", b"-a floordiv 7 % 2"]


def source():
    folders = [ROOT / "test/lit" / name for name in ("dialect", "schedule", "matrix", "run")]
    for file in [*CASES, *EXAMPLES, *(f for folder in folders for f in folder.glob("*.mlir"))]:
        for part in file.read_text().split("// -----"):
            yield re.sub(r"^ *//.*\n", "", part, flags=re.MULTILINE).encode()


def target():
    return b"cpu llvm:x86-64-v3 cuda:sm_90a nvptx rocm:gfx942 vulkan opencl metal gpu".split()


def fuzz(seeds, seconds):
    folder = BUILD / "fuzz" / seeds.__name__
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / "corpus" / f"seed{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=30", "-max_len=8192", "-malloc_limit_mb=-1"]
    command = [BUILD / f"bin/fuzz_{seeds.__name__}", "corpus", *limits, "-print_final_stats=1"]
    with (folder / "log").open("w") as log:
        code = subprocess.call(command, cwd=folder, env=ENVIRONMENT, stderr=log)
    runs = re.findall(r"number_of_executed_units: (\d+)", (folder / "log").read_text("latin1"))
    verdict = f"FAILED: see {folder}/log" if code else "ok"
    print(f"{seeds.__name__:<8} {runs[-1] if runs else 0:>11} inputs  {verdict}", flush=True)
    return code


FUZZERS = {seeds.__name__: seeds for seeds in (module, npy, shape, source, target)}
sys.exit(any([fuzz(FUZZERS[name], sys.argv[2]) for name in sys.argv[3:] or FUZZERS]))
