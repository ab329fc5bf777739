"""Fills a case's folder: the exports, which are kept, and tk's module, which is made each time."""

import importlib.metadata
import pathlib
import shutil
import subprocess
import sys
import time
import warnings

from .cases import Case
from .measure import in_new_process

EXPORTERS = ["torch", "torch-mlir", "transformers", "timm", "onnxscript"]


def export_here(case: Case, names: list[str]) -> None:
    from . import export, networks

    warnings.simplefilter("ignore")
    network, draft = networks.build(case.name), case.file("draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    export.write_arrays(network, draft)
    if network.dynamic_shapes and not any(case.file("").glob("size*")):
        export.write_other_sizes(network, draft)
    for name in names:
        (export.write_onnx if name.endswith(".onnx") else export.write_mlir)(network, draft / name)
    # The files that stand for the whole come last.
    for path in sorted(draft.iterdir(), key=lambda path: path.name in names):
        path.replace(case.file(path.name))
    draft.rmdir()


def fill(case: Case, names: list[str]) -> None:
    """`names` are among model.mlir and model.onnx."""
    versions = "".join(f"{name}=={importlib.metadata.version(name)}\n" for name in EXPORTERS)
    stamp = case.file("versions.txt")
    if stamp.exists() and stamp.read_text() != versions:
        shutil.rmtree(stamp.parent)
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(versions)
    if missing := [name for name in names if not case.file(name).exists()]:
        print(f"bench: exporting {case.name} to {' and '.join(missing)}", file=sys.stderr)
        in_new_process(export_here, case, missing)


def translate(
    build: pathlib.Path, source: pathlib.Path, output: pathlib.Path, target: str
) -> float:
    """Gives the seconds that it took, with no help from tk's cache."""
    start = time.perf_counter()
    command = [build / "bin" / "tk-translate", source, f"--target={target}", "-o", output]
    subprocess.run([*command, "--no-cache"], check=True)
    return time.perf_counter() - start
