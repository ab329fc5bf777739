"""Runs conformance kernels that Metal can have, from their Metal source compiled as C++.

usage: stand_in.py FOLDER, which holds driver.so
"""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import tk

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE.parent / "conformance"), str(HERE.parent / "math")]

import accuracy  # noqa: E402
import arithmetic  # noqa: E402
import atomics  # noqa: E402
import constants  # noqa: E402
import elements  # noqa: E402
import harness  # noqa: E402
import names  # noqa: E402
import shuffles  # noqa: E402

COMPILER = ["clang++", "-std=c++14", "-fsigned-char", "-ffp-contract=off", "-shared", "-fPIC"]
COMPILER += ["-Werror", "-Wno-unknown-attributes"]
ENTRY_PARAMETERS = "(void **buffers, uint3 thread_id, uint3 group, uint3 groups)"
BUILT_INS = {
    "thread_position_in_threadgroup": "thread_id",
    "threadgroup_position_in_grid": "group",
    "threadgroups_per_grid": "groups",
}


def argument_for(parameter):
    declaration, place = re.fullmatch(r"(.*) \w+ \[\[(.*)\]\]", parameter).groups()
    if place in BUILT_INS:
        return BUILT_INS[place]
    return f"*({declaration.rstrip('&')} *)buffers[{re.fullmatch(r'buffer.([0-9]+).', place)[1]}]"


def as_cpp(source):
    """Shared storage becomes static, and each kernel gets an entry that the driver can call."""
    text = re.sub(r"^    threadgroup ", "    static ", source, flags=re.MULTILINE)
    text = re.sub(r"\b\d+\.\d+(e[-+]?\d+)?\b", r"\g<0>f", text)  # Metal has no double
    text = text.replace("\nkernel void ", "\nkernel void metal_") + "\nvoid (*meet)();\n"
    for name, parameters in re.findall(r"^kernel void (\w+)\((.*)\)$", source, re.MULTILINE):
        arguments = ", ".join(argument_for(p) for p in parameters.split(", ") if p)
        text += f'extern "C" void {name}{ENTRY_PARAMETERS} {{ metal_{name}({arguments}); }}\n'
    return text


class Device:
    def __init__(self, folder):
        self.folder, self.count = Path(folder), 0
        self.driver = ctypes.CDLL(str(self.folder / "driver.so"))
        tk.checked("tk_driver_add", self.driver.metal_driver)
        tk.SETUPS["metal"] = ("metal", "metal")

    def load(self, text):
        self.count += 1
        library = self.folder / f"kernels{self.count}.so"
        source = library.with_suffix(".cpp")
        source.write_text(as_cpp(tk.compile_source(text, "metal", "metal").decode()))
        subprocess.run([*COMPILER, "-I", HERE / "Inputs", source, "-o", library], check=True)
        os.environ["TK_TEST_METAL_KERNELS"] = str(library)
        return tk.Module(text, "metal")


def check_softmax(device):
    module = device.load((HERE.parents[2] / "examples" / "softmax.mlir").read_text())
    x, y = tk.numbers(3, 301), tk.poison(3, 301)
    x[1, 7] = -np.inf
    module(x, y)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def check_math(device):
    """The scripts of ../math, but for their f64, and with a call that does not need tk-run."""

    def call(cases, inputs, target):
        results = np.zeros_like(inputs[0])
        device.load(harness.source(cases, inputs.shape[2], lanes=1))(*inputs, results)
        return results

    checks = [check for check in arithmetic.all_checks("metal") if "f64" not in check[0].body]
    arithmetic.all_checks = lambda target: checks
    accuracy.CHECKS = [check for check in accuracy.CHECKS if check[1] != harness.F64]
    for script in (
        lambda: arithmetic.main("metal", call),
        lambda: accuracy.main("metal", 200, call),
        lambda: constants.main("metal", "f16", "f32", call=call),
    ):
        try:
            script()
        except SystemExit as end:
            assert not end.code


def main(folder):
    device = Device(folder)
    check_softmax(device)
    names.check(device)
    elements.check(device, without=["f64"])
    shuffles.check(device, without=["f64"])
    atomics.check(device, without=["f64", "i64"])
    check_math(device)


if __name__ == "__main__":
    main(sys.argv[1])
