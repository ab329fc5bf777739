"""What the graph and the tuner do for the 16-bit layers of models, as torch-mlir spells them."""

import json
import re

from harness import run, write
from tuning import Tuning

TARGET = "cuda:sm_90a"


def memref(shape, element):
    return f"memref<{shape}x{element}>"


def stage(name, type, body, value, *, axes="%i, %j", reduce=""):
    element = type[:-1].rpartition("x")[2]
    allocation = "" if name == "Y" else f"%{name} = tk.alloc : {type}"
    return f"""
  {allocation}
  tk.compute "{name}" %{name}[{axes}] {reduce} : {type} {{
    {body}
    tk.yield {value} : {element}
  }}"""


def product(name, type, left, right, *, element="f16", depth=64, axes="%i, %j"):
    body = f"""%a = memref.load {left}
    %b = memref.load {right}
    %x = arith.extf %a : {element} to f32
    %y = arith.extf %b : {element} to f32
    %p = arith.mulf %x, %y : f32"""
    return stage(name, type, body, "%p", axes=axes, reduce=f"reduce add(%k in {depth})")


def converted(name, type, source, source_type, op, axes="%i, %j"):
    body = f"%v = memref.load %{source}[{axes}] : {source_type}\n%w = {op}"
    return stage(name, type, body, "%w", axes=axes)


def function(parameters, *stages):
    return f"func.func @f({parameters}) {{{''.join(stages)}\n  return\n}}\n"


def kernels(source, sizes="", tolerance=""):
    write("model.mlir", source)
    command = f"tk-run model.mlir --device=sim --target={TARGET} {sizes}"
    run(f"{command} --check {tolerance}")
    return json.loads(run(f"{command} --profile --json"))["kernels"]


def stored(source):
    """The types of the temporaries that pass from one kernel to another."""
    write("model.mlir", source)
    program = run(f"tk-opt model.mlir --tk-choose-schedules=target={TARGET}")
    return re.findall(r"tk.alloc : (\S+)", program.partition("func.func @f(")[2])


WIDE, HALF, WEIGHTS = memref("72x64", "f32"), memref("72x64", "f16"), memref("64x64", "f16")
ROUND, WIDEN = "arith.truncf %v : f32 to f16", "arith.extf %v : f16 to f32"


def linear(name, source, weights="%W"):
    return product(name, WIDE, f"%{source}[%i, %k] : {HALF}", f"{weights}[%j, %k] : {WEIGHTS}")


def combined(name, type, first, second, op):
    body = f"%u = memref.load {first}\n%v = memref.load {second}\n%w = {op}"
    return stage(name, type, body, "%w")


# A bias is widened where it is added.
source = function(
    f"%X: {HALF}, %W: {WEIGHTS}, %B: memref<64xf16>, %Y: {WIDE}",
    converted("bias", "memref<64xf32>", "B", "memref<64xf16>", WIDEN, "%j"),
    linear("C", "X"),
    combined(
        "Y", WIDE, f"%C[%i, %j] : {WIDE}", "%bias[%j] : memref<64xf32>", "arith.addf %u, %v : f32"
    ),
)
assert len(kernels(source)) == 1

# An operand is rounded where it is made, and so is a gate that waits for the next product.
source = function(
    f"%X: {WIDE}, %W: {WEIGHTS}, %V: {WEIGHTS}, %Y: {HALF}",
    converted("made", WIDE, "X", WIDE, "math.tanh %v : f32"),
    converted("rounded", HALF, "made", WIDE, ROUND),
    linear("G", "rounded"),
    converted("gate", HALF, "G", WIDE, ROUND),
    linear("U", "rounded", "%V"),
    converted("up", HALF, "U", WIDE, ROUND),
    combined(
        "Y", HALF, f"%gate[%i, %j] : {HALF}", f"%up[%i, %j] : {HALF}", "arith.mulf %u, %v : f16"
    ),
)
assert stored(source) == [HALF, HALF], stored(source)
assert len(kernels(source, tolerance="--rtol=0.01")) == 3

# A norm squares the product's results as it sums them.
source = function(
    f"%X: {HALF}, %W: {WEIGHTS}, %Y: memref<72xf32>",
    linear("C", "X"),
    converted("result", HALF, "C", WIDE, ROUND),
    converted("wide", WIDE, "result", HALF, WIDEN),
    converted("squares", WIDE, "wide", WIDE, "arith.mulf %v, %v : f32"),
    stage(
        "Y",
        "memref<72xf32>",
        f"%v = memref.load %squares[%i, %j] : {WIDE}",
        "%v",
        axes="%i",
        reduce="reduce add(%j in 64)",
    ),
)
assert stored(source) == [HALF], stored(source)

# The pixels of a 1x1 convolution are one side, so TMA reads rows of 6 as they lie.
IMAGE, RESULT = memref("2x64x4x6", "f16"), memref("2x64x4x6", "f32")
source = function(
    f"%X: {IMAGE}, %W: {WEIGHTS}, %Y: {RESULT}",
    product(
        "Y",
        RESULT,
        f"%X[%n, %k, %h, %w] : {IMAGE}",
        f"%W[%c, %k] : {WEIGHTS}",
        axes="%n, %c, %h, %w",
    ),
)
(kernel,) = kernels(source)
assert kernel["matrix_instructions"] == 2 * 4 * 4, kernel  # images, warps, steps of the depth

# Bound fp8 weights that lie along the columns are copied once, for all the tilings of any rows.
ROWS, BYTES, SUMS = memref("?x128", "f8E5M2"), memref("128x192", "f8E5M2"), memref("?x192", "f32")
source = function(
    f'%X: {ROWS} {{tk.shape = "M,_"}}, %W: {BYTES} {{tk.bound}}, %Y: {SUMS} {{tk.shape = "M,_"}}',
    product(
        "Y", SUMS, f"%X[%i, %k] : {ROWS}", f"%W[%k, %j] : {BYTES}", element="f8E5M2", depth=128
    ),
)
assert len(kernels(source, "--size M=130")) == 1
assert run(f"tk-opt model.mlir --tk-to-gpu=target={TARGET}").count("tk.kept") == 1

# A schedule that names that copy is for this chip alone, so others still compile.
write("chosen.mlir", chosen := run(f"tk-opt model.mlir --tk-choose-schedules=target={TARGET}"))
assert f'for "{TARGET}"' in chosen and '"Y.right"' in chosen, chosen
assert "ldmatrix" in run("tk-translate chosen.mlir --target=cuda:sm_80 --emit=ptx")

# The tuner changes the tiles, and a larger one gets fewer slots.
source = function(f"%X: {HALF}, %W: {WEIGHTS}, %Y: {WIDE}", linear("Y", "X"))
tuning = Tuning(source, TARGET, "f", [(72, 64), (64, 64), (72, 64)])
assert f'for "{TARGET}"' in tuning.start and "[64, 64] by 64 depth 8" in tuning.start, tuning.start
near = "".join(tuning.neighbours(tuning.start, range(80)))
for words in "[128, 64] by 64 depth 5", "[64, 128] by 64 depth 5", "by 128 depth 4", "64 depth 7":
    assert words in near, words
