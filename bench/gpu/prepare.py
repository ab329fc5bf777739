"""python -m bench.gpu.prepare FOLDER: makes the folder that is carried to the GPU's machine."""

import argparse
import concurrent.futures
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys

from ..cpu.suite import ROOT
from . import cases

MOST_BYTES = 60 * 10**6
CONFORMANCE = ROOT / "test" / "lit" / "conformance"
# These keep their places, so that imports and includes work there as they do here.
CARRIED = [
    "include/**/*.h",
    "runtime/**/*.[ch]",
    "base/*.h",
    "base/elements.c",
    "base/nibbles.c",
    "bench/timing.[ch]",
    "bench/**/*.py",
    "bench/gpu/*.c",
    "test/lit/Inputs/*.py",
    "test/lit/cases/*.mlir",
    "test/lit/conformance/*.py",
    "test/lit/conformance/*.mlir",
]
FOREIGN_HEADERS = "dlpack/dlpack.h", "CL/cl.h", "CL/cl_ext.h", "vulkan/vulkan_core.h"
ENTRY = "from bench.gpu.run import main\n\nmain()\n"


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.prepare", description=__doc__)
    add = parser.add_argument
    add("folder", type=pathlib.Path, help="a new one, or one that this made")
    add("--chips", default="sm_80,sm_86,sm_90", help="the GPU runs the latest that it can")
    add("--topics", default="", help="of the conformance suite; by default all")
    add("--only", default="", help="kernels or cases; by default all")
    add("--build", type=pathlib.Path, default="build", help="tk's build folder")
    options = parser.parse_args()
    try:
        options.cases = cases.select([word for word in options.only.split(",") if word])
    except ValueError as error:
        parser.error(str(error))
    if any(options.folder.glob("*")) and not (options.folder / "contents.json").exists():
        parser.error(f"{options.folder} holds other files; name a new folder")
    options.folder, options.build = options.folder.resolve(), options.build.resolve()
    return options


def carry(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)


def carry_sources(folder):
    for pattern in CARRIED:
        for path in ROOT.glob(pattern):
            carry(path, folder / path.relative_to(ROOT))
    text = "".join(f"#include <{header}>\n" for header in FOREIGN_HEADERS)
    command = [
        *os.environ.get("CC", "cc").split(),
        "-M",
        "-DCL_TARGET_OPENCL_VERSION=120",
        "-xc",
        "-",
    ]
    used = subprocess.check_output(command, input=text, text=True)
    for path, name in re.findall(r"(\S*/((?:dlpack|CL|vulkan|vk_video)/\w+\.h))", used):
        carry(path, folder / "include" / name)
    (folder / "__main__.py").write_text(ENTRY)


def compile_modules(options):
    """Gives the topics."""
    modules, topics = options.folder / "modules", [t for t in options.topics.split(",") if t]
    modules.mkdir()
    targets = [f"cuda:{chip}" for chip in options.chips.split(",")]
    environment = os.environ | {
        "PATH": f"{options.build / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(CONFORMANCE.parent / "Inputs"),
        "TK_LIB": str(options.build / "lib"),
    }

    def run(*command, text=None):
        done = subprocess.run(
            command, input=text, text=True, env=environment, stdout=subprocess.PIPE
        )
        if done.returncode:
            sys.exit(f"{done.stdout}prepare: error: {' '.join(map(str, command))} failed")
        return done.stdout

    all_targets = ",".join([*targets, "vulkan", "opencl"])
    record = sys.executable, CONFORMANCE / "prebuilt.py", "record", modules, all_targets, *topics
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        recorded = pool.submit(run, *record)
        wanted = {case.module: case for case in [*cases.select(["add"]), *options.cases]}
        for name, case in wanted.items():
            flags = [f"--target={target}" for target in targets]
            run("tk-translate", *flags, "-o", modules / f"{name}.tkm", text=case.source)
        run("tk-translate", ROOT / "bench/gpu/bare.mlir", "-g", "-o", modules / "bare.ptx")
    return re.findall(r"^(\w+): ok", recorded.result(), re.MULTILINE)


def main():
    options = parse_options()
    shutil.rmtree(options.folder, ignore_errors=True)
    options.folder.mkdir(parents=True)
    manifest = options.folder / "contents.json"
    manifest.touch()
    carry_sources(options.folder)
    contents = {"topics": compile_modules(options), "cases": [c.name for c in options.cases]}
    manifest.write_text(json.dumps(contents, indent=1) + "\n")
    size = sum(path.stat().st_size for path in options.folder.rglob("*"))
    if size > MOST_BYTES:
        sys.exit(f"prepare: error: it takes {size / 1e6:.0f} MB, over {MOST_BYTES // 10**6}")
    print(f"{size / 1e6:.1f} MB. On the GPU's machine, run: python3 {options.folder.name}")


if __name__ == "__main__":
    main()
