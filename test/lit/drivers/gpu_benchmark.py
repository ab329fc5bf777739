# RUN: %python %s %t %doubles
"""bench/gpu from end to end, all but its peers, with the CUDA double for a GPU."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
from harness import ROOT, execute, run

sys.path.append(str(ROOT))
from bench.gpu.kernels import KERNELS
from bench.gpu.networks import draw_weights
from bench.gpu.processes import Runner

BUILD, PYTHON = Path(os.environ["TK_LIB"]).parent, shlex.quote(sys.executable)
TOPICS, TENSOR_CORES = ["host_ops", "pitfalls"], ["matmul_f16", "flash_causal_64_f16"]

# The other machine has none of tk's tools or libraries, and here no OpenCL platform.
os.mkdir("nothing")
WITHOUT_GPU = {
    key: value for key, value in os.environ.items() if key not in ("TK_LIB", "PYTHONPATH")
}
WITHOUT_GPU |= {"PATH": os.defpath, "CFLAGS": "-O0", "OCL_ICD_VENDORS": os.path.abspath("nothing")}
WITH_GPU = WITHOUT_GPU | {"LD_LIBRARY_PATH": sys.argv[2], "TK_DOUBLE_CUDA_CHIPS": "sm_90"}


def prepare(folder, options=""):
    command = f"{PYTHON} -m bench.gpu.prepare {folder} --build {shlex.quote(str(BUILD))} {options}"
    return execute(command, env=os.environ | {"PYTHONPATH": str(ROOT)})


def bench(options, status, **variables):
    done = execute(f"{PYTHON} carried --small --out out {options}", env=WITH_GPU | variables)
    assert done.returncode == status, done
    assert sorted(os.listdir("out")) == ["report.md", "results.json"]
    assert done.stdout.decode() == Path("out/report.md").read_text()
    results = json.loads(Path("out/results.json").read_text())
    return " ".join((done.stdout.decode() + done.stderr).split()), results


def expect(text, *phrases):
    for phrase in phrases:
        assert phrase in text, f"{text}\nexpected: {phrase}"


expect(prepare(".").stderr, "holds other files; name a new folder")
expect(prepare("made", "--only sofmax").stderr, "no case is called 'sofmax'; the kernels are ")
expect(prepare("made", "--models gpt").stderr, "the models are resnet18 and minilm")
expect(prepare("made", "--chips sm_90a").stderr, "name a chip without the suffix 'a' too")
only = [name for name, kernel in KERNELS.items() if not kernel.checked_sizes] + TENSOR_CORES
choices = f"--chips sm_90,sm_90a --models none --topics {','.join(TOPICS)} --only {','.join(only)}"
made = prepare("made", choices)
assert made.returncode == 0, made
run("mv made carried")

text, results = bench("--no-peers", 0)
assert list(results) == [
    *("devices", "tensor_cores", "streams", "models", "conformance", "launch", "kernels")
]
expect(text, "- cuda: CUDA double 0, sm_90, CUDA 13.0", "- opencl: absent: ")
for name in TENSOR_CORES:
    expect(text, f"| {name} | 2 of 2 (wgmma) | 2 of 2 (mma.sync) |")
expect(text, "Streams and graphs 12 of 12 checks pass")
expect(text, "cuda: 2 of 2 topics pass", "vulkan: 2 of 2 topics pass")
assert results["launch"][0]["tk_s"] > 0 and results["launch"][0]["bare_s"] > 0, results
contents = json.loads(Path("carried/contents.json").read_text())
for target, is_wanted in ("sm_90", bool), ("sm_90a", lambda name: name in TENSOR_CORES):
    timed = [row["item"] for row in results["kernels"] if row["target"] == target]
    assert timed == [case for case in contents["cases"] if is_wanted(case.split(":")[0])], timed
for row in results["kernels"]:
    assert row["sides"]["tk"]["seconds"] > 0 and row["copy_bytes_per_s"] > 0, row
expect(text, "| matmul_f16 48x80x144 | sm_90a |", "0.9 of cuBLAS: not measured")

# Another chip gets no sm_90a code, and a driver that is asked for must be there.
text, _ = bench(
    "--only matmul_f16 --steps tensor_cores --drivers opencl", 1, TK_DOUBLE_CUDA_CHIPS="sm_100"
)
expect(text, "opencl fails", "| Kernel | sm_90 |", "1 of 3 checks failed")

# A model, whose weight is drawn and bound. The real ones would need torch-mlir.
model = Path("carried/modules/tiny")
model.mkdir()
run(f"tk-translate add.mlir --target=cuda --bind 1 -o {model}/model.tkm")
x, recipe = np.arange(5, dtype=np.float32), {"w": [[5], 1.0, 0.5]}
(model / "weights.json").write_text(json.dumps(recipe))
np.savez(model / "inputs.npz", x)
np.save(model / "output.npy", x + draw_weights(recipe)["w"])
shutil.copytree(model, "carried/modules/wrong")
np.save("carried/modules/wrong/output.npy", x)
contents |= {"models": ["tiny", "wrong"], "topics": ["pitfalls"]}
Path("carried/contents.json").write_text(json.dumps(contents))

# A wrong answer costs only its own case, and a peer that is missing only its own figures.
shutil.copy("carried/modules/bias_gelu.tkm", "carried/modules/rms_norm.tkm")
shutil.copy("carried/modules/add.tkm", "carried/modules/matmul_f16.sm_90a.tkm")
Path("nothing/torch.py").write_text("raise ImportError('no PyTorch here')")
PEERS = {"PYTHONPATH": os.path.abspath("nothing")}
steps = "--steps tensor_cores,pytorch,models,kernels"
text, results = bench(f"{steps} --only rms_norm,transpose,matmul_f16:1024x1024x1024", 1, **PEERS)
expect(text, "| matmul_f16 | 0 of 2 (none) | 2 of 2 (mma.sync) |", "matmul_f16, sm_90a fails")
expect(text, "rms_norm:8192x4096, sm_90 fails", "tk at rms_norm:37x67: it gives", "are wrong")
expect(text, "| transpose 37x67 |", "torch is left out: ImportError: no PyTorch here")
expect(text, "| tiny | 0.0e+00 |", "tiny: PyTorch is left out", "calling: tk: output 0 is off by")
assert [row["target"] for row in results["kernels"]] == ["sm_90"] * 3, "broken code is not timed"
assert len(results["pytorch"]) == 8, results
assert all(row["error"].endswith("no PyTorch here") for row in results["pytorch"]), results

Path("nothing/torch.py").write_text("import os\nos._exit(9)")
text, _ = bench("--only transpose", 0, **PEERS)
expect(text, "| transpose 37x67 |", "importing torch: it ended with status 9")

steps = "--steps conformance,launch,kernels --drivers cuda"
text, _ = bench(f"{steps} --only add", 1, TK_DOUBLE_FAIL="cuLaunchKernel:700")
expect(text, "0 of 1 topics pass", "pitfalls fails", "ILLEGAL_ADDRESS", "3 of 4 checks failed")

text, _ = bench("--only add --seconds 0", 1)
expect(text, "There was no time for:** add:33554432, sm_90")
text, _ = bench("--only add", 1, TK_DOUBLE_FAIL="cuInit:100")
expect(text, "cuda fails", "CUDA_ERROR_NO_DEVICE", "1 of 1 checks failed")

hung = Runner(os.environ, patience=0.1, jobs=1).run("sleep", "1000")
assert hung.has_hung and hung.error == "it hung for 0.1 s", hung
