"""Runs a small Llama in f16 for sm_90a, in the simulator. All its products must take wgmma."""

import json
import subprocess

import numpy as np
import zoo

from bench.models import export

LAYERS = zoo.DECODER["num_hidden_layers"]
PRODUCTS = LAYERS * 8 + 1  # seven linear layers and the attention; the logits


def run(folder, build):
    network = zoo.build("llama")
    network.module.half()
    export.write_arrays(network, folder)
    export.write_mlir(network, folder / "model.mlir")
    check(folder, build / "bin")


def check(folder, tools):
    def output(tool, *words):
        return subprocess.check_output([tools / tool, *words], cwd=folder, text=True)

    output("tk-translate", "model.mlir", "--target=cuda:sm_90a", "-o", "model.tkm")
    call = ["model.tkm", "--device=sim", "in0.npy", "_", "--save=1=got.npy"]
    kernels = json.loads(output("tk-run", *call, "--profile", "--json"))["kernels"]
    got, wanted = (np.load(folder / name).astype(float) for name in ("got.npy", "out0.npy"))
    error = np.abs(got - wanted).max() / np.abs(wanted).max()
    assert error <= 5e-3, error

    entries = output("tk-run", "model.tkm", "--source").split(".entry ")
    names = {entry.partition("(")[0] for entry in entries if "wgmma.mma_async" in entry}
    launches = {k["name"]: k["launches"] for k in kernels if k["name"] in names}
    assert sum(launches.values()) == PRODUCTS, launches
