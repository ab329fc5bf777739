"""Checks of an exported model on any device, through the tools."""

import pathlib
import subprocess
import tempfile

import numpy as np

from .cache import translate
from .cases import Case


def run_once(
    case: Case, build: pathlib.Path, device: str, module: pathlib.Path, in_place: bool
) -> float:
    inputs, count = case.paths("in"), len(case.paths("out"))
    caches = range(len(inputs) - count + 1, len(inputs))
    outputs = ["_", *(f"={number}" if in_place else "_" for number in caches)]
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{number}.npy" for number in range(count)]
        saves = [f"--save={number}={file}" for number, file in enumerate(files, len(inputs))]
        command = [build / "bin" / "tk-run", module, f"--device={device}", *inputs]
        subprocess.run([*command, *outputs, *saves], check=True)
        return case.error(f"tk on {device}", [np.load(file) for file in files])


def on_device(case: Case, build: pathlib.Path, device: str) -> float:
    """The worst error of one module, at each of the case's sizes, and with caches in place too."""
    module = case.file(f"{device}.tkm")
    translate(build, case.file("model.mlir"), module, "cuda" if device == "sim" else device)
    others = [Case(f"{case.name}/{path.name}", case.cache) for path in case.file("").glob("size*")]
    runs = [(each, False) for each in [case, *others]] + [(case, True)] * (
        len(case.paths("out")) > 1
    )
    return max(run_once(each, build, device, module, in_place) for each, in_place in runs)
