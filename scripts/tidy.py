#!/usr/bin/env python3
"""Runs clang-tidy on all C and C++, or on the files named, with the flags of a finished build.

Usage: scripts/tidy.py BUILD [FILE...]

Nearly all the time goes to the static analyzer, which runs once for each command that compiles a
file. The runtime is compiled twice, so commands that give the same text are first merged.
"""

import collections
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Some programs include a header that tk writes.
HEADER_SOURCES = "examples/add.mlir", "test/lit/export/Inputs/typed.mlir"
# The analyzer's graphs miss the TLB less in huge pages.
ENVIRONMENT = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def sources():
    """The benchmarks are not built by CMake, so bench/Makefile checks them."""
    tops = [path for path in Path().iterdir() if not path.name.startswith((".", "build", "bench"))]
    return [path for top in tops for kind in ("*.c", "*.cpp") for path in top.rglob(kind)]


def preprocessed(entry):
    words = shlex.split(entry["command"])
    command = [*words[: words.index("-o")], "-E", "-P", entry["file"]]
    return subprocess.check_output(command, cwd=entry["directory"])


def distinct_commands(build, files):
    wanted, by_file = {str(path.resolve()) for path in files}, collections.defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        by_file[entry["file"]].append(entry)
    for file, entries in by_file.items():
        is_repeated = len(entries) > 1 and file in wanted
        yield from {preprocessed(e): e for e in entries}.values() if is_repeated else entries


def main(build, files):
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(distinct_commands(build, files))))
    for source in map(Path, HEADER_SOURCES):
        header = folder / f"{source.stem}.h"
        subprocess.run([build / "bin" / "tk-translate", source, "-o", header], check=True)

    def passes(path):
        command = "clang-tidy-22", "--quiet", "-p", folder, f"--extra-arg=-I{folder}", path
        done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
        if done.returncode:
            print(f"{done.stdout}{done.stderr}clang-tidy: {path} fails", flush=True)
        return not done.returncode

    slowest_first = sorted(files, key=lambda path: (path.suffix == ".c", -path.stat().st_size))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(passes, slowest_first))
    print(f"clang-tidy: {passed} of {len(files)} files pass")
    return passed < len(files)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), list(map(Path, sys.argv[2:])) or sources()))
