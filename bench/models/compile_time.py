"""The time to compile a model, with the reading and writing of its weights set aside."""

import pathlib
import re
import tempfile

from .cache import translate
from .cases import Case

WEIGHT = re.compile(r"arith\.constant dense_resource<\S+> : (tensor<(?:\d+x)*(\w+)>)")
RESOURCES = "{-#"


def write_weights_alone(model: pathlib.Path, path: pathlib.Path) -> None:
    """The same weights, in a function that only adds up one element of each."""
    with model.open() as source, path.open("w") as file:
        weights = {}
        for line in source:
            if line.startswith(RESOURCES):
                break
            weights.update({found[0]: found for found in WEIGHT.finditer(line)})
        floats = [found for found in weights.values() if found[2] == "f32"]
        file.write("func.func @main(%i: index) -> f32 {\n%sum0 = arith.constant 0.0 : f32\n")
        for n, found in enumerate(floats):
            indices = ", ".join(["%i"] * found[1].count("x"))
            file.write(
                f"%w{n} = {found[0]}\n%x{n} = tensor.extract %w{n}[{indices}] : {found[1]}\n"
            )
            file.write(f"%sum{n + 1} = arith.addf %sum{n}, %x{n} : f32\n")
        file.write(f"return %sum{len(floats)} : f32\n}}\n{RESOURCES}\n")
        file.writelines(source)


def without_weights(case: Case, build: pathlib.Path) -> float:
    """The least of two tries, less that of a source with the same weights and next to no code."""
    with tempfile.TemporaryDirectory(dir=case.file("")) as name:
        model, bare = case.file("model.mlir"), pathlib.Path(name) / "weights.mlir"
        write_weights_alone(model, bare)
        whole, weights = (
            min(translate(build, source, bare.with_suffix(".tkm"), "cpu") for _ in range(2))
            for source in (model, bare)
        )
    return whole - weights
