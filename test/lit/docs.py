"""Checks the manual's kernels on each device, and runs its commands."""

import re
import subprocess
import sys
from pathlib import Path

root, build, scratch = map(Path, sys.argv[1:])
(scratch / "examples").symlink_to(root / "examples")
(scratch / "build").symlink_to(build)
(scratch / "include").symlink_to(root / "include")
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (root / "docs").glob("*.md"))]
# These pages' commands take the measurements, for minutes. Other tests run them briefly.
PAGES = [page for page in PAGES if not page.endswith(("numerics.md", "benchmarks.md"))]
PAGES.remove("docs/models.md")  # It needs PyTorch: test/models/manual.py follows it.
SIZES = {"M": 33, "N": 35, "K": 37, "R": 9, "C": 301, "G": 1, "T": 19, "S": 70}


def run_c(block):
    """Links a block, and runs it if it is a whole program."""
    is_whole = "int main(" in block
    text = block if is_whole else f"#include <stdlib.h>\n#include <tk/runtime.h>\n{block}"
    flags = ["-Iinclude", "-Lbuild/lib", "-ltkrt", "-Wl,-rpath,build/lib,-z,defs", "-o", "block"]
    flags += ["-Wall", "-Werror", *["-shared", "-fPIC"] * (not is_whole)]
    subprocess.run(["cc", "-xc", "-", *flags], input=text, text=True, cwd=scratch, check=True)
    if is_whole:
        program = "tk-translate examples/add.mlir -o add.tkm && ./block"
        subprocess.run(["sh", "-c", program], cwd=scratch, check=True)


kernels = commands = programs = 0
for page in PAGES:
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (root / page).read_text(), re.DOTALL):
        print(page, block, sep="\n", flush=True)
        if language == "mlir":
            if block.startswith("tk.schedule"):  # for the example of that name
                example = re.match(r"tk.schedule @(\w+)", block)[1]
                block = (root / f"examples/{example}.mlir").read_text() + block
            shapes = " ".join(re.findall(r'tk\.shape = "(.*?)"', block))
            sizes = ",".join(f"{name}={size}" for name, size in SIZES.items() if name in shapes)
            for device in ("cpu", "vulkan"):
                command = [
                    "tk-run",
                    "-",
                    "--device",
                    device,
                    *["--size", sizes] * bool(sizes),
                    "--check",
                ]
                if "tk.call" in block:  # tk-run has no callbacks to offer
                    command = ["tk-translate", "--target", device, "-o", scratch / "calls.tkm"]
                subprocess.run(command, input=block, text=True, check=True)
            kernels += 1
        elif language == "sh" and not block.startswith("make"):
            subprocess.run(["bash", "-e", "-o", "pipefail", "-c", block], cwd=scratch, check=True)
            commands += 1
        elif language == "c":
            run_c(block)
            programs += 1
        elif language == "cmake":  # install/cmake_package.py builds that project
            assert (
                block.replace("call_add.c", "../call_add.c").replace(" add.", " ../add.")
                in (root / "examples/cmake/CMakeLists.txt").read_text()
            )
assert kernels >= 9 and commands >= 5 and programs >= 3, (kernels, commands, programs)
