"""Compiles through a cache in the test's own folder, and counts what was taken from it."""

import os
import re
from pathlib import Path

from harness import execute, write

os.environ["TK_CACHE_DIR"] = os.path.abspath("cache")


def translate(source, options="", **variables):
    """Gives the module, and how many groups were compiled and taken from the cache."""
    write("source.mlir", source)
    command = f"tk-translate source.mlir --emit=tkm --time {options}"
    process = execute(command, env=os.environ | variables)
    assert process.returncode == 0, process.stderr
    counts = re.search(r"groups: (\d+) compiled, (\d+) from the cache", process.stderr)
    return process.stdout, (int(counts[1]), int(counts[2]))


def layers(*factors, prefix="layer"):
    """Each layer reads the last at two places, and scales it. So each is a group."""
    row = "memref<64xf32>"
    text = f"func.func @main(%t0: {row}, %t{len(factors)}: {row}) {{\n"
    for at, factor in enumerate(factors, 1):
        if at < len(factors):
            text += f"  %t{at} = tk.alloc() : {row}\n"
        text += f"""  tk.compute "{prefix}{at}" %t{at}[%i] reduce add(%k in 64) : {row} {{
    %x = memref.load %t{at - 1}[%i] : {row}
    %y = memref.load %t{at - 1}[%k] : {row}
    %c = arith.constant {factor}.0 : f32
    %s = arith.minimumf %x, %y : f32
    %r = arith.mulf %s, %c : f32
    tk.yield %r : f32
  }}
"""
    return text + "  return\n}\n"


def entries(kind="group", folder="cache"):
    return sorted(Path(folder, "parts").glob(f"*.{kind}"))
