"""tk and its peers, a module each.

`variants(workload, options)` gives the side's ways to do a case, of which the fastest is taken.
"""

import importlib

LIBRARIES = ("numpy", "torch", "onnxruntime")
COMPILERS = ("tvm", "iree", "halide")
PEERS = (*LIBRARIES, "clang", *COMPILERS)
TITLES = {
    "tk": "tk",
    "numpy": "NumPy",
    "torch": "PyTorch",
    "onnxruntime": "ONNX Runtime",
    "clang": "clang",
    "tvm": "TVM",
    "iree": "IREE",
    "halide": "Halide",
}
PACKAGES = {
    "numpy": "numpy",
    "torch": "torch",
    "onnxruntime": "onnxruntime",
    "tvm": "apache-tvm",
    "iree": "iree-base-compiler",
    "halide": "halide",
}


def load(name):
    return importlib.import_module(f"{__name__}.{name}")
