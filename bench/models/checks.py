"""Checks of an exported model on any device, through the tools."""

import pathlib
import subprocess
import tempfile

import numpy as np

from .cache import translate
from .cases import Case


def run_once(case: Case, build: pathlib.Path, module: pathlib.Path, device: str) -> float:
    inputs, count = case.paths("in"), len(case.paths("out"))
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{number}.npy" for number in range(count)]
        saves = [f"--save={number}={file}" for number, file in enumerate(files, len(inputs))]
        command = [build / "bin" / "tk-run", module, f"--device={device}", *inputs]
        subprocess.run([*command, *["_"] * count, *saves], check=True)
        return case.error(f"tk on {device}", [np.load(file) for file in files])


def on_device(case: Case, build: pathlib.Path, device: str) -> float:
    """The worst error of one module, on the case's inputs and on those of its other sizes."""
    module = case.file(f"{device}.tkm")
    translate(build, case.file("model.mlir"), module, "cuda" if device == "sim" else device)
    others = [Case(f"{case.name}/{path.name}", case.cache) for path in case.file("").glob("size*")]
    return max(run_once(each, build, module, device) for each in [case, *others])
