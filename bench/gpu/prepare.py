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
from . import cases, networks, streams
from .kernels import KERNELS
from .workload import module_path

MOST_BYTES = 50 * 10**6
CHIPS = "sm_80,sm_86,sm_90,sm_90a"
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
    "python/runtime/*.[ch]",
    "python/tkernel/**/*.py",
    "test/lit/Inputs/*.py",
    "test/lit/cases/*.mlir",
    "test/lit/conformance/*.py",
    "test/lit/conformance/*.mlir",
]
FOREIGN_HEADERS = "dlpack/dlpack.h", "CL/cl.h", "CL/cl_ext.h", "vulkan/vulkan_core.h"
ENTRY = "from bench.gpu.run import main\n\nmain()\n"


def words(text):
    return [word for word in text.split(",") if word]


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.prepare", description=__doc__)
    add = parser.add_argument
    add("folder", type=pathlib.Path, help="a new one, or one that this made")
    add("--chips", default=CHIPS, help="the GPU runs the latest that it can, and its sm_XXa too")
    add("--models", default=",".join(networks.NAMES), help="or none, which needs no PyTorch")
    add("--topics", default="", help="of the conformance suite; by default all")
    add("--only", default="", help="kernels or cases; by default all")
    add("--build", type=pathlib.Path, default="build", help="tk's build folder")
    options = parser.parse_args()
    try:
        options.kernels, options.cases = cases.select(words(options.only))
    except ValueError as error:
        parser.error(str(error))
    options.chips, options.topics = words(options.chips), words(options.topics)
    options.models = [name for name in words(options.models) if name != "none"]
    if not set(options.models) <= set(networks.NAMES):
        parser.error(f"the models are {' and '.join(networks.NAMES)}")
    if all(chip.endswith("a") for chip in options.chips):
        parser.error("name a chip without the suffix 'a' too")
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


def run(options, *command, text=None):
    environment = os.environ | {
        "PATH": f"{options.build / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(CONFORMANCE.parent / "Inputs"),
        "TK_LIB": str(options.build / "lib"),
    }
    done = subprocess.run(command, input=text, text=True, env=environment, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"{done.stdout}prepare: error: {' '.join(map(str, command))} failed")
    return done.stdout


def portable_targets(options):
    return [f"cuda:{chip}" for chip in options.chips if not chip.endswith("a")]


def translate(options, *arguments, targets=None, text=None):
    flags = [f"--target={target}" for target in targets or portable_targets(options)]
    run(options, "tk-translate", *flags, *arguments, text=text)


def record_topics(options):
    targets = ",".join([*portable_targets(options), "vulkan", "opencl"])
    command = sys.executable, CONFORMANCE / "prebuilt.py", "record", options.folder / "modules"
    return re.findall(r"^(\w+): ok", run(options, *command, targets, *options.topics), re.MULTILINE)


def compile_kernels(options):
    """Only the kernels for tensor cores differ on a specific chip. Other steps need a few too."""
    specific = [chip for chip in options.chips if chip.endswith("a")]
    for name in dict.fromkeys(["add", *streams.SIZES, *options.kernels]):
        for chip in ["", *(specific if KERNELS[name].checked_sizes else [])]:
            output = options.folder / module_path(name, chip).relative_to(ROOT)
            targets = chip and [f"cuda:{chip}"]
            translate(options, "-o", output, targets=targets, text=KERNELS[name].source())
    bare = options.folder / "modules" / "bare.ptx"
    run(options, "tk-translate", ROOT / "bench/gpu/bare.mlir", "-g", "-o", bare)


def compile_model(options, name):
    folder = options.folder / "modules" / name
    inputs, weights = networks.export(name, folder)
    source, bound = folder / "model.mlir", f"--bind={inputs}..{inputs + weights - 1}"
    translate(options, source, bound, "-o", folder / "model.tkm")
    source.unlink()


def pack_modules(folder):
    """They take a quarter of the room."""
    shutil.make_archive(folder / "modules", "gztar", folder, "modules")
    shutil.rmtree(folder / "modules")


def main():
    options = parse_options()
    shutil.rmtree(options.folder, ignore_errors=True)
    (options.folder / "modules").mkdir(parents=True)
    manifest = options.folder / "contents.json"
    manifest.touch()
    carry_sources(options.folder)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        topics = pool.submit(record_topics, options)
        compile_kernels(options)
        for name in options.models:
            compile_model(options, name)
    topics = topics.result()
    pack_modules(options.folder)
    contents = {key: vars(options)[key] for key in ("chips", "kernels", "cases", "models")}
    manifest.write_text(json.dumps(contents | {"topics": topics}, indent=1) + "\n")
    size = sum(path.stat().st_size for path in options.folder.rglob("*"))
    if size > MOST_BYTES:
        sys.exit(f"prepare: error: it takes {size / 1e6:.0f} MB, over {MOST_BYTES // 10**6}")
    print(f"{size / 1e6:.1f} MB. On the GPU's machine, run: python3 {options.folder.name}")


if __name__ == "__main__":
    main()
