"""Runs a small Llama in f16 for sm_90a, in the simulator. All its products must take wgmma."""

import json
import subprocess

import numpy as np
import zoo

from bench.models import export

LAYERS = zoo.DECODER["num_hidden_layers"]
PRODUCTS = LAYERS * 8 + 1  # seven linear layers and the attention; the logits
RING_BYTES = 100_000  # more shared memory than any other kernel takes


def run(folder, build):
    network = zoo.build("llama")
    network.module.half()
    export.write_arrays(network, folder)
    export.write_mlir(network, folder / "model.mlir")
    command = [build / "bin" / "tk-run", "model.mlir", "--device=sim", "--target=cuda:sm_90a"]
    command += ["in0.npy", "_", "--save=1=got.npy", "--profile", "--json"]
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    got, wanted = (np.load(folder / name).astype(float) for name in ("got.npy", "out0.npy"))
    error = np.abs(got - wanted).max() / np.abs(wanted).max()
    assert error <= 5e-3, error
    products = [k for k in json.loads(printed)["kernels"] if k["matrix_instructions"]]
    assert all(k["shared_bytes"] > RING_BYTES for k in products), products
    assert sum(k["launches"] for k in products) == PRODUCTS, products
