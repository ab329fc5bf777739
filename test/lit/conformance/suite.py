"""What every device must get right, with each image put through its vendor's checker.

usage: suite.py DEVICE [TOPIC...]

A topic is a script here. It has a `check` of a device, or a test for each kernel in its .mlir file.
"""

import importlib
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import tk

HERE = Path(__file__).parent
TOPICS = sorted({path.stem for path in HERE.glob("*.py")} - {"prebuilt", "scalars", "suite"})


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_spirv(path, chip):
    output_of("spirv-val", "--target-env", "vulkan1.1", path)


def check_ptx(path, chip):
    if shutil.which("ptxas"):  # the CUDA toolkit is optional
        output_of("ptxas", f"-arch={chip}", path, "-o", f"{path}.cubin")


def check_hsaco(path, chip):
    assert output_of("llvm-nm", "--dynamic", "--defined-only", path)
    assert not output_of("llvm-nm", "--dynamic", "--undefined-only", path)


CHECKERS = {
    "vulkan": ("spv", check_spirv),
    "cuda": ("ptx", check_ptx),
    "rocm": ("hsaco", check_hsaco),
}


class Device:
    is_unknown = False  # if so, it may allow fewer threads in a block than tk does

    def __init__(self, name):
        driver, self.target = tk.SETUPS[name]
        self.name, self.handle = name, tk.open_device(driver)

    def load(self, text):
        family, _, chip = self.target.partition(":")
        module = tk.Module(text, self.name)
        if family in CHECKERS:
            kind, check = CHECKERS[family]
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"image.{kind}")
                path.write_bytes(module.code.rstrip(b"\0") if kind == "ptx" else module.code)
                check(path, chip)
        return module


def passes(topic, device):
    script, start = importlib.import_module(topic), time.process_time()
    try:
        if hasattr(script, "check"):
            script.check(device)
        else:
            tk.run_tests(HERE / f"{topic}.mlir", vars(script), device.load)
    except Exception:
        print(f"{topic}: FAILED\n{traceback.format_exc()}", flush=True)
        return False
    print(f"{topic}: ok, {time.process_time() - start:.1f} s", flush=True)
    return True


def main(name, *topics):
    device = Device(name)
    results = [passes(topic, device) for topic in topics or TOPICS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
