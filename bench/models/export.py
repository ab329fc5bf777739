"""Writes a network as MLIR or ONNX, and its inputs and PyTorch's outputs as .npy files."""

import pathlib
import subprocess
import sys

import numpy as np
import torch
from torch_mlir import fx
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from .networks import Network


def write_mlir(network: Network, path: pathlib.Path) -> None:
    # torch-mlir looks for every buffer in the state dict.
    for module in network.module.modules():
        module._non_persistent_buffers_set.clear()
    decompositions = dict(get_decomposition_table())
    # Its lowering of the reshape in a decomposed linear takes one of two dynamic extents to be 1.
    if network.dynamic_shapes:
        del decompositions[torch.ops.aten.linear.default]
    with torch.no_grad():
        exported = fx.export_and_import(
            network.module,
            *network.inputs,
            dynamic_shapes=network.dynamic_shapes,
            decomposition_table=decompositions,
            output_type="linalg-on-tensors",
        )
    with path.open("w") as file:
        exported.operation.print(file=file)


def write_onnx(network: Network, path: pathlib.Path) -> None:
    with torch.no_grad():
        torch.onnx.export(
            network.module,
            network.inputs,
            path,
            dynamic_shapes=network.dynamic_shapes,
            verbose=False,
        )


def write_arrays(network: Network, folder: pathlib.Path) -> None:
    with torch.no_grad():
        outputs = network.module(*network.inputs)
    if isinstance(outputs, torch.Tensor):
        outputs = (outputs,)
    for prefix, tensors in ("in", network.inputs), ("out", outputs):
        for number, tensor in enumerate(tensors):
            np.save(folder / f"{prefix}{number}.npy", tensor.detach().contiguous().numpy())


def write_other_sizes(network: Network, folder: pathlib.Path) -> None:
    """For a network whose inputs all have one dynamic batch and length."""
    for batch, length in (1, 1), (1, 64), (5, 33):
        inputs = tuple(x.tile(batch, length)[-batch:, :length] for x in network.inputs)
        inner = folder / f"size{batch}x{length}"
        inner.mkdir()
        write_arrays(Network(network.module, inputs), inner)


def lower_onnx(source: pathlib.Path, path: pathlib.Path) -> None:
    tools, imported = pathlib.Path(sys.executable).parent, path.with_suffix(".torch")
    pipelines = [
        "--torch-onnx-to-torch-backend-pipeline",
        "--torch-backend-to-linalg-on-tensors-backend-pipeline",
    ]
    subprocess.run([tools / "torch-mlir-import-onnx", source, "-o", imported], check=True)
    subprocess.run([tools / "torch-mlir-opt", imported, *pipelines, "-o", path], check=True)
    imported.unlink()
