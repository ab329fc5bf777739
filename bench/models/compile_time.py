"""The time to compile a model, with the reading and writing of its weights set aside."""

import pathlib
import re
import tempfile

from .cache import translate
from .cases import Case

WEIGHT = re.compile(r"arith\.constant dense_resource<\S+> : (tensor<(?:\d+x)*f32>)")
RESOURCES = "{-#"
WEIGHTS_FOR_A_KERNEL = 100  # well within the number of buffers that one may take


def sum_function(name: str, weights: list[re.Match[str]]) -> str:
    lines = [f"func.func @{name}(%i: index) -> f32 {{", "%sum0 = arith.constant 0.0 : f32"]
    for n, weight in enumerate(weights):
        indices = ", ".join(["%i"] * weight[1].count("x"))
        lines += [
            f"%w{n} = {weight[0]}",
            f"%x{n} = tensor.extract %w{n}[{indices}] : {weight[1]}",
            f"%sum{n + 1} = arith.addf %sum{n}, %x{n} : f32",
        ]
    return "\n".join([*lines, f"return %sum{len(weights)} : f32", "}\n"])


def write_weights_alone(model: pathlib.Path, path: pathlib.Path) -> None:
    """The same weights, in functions that only add up one element of each."""
    with model.open() as source, path.open("w") as file:
        found: dict[str, re.Match[str]] = {}
        for line in source:
            if line.startswith(RESOURCES):
                break
            found.update({weight[0]: weight for weight in WEIGHT.finditer(line)})
        weights = list(found.values())
        for first in range(0, len(weights), WEIGHTS_FOR_A_KERNEL):
            file.write(sum_function(f"from{first}", weights[first:][:WEIGHTS_FOR_A_KERNEL]))
        file.write(f"{RESOURCES}\n")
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
