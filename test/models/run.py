"""Exports small models with torch-mlir, and holds what tk computes to what PyTorch does."""

import argparse
import concurrent.futures
import os
import pathlib
import shutil
import sys
import traceback
import warnings

import generate
import hopper
import manual
import torch
import transformers
import zoo

from bench.models import cases, checks, export

# Each is a model of the zoo, perhaps by way of ONNX, and the devices that run it.
USUAL = {
    "resnet": "cpu vulkan",
    "bert": "cpu sim",
    "bert_dynamic": "cpu vulkan",
    "gpt2": "cpu",
    "whisper": "cpu",
    "llama": "cpu",
    "llama_decode": "cpu vulkan",
    "stacked_cache": "cpu",
    "vit": "cpu",
    "t5": "cpu",
    "efficientnet": "cpu",
    "swin": "cpu",
    "unet": "cpu vulkan",
    "lstm": "cpu",
    "wav2vec2": "cpu",
    "mamba": "cpu",
    "mixtral": "cpu",
    "resnet.onnx": "cpu",
    "bert.onnx": "cpu",
}
SCRIPTS = {"manual": manual, "generate": generate, "hopper": hopper}


def write(case):
    name, _, route = case.name.partition(".")
    network = zoo.build(name)
    export.write_arrays(network, case.file(""))
    if network.dynamic_shapes:
        export.write_other_sizes(network, case.file(""))
    if route:
        export.write_onnx(network, case.file("model.onnx"))
        export.lower_onnx(case.file("model.onnx"), case.file("model.mlir"))
    else:
        export.write_mlir(network, case.file("model.mlir"))


def run(case, devices, build):
    for device in devices:
        checks.on_device(case, build, device)


def start(name, options, pool):
    """Exports in this thread, since PyTorch cannot in several. Gives the job that is left."""
    case = cases.Case(name, options.folder)
    is_kept = options.reuse and name not in SCRIPTS and case.file("model.mlir").exists()
    if not is_kept:
        shutil.rmtree(case.file(""), ignore_errors=True)
        case.file("").mkdir(parents=True)
    if name in SCRIPTS:
        return SCRIPTS[name].run(case.file(""), options.build)
    if not is_kept:
        write(case)
    return pool.submit(run, case, options.devices or USUAL.get(name, "cpu").split(), options.build)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="some of zoo.py's, each perhaps with .onnx; or all")
    add("--devices", type=lambda text: text.split(","), help="such as cpu,vulkan,sim")
    add("--reuse", action="store_true", help="keep the exports of the last run")
    add("--build", type=lambda text: pathlib.Path(text).resolve(), default="build")
    add("--folder", type=lambda text: pathlib.Path(text).resolve(), help="for the exports")
    options = parser.parse_args()
    options.folder = options.folder or options.build / "test" / "models"
    names = options.names or [*USUAL, *SCRIPTS]
    if names == ["all"]:
        names = list(dict.fromkeys([*SCRIPTS, *USUAL, *zoo.MODELS]))
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)

    jobs, failed = {}, {}
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for name in names:
            try:
                jobs[name] = start(name, options, pool)
            except (Exception, SystemExit):
                failed[name] = traceback.format_exc()
    failed |= {name: repr(job.exception()) for name, job in jobs.items() if job and job.exception()}
    for name in names:
        print(f"FAIL: {name}: {failed[name]}" if name in failed else f"PASS: {name}")
    print(f"models: {len(names) - len(failed)} of {len(names)} passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
