"""Follows docs/models.md from PyTorch and ONNX to its C program, and checks what that prints."""

import contextlib
import os
import pathlib
import re
import subprocess
import sys

import numpy as np

from bench.models import cases

ROOT = pathlib.Path(__file__).resolve().parents[2]


def run(folder, build):
    (folder / "build").symlink_to(build)
    (folder / "include").symlink_to(ROOT / "include")
    page = (ROOT / "docs/models.md").read_text()
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    (program,) = (block for language, block in blocks if language == "c")
    (folder / "classify.c").write_text(program)
    tools = f"{pathlib.Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    names, runs = {}, 0
    for language, block in blocks:
        if language == "python":
            with contextlib.chdir(folder):
                exec(block, names)
        elif language == "sh" and not block.startswith(("make", "pip")):
            command = ["bash", "-e", "-o", "pipefail", "-c", block]
            printed = subprocess.check_output(command, cwd=folder, env=os.environ | {"PATH": tools})
            if "./classify" in block:
                expected = names["model"](names["image"]).detach().numpy().ravel()
                cases.check(block, [np.float32(printed.split())], [expected])
                runs += 1
    assert runs == 2, runs
