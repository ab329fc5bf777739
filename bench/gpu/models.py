"""Checks a whole model against what PyTorch gave on the CPU, and times it beside eager PyTorch."""

import contextlib
import ctypes as c
import json

import numpy as np

from ..cpu.suite import ROOT
from ..cpu.workload import WrongAnswer
from ..drivers.runtime import TENSOR_ARGUMENT, Argument, Value, host_tensor
from ..models import cases
from . import child, networks
from .cuda import Driver
from .measure import first_line

NO_ARGUMENT = 4


def arguments(tensors):
    """None leaves a parameter unbound."""
    each = [
        Argument(TENSOR_ARGUMENT, Value(tensor=tensor)) if tensor else Argument(NO_ARGUMENT)
        for tensor in tensors
    ]
    return (Argument * len(each))(*each), c.c_size_t(len(each))


def error_of(side, got, expected):
    try:
        return cases.check(side, [got], [expected])
    except cases.WrongAnswer as error:
        raise WrongAnswer(error) from None


def eager(name, weights, inputs, expected, device):
    from .torch import torch  # with TF32 and gradients off

    model, pick, _ = networks.build(name)
    model.load_state_dict({key: torch.from_numpy(a) for key, a in weights.items()}, strict=False)
    model, tensors = model.to(device), [torch.from_numpy(a).to(device) for a in inputs]
    error_of("PyTorch", pick(model(*tensors)).cpu().numpy(), expected)
    return lambda: model(*tensors)


def measure(name, device, cuda, settings, cleanup):
    folder = ROOT / "modules" / name
    weights = networks.draw_weights(json.loads((folder / "weights.json").read_text()))
    inputs, expected = list(np.load(folder / "inputs.npz").values()), np.load(folder / "output.npy")
    got = np.full_like(expected, np.nan)

    def upload(arrays):
        return [device.upload(a, "i64" if a.dtype == np.int64 else "f32", cleanup) for a in arrays]

    child.doing("binding the weights")
    function, bound = device.load((folder / "model.tkm").read_bytes()), c.c_void_p()
    fixed = arguments([*[None] * len(inputs), *upload(weights.values()), None])
    device.call("tk_bind", function, *fixed, c.byref(bound))
    tensors = upload([*inputs, got])
    packed = arguments(tensors)

    def run():
        device.call("tk_call", bound, *packed)

    child.doing("calling")
    run()
    device.call("tk_tensor_copy", c.byref(host_tensor(got, "f32")), tensors[-1])
    row = {"difference": error_of("tk", got, expected), "notes": []}
    row["seconds"] = {"tk": cuda.median_seconds([run])[0]}
    child.say(draft=row)
    if settings["peers"]:
        child.doing("PyTorch")
        try:
            runs = [run, eager(name, weights, inputs, expected, "cuda")]
            row["seconds"] = dict(zip(("tk", "PyTorch"), cuda.median_seconds(runs), strict=True))
        except Exception as error:
            row["notes"].append(f"{name}: PyTorch is left out: {first_line(error)}")
    return row


def start(settings):
    device, cuda = child.open_gpu(), Driver(settings["small"])

    def work(name):
        with contextlib.ExitStack() as cleanup:
            return measure(name, device, cuda, settings, cleanup)

    return work


if __name__ == "__main__":
    child.serve(start)
