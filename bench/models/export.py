"""Writes a network as MLIR or ONNX, and its inputs and PyTorch's outputs as .npy files."""

import pathlib

import numpy as np
import torch
from torch_mlir import fx

from .networks import Network


def write_mlir(network: Network, path: pathlib.Path) -> None:
    # torch-mlir looks for every buffer in the state dict.
    for module in network.module.modules():
        module._non_persistent_buffers_set.clear()
    with torch.no_grad():
        exported = fx.export_and_import(
            network.module,
            *network.inputs,
            dynamic_shapes=network.dynamic_shapes,
            output_type="linalg-on-tensors",
        )
    with path.open("w") as file:
        exported.operation.print(file=file)


def write_arrays(network: Network, folder: pathlib.Path) -> None:
    with torch.no_grad():
        outputs = network.module(*network.inputs)
    if isinstance(outputs, torch.Tensor):
        outputs = (outputs,)
    for prefix, tensors in ("in", network.inputs), ("out", outputs):
        for number, tensor in enumerate(tensors):
            np.save(folder / f"{prefix}{number}.npy", tensor.detach().contiguous().numpy())
