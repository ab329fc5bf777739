# RUN: %python %s %t
# Its C program would need their library ahead of all others.
# UNSUPPORTED: sanitizers
"""Device code saved alone and joined to a host half, and a module's source read back."""

import shutil
from pathlib import Path

from harness import refused, run, write
from shipping import GPUS, build

TRANSLATE = "tk-translate add_pipeline.mlir"
MISMATCH = "its stamp does not match: it must come from the same source, options and compiler"

build("cases")
for device, target, kind in GPUS:
    run(f"{TRANSLATE} --target={target} -g -o device.{kind}")  # -g, for the stand-ins for GPUs
    for host in ("tkm", "so"):  # the bytecode host, and the llvm host
        run(f"{TRANSLATE} --target={target} --no-device -o {device}.{host}")
        run(f"./cases add_pipeline {device}.{host} {device} device.{kind}")
run("spirv-val --target-env vulkan1.1 device.spv")

# The CPU's code stays, and each GPU takes its own.
expected = run("tk-run add_pipeline.mlir --size n=1027")
run(f"{TRANSLATE} --target=cpu --target=vulkan --target=opencl --no-device -o host.tkm")
HOST = "tk-run host.tkm --size n=1027"
assert run(HOST) == expected
assert run(f"{HOST} --device=vulkan --import device.cl --import device.spv") == expected
assert "cpu\ntarget vulkan (host half)\ntarget opencl\n" in run(f"{HOST} --import device.cl --list")
refused(
    f"{HOST} --device=vulkan --import device.cl",
    "the module is a host half, and its device code for vulkan has not been imported",
)

assert run("tk-run cuda.tkm --device=sim --import device.ptx --size n=1027") == expected

# The halves may start from different points of the pipeline.
for device, target, kind in GPUS:
    lowering = {"vulkan": "spirv", "cuda": "nvvm", "rocm": "rocdl"}.get(device, device)
    for point in ("gpu", lowering):
        partly = run(f"tk-opt add_pipeline.mlir --tk-to-{point}=target={target}")
        run(f"tk-translate --target={target} -o partly.{kind}", input=partly.encode())
        run(f"tk-run {device}.tkm --import partly.{kind} --list")

# Kernels of the same names and arguments, which compute something else.
write("other.mlir", Path("add_pipeline.mlir").read_text().replace("1.0", "2.0"))
run("tk-translate other.mlir -o other.spv")
write(
    "mark.mlir",
    """func.func @mark(%A: memref<9xindex>, %i: index) attributes {tk.unchecked} {
         %at = memref.load %A[%i] : memref<9xindex>
         memref.store %i, %A[%at] : memref<9xindex>
         return
       }""",
)
run("tk-translate mark.mlir --target=vulkan --no-device -o unchecked.tkm")
run("tk-translate mark.mlir --bounds-checks -o checked.spv")
write("short.spv", Path("device.spv").read_bytes()[:-40])
refused(f"{HOST} --import other.spv", "importing other.spv", MISMATCH, "be for vulkan, opencl")
refused("tk-run unchecked.tkm --import checked.spv", MISMATCH)
run("tk-translate add.mlir --target=vulkan -o complete.tkm")
refused("tk-run complete.tkm --size N=9 --import other.spv", "the module lacks no device code")
refused(f"{HOST} --import short.spv", "importing short.spv: it is truncated")
refused(f"{HOST} --import other.mlir", "it has no stamp, so it is not device code")
refused(f"{HOST} --import absent.ptx", "importing absent.ptx: No such file")
refused(f"{HOST} --import .", "importing .: Is a directory")
refused(f"{HOST} --import device.cl --save 2=device.cl", "it is the input device.cl")
refused("tk-run vulkan.tkm --import device.spv --import device.spv", "lacks no device code")

# Each form of a vendor's code carries the stamp, and a chip's code fits no other's host.
run(f"{TRANSLATE} --target=cuda:sm_80 --target=rocm --no-device -o vendors.tkm")
run(f"{TRANSLATE} --target=cuda:sm_80 -o sm_80.ptx")
run(f"{TRANSLATE} --target=cuda:sm_90 -o sm_90.ptx")
run(f"{TRANSLATE} -o gfx942.hsaco")
run("llvm-readelf --notes gfx942.hsaco")
VENDORS = "tk-run vendors.tkm --list --import gfx942.hsaco"
assert "host half" not in run(f"{VENDORS} --import sm_80.ptx")
refused(f"{VENDORS} --import sm_90.ptx", MISMATCH, "be for cuda:sm_80")
if shutil.which("ptxas"):  # the CUDA toolkit is optional
    run(f"{TRANSLATE} --target=cuda:sm_80 -o sm_80.cubin")
    assert "host half" not in run(f"{VENDORS} --import sm_80.cubin")
    run("ptxas -arch=sm_86 sm_80.ptx -o assembled.cubin")
    assert "host half" not in run(f"{VENDORS} --import assembled.cubin")

refused(f"{TRANSLATE} --no-device -o a.tkm", "leaves out the code for GPUs; name one with --target")
refused(f"{TRANSLATE} --no-device -o a.ptx", "--no-device is for modules, but ptx is device code")

# --source
run(f"{TRANSLATE} --target=cpu --target=cuda:sm_80 --target=opencl -o whole.tkm")
for target, file in (("cuda", "sm_80.ptx"), ("opencl", "device.cl")):
    assert run(f"tk-run whole.tkm --source --target={target}") == Path(file).read_text()
everything = run("tk-run whole.tkm --source")
assert everything.startswith("// --- cpu ---\n// the code for cpu is binary (")
assert "// --- cuda:sm_80 ---" in everything and "kernel" in everything
assert "has not been imported" in run("tk-run opencl.tkm --source")
assert run("tk-run opencl.tkm --source --import device.cl") == Path("device.cl").read_text()
assert run("tk-run static_handle.mlir --source") == "// there are no kernels for cpu\n"
refused("tk-run whole.tkm --source --list", "choose one of --list and --source")
refused("tk-run whole.tkm --source --bench", "--source calls nothing")
