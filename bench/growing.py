"""Programs of any size, along three axes: stages, the depth of a body, and constants."""

import random

MATRIX = "memref<?x?xf32>"
PARAMETERS = f'%X: {MATRIX} {{tk.shape = "R,C"}}, %Y: {MATRIX} {{tk.shape = "R,C"}}'
TENSOR = "tensor<64x64xf32>"

# --- In tk's dialect ------------------------------------------------------------------------------


def function(body, name="main", parameters=""):
    return f"""
func.func @{name}({PARAMETERS}{parameters}) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %R = tk.dim %X[0] : {MATRIX}
  %C = tk.dim %X[1] : {MATRIX}
  %last = arith.subi %C, %one : index{body}
  return
}}"""


def lines(make, numbers):
    return "".join(f"\n    {make(n)}" for n in numbers)


def stage(name, output, body, result):
    return f"""
  tk.compute "{name}" {output}[%r, %c] : {MATRIX} {{{body}
    tk.yield {result} : f32
  }}"""


def step(number, source, output, is_mirrored=False):
    other = f"{source}[%r, %back]" if is_mirrored else "%X[%r, %c]"
    body = f"""
    %back = arith.subi %last, %c : index
    %x = memref.load {source}[%r, %c] : {MATRIX}
    %w = memref.load {other} : {MATRIX}
    %k = arith.constant {number}.5 : f32
    %y = math.fma %x, %k, %w : f32"""
    return stage(f"s{number}", output, body, "%y")


def chain(count, is_mirrored=False):
    buffers = ["%X", *(f"%t{n}" for n in range(1, count)), "%Y"]
    body = lines(lambda name: f"{name} = tk.alloc(%R, %C) : {MATRIX}", buffers[1:-1])
    return function(body + "".join(step(n, *buffers[n : n + 2], is_mirrored) for n in range(count)))


def functions(count):
    return "".join(function(step(n, "%X", "%Y"), f"f{n}") for n in range(count))


def outputs(count):
    parameters = "".join(f', %Y{n}: {MATRIX} {{tk.shape = "R,C"}}' for n in range(count))
    return function("".join(step(n, "%X", f"%Y{n}") for n in range(count)), parameters=parameters)


def updates(count):
    return function("".join(step(n, "%Y", "%Y") for n in range(count)))


def deep(count, make, parameters=""):
    """One stage, in which `make` gives the lines that lead from %v{n} to %v{n + 1}."""
    body = f"\n    %v0 = memref.load %X[%r, %c] : {MATRIX}" + lines(make, range(count))
    return function(stage("Y", "%Y", body, f"%v{count}"), parameters=parameters)


def arithmetic(count):
    ops = ["addf", "mulf", "subf", "maximumf"]
    return deep(count, lambda n: f"%v{n + 1} = arith.{ops[n % 4]} %v{n}, %v{n // 2} : f32")


def scalars(count):
    return deep(
        count,
        lambda n: (
            f"""%k{n} = arith.constant {n}.25 : f32
    %v{n + 1} = math.fma %v{n}, %v0, %k{n} : f32"""
        ),
    )


def taps(count):
    return deep(
        count,
        lambda n: (
            f"""%k{n} = arith.constant {n} : index
    %a{n} = arith.addi %c, %k{n} : index
    %x{n} = memref.load %W[%r, %a{n}] : {MATRIX}
    %v{n + 1} = arith.addf %v{n}, %x{n} : f32"""
        ),
        f', %W: {MATRIX} {{tk.shape = "R,C+{count}"}}',
    )


def selects(count):
    return deep(
        count,
        lambda n: (
            f"""%k{n} = arith.constant {n} : index
    %is{n} = arith.cmpi sgt, %c, %k{n} : index
    %x{n} = memref.load %W[%k{n}, %c] : {MATRIX}
    %v{n + 1} = arith.select %is{n}, %x{n}, %v{n} : f32"""
        ),
        f', %W: {MATRIX} {{tk.shape = "{count},C"}}',
    )


def chosen_indices(count):
    """Each load's index is chosen by the value before it."""
    return deep(
        count,
        lambda n: (
            f"""%k{n} = arith.constant {n}.5 : f32
    %is{n} = arith.cmpf olt, %v{n}, %k{n} : f32
    %a{n} = arith.select %is{n}, {f"%a{n - 1}" if n else "%last"}, %c : index
    %v{n + 1} = memref.load %X[%r, %a{n}] : {MATRIX}"""
        ),
    )


def branch(n, otherwise):
    return f"""%k{n} = arith.constant {n + 1} : index
    %is{n} = arith.cmpi sge, %c, %k{n} : index
    %v{n + 1} = scf.if %is{n} -> f32 {{
      %a{n} = arith.subi %c, %k{n} : index
      %x{n} = memref.load %X[%r, %a{n}] : {MATRIX}
      {otherwise}"""


def branches(count):
    return deep(
        count,
        lambda n: (
            branch(n, f"%y{n} = arith.addf %x{n}, %v{n} : f32")
            + f"\n      scf.yield %y{n} : f32\n    }} else {{ scf.yield %v{n} : f32 }}"
        ),
    )


def nested_branches(count):
    """MLIR's parser recurses, so tk takes regions no more than 256 deep."""
    count //= 5
    body = f"\n    %v0 = memref.load %X[%r, %c] : {MATRIX}" + lines(
        lambda n: branch(n, ""), range(count)
    )
    for n in reversed(range(count)):
        inner = f"%v{n + 2}" if n + 1 < count else "%v0"
        body += f"""
      %y{n} = arith.addf %x{n}, {inner} : f32
      scf.yield %y{n} : f32
    }} else {{ scf.yield %v0 : f32 }}"""
    return function(stage("Y", "%Y", body, "%v1"))


def unrolled_loop(count):
    body = lines(
        lambda n: (
            f"""%k{n} = arith.constant {n} : index
    %x{n} = memref.load %W[%r, %k{n}] : {MATRIX}
    %y{n} = arith.mulf %x{n}, %x{n} : f32
    memref.store %y{n}, %W[%r, %k{n}] : {MATRIX}"""
        ),
        range(count),
    )
    parameters = f', %W: {MATRIX} {{tk.shape = "R,{count}"}}'
    return function(f"\n  tk.for %r in %R parallel {{{body}\n  }}", parameters=parameters)


# --- In linalg ------------------------------------------------------------------------------------


def on_tensors(body, result, parameters="", result_type=TENSOR, kind=TENSOR):
    return f"""
func.func @main(%v0: {kind}{parameters}) -> {result_type} {{
    %empty = tensor.empty() : {TENSOR}
    %zero = arith.constant 0.0 : f32
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : {TENSOR}) -> {TENSOR}{body}
    return {result} : {result_type}
}}"""


def apply(op, result, x, y, initial="%empty"):
    operands = f"ins({x}, {y} : {TENSOR}, {TENSOR}) outs({initial} : {TENSOR})"
    return f"{result} = linalg.{op} {operands} -> {TENSOR}"


def arguments(count, kind=TENSOR):
    return "".join(f", %w{n}: {kind}" for n in range(count))


def sum_of_arguments(count):
    body = lines(lambda n: apply("add", f"%v{n + 1}", f"%v{n}", f"%w{n}"), range(count))
    return on_tensors(body, f"%v{count}", arguments(count))


def dynamic_sum(count):
    kind = "tensor<?x?xf32>"
    body = lines(lambda n: f"%v{n + 1} = arith.addf %v{n}, %w{n} : {kind}", range(count))
    return on_tensors(body, f"%v{count}", arguments(count, kind), kind, kind)


def fan_out_and_in(count):
    body = lines(
        lambda n: (
            f"""%k{n} = arith.constant dense<{n}.5> : {TENSOR}
    {apply("max", f"%x{n}", "%v0", f"%k{n}")}"""
        ),
        range(count // 2),
    )
    body += lines(lambda n: apply("add", f"%v{n + 1}", f"%v{n}", f"%x{n}"), range(count // 2))
    return on_tensors(body, f"%v{count // 2}")


def layers(count):
    body = lines(
        lambda n: (
            f"""{apply("matmul", f"%x{n}", f"%v{n}", f"%w{n}", "%zeros")}
    {apply("max", f"%v{n + 1}", f"%x{n}", "%zeros")}"""
        ),
        range(count // 2),
    )
    return on_tensors(body, f"%v{count // 2}", arguments(count // 2))


def concatenation(count):
    kind = f"tensor<64x{64 * count}xf32>"
    parts = ", ".join(f"%w{n}" for n in range(count))
    body = f"""
    %all = tensor.concat dim(1) {parts} : ({", ".join([TENSOR] * count)}) -> {kind}
    %y = arith.mulf %all, %all : {kind}"""
    return on_tensors(body, "%y", arguments(count), kind)


def dynamic_concatenation(count):
    kind = "tensor<?x?xf32>"
    parts = ", ".join(f"%w{n}" for n in range(count))
    body = f"\n    %all = tensor.concat dim(1) {parts} : ({', '.join([kind] * count)}) -> {kind}"
    return on_tensors(body, "%all", arguments(count, kind), kind)


def insertions(count):
    kind = f"tensor<{64 * count}x64xf32>"
    body = f"\n    %t0 = arith.constant dense<0.0> : {kind}" + lines(
        lambda n: (
            f"%t{n + 1} = tensor.insert_slice %w{n} into %t{n}[{64 * n}, 0] [64, 64] [1, 1]"
            f" : {TENSOR} into {kind}"
        ),
        range(count),
    )
    return on_tensors(
        body + f"\n    %y = math.absf %t{count} : {kind}", "%y", arguments(count), kind
    )


def reshapes(count):
    split = "tensor<64x8x8xf32>"
    body = f"\n    %parts = tensor.empty() : {split}" + lines(
        lambda n: (
            f"""%e{n} = tensor.expand_shape %v{n} [[0], [1, 2]] output_shape [64, 8, 8]
      : {TENSOR} into {split}
    %t{n} = linalg.transpose ins(%e{n} : {split}) outs(%parts : {split}) permutation = [0, 2, 1]
    %c{n} = tensor.collapse_shape %t{n} [[0], [1, 2]] : {split} into {TENSOR}
    {apply("add", f"%v{n + 1}", f"%c{n}", "%v0")}"""
        ),
        range(count // 2),
    )
    return on_tensors(body, f"%v{count // 2}")


def dense(rng, elements):
    """Normal numbers near 1, in hexadecimal."""
    data = bytearray(rng.randbytes(4 * elements))
    data[3::4] = b"\x3f" * elements
    return f'dense<"0x{data.hex()}">'


def many_constants(count):
    rng, row = random.Random(0), "tensor<64xf32>"
    body = lines(
        lambda n: (
            f"""%k{n} = arith.constant {dense(rng, 64)} : {row}
    %w{n} = linalg.broadcast ins(%k{n} : {row}) outs(%empty : {TENSOR}) dimensions = [0]
    {apply("add", f"%v{n + 1}", f"%v{n}", f"%w{n}")}"""
        ),
        range(count),
    )
    return on_tensors(body, f"%v{count}")


def many_weights(count):
    rng = random.Random(0)
    body = lines(
        lambda n: (
            f"""%w{n} = arith.constant {dense(rng, 64 * 64)} : {TENSOR}
    {apply("matmul", f"%v{n + 1}", f"%v{n}", f"%w{n}", "%zeros")}"""
        ),
        range(count),
    )
    return on_tensors(body, f"%v{count}")


def large_constant(count, is_decimal=False):
    rng, elements = random.Random(0), count * (256 if is_decimal else 16384)
    kind = f"tensor<{elements}xf32>"
    if is_decimal:
        value = f"dense<[{', '.join(f'{rng.random():.6f}' for _ in range(elements))}]>"
    else:
        value = dense(rng, elements)
    body = f"\n    %k = arith.constant {value} : {kind}\n    %y = arith.addf %v0, %k : {kind}"
    return on_tensors(body, "%y", "", kind, kind)


PROGRAMS = {
    "stages": {
        "A chain that fuses": chain,
        "A chain that does not": lambda count: chain(count, True),
        "Functions": functions,
        "An output each": outputs,
        "Updates in place": updates,
        "A sum of arguments": sum_of_arguments,
        "A sum of dynamic arguments": dynamic_sum,
        "Fan-out and fan-in": fan_out_and_in,
        "Matmuls and activations": layers,
        "A concatenation": concatenation,
        "A dynamic concatenation": dynamic_concatenation,
        "Inserted slices": insertions,
        "Reshapes and transpositions": reshapes,
    },
    "depth": {
        "Arithmetic": arithmetic,
        "Taps of a filter": taps,
        "Selects that load": selects,
        "Selected indices": chosen_indices,
        "Branches that load": branches,
        "Nested branches, a fifth as many": nested_branches,
        "Stores in a loop": unrolled_loop,
    },
    "constants": {
        "Scalars": scalars,
        "Small tensors": many_constants,
        "Weights of matmuls": many_weights,
        "One tensor, of 64 KiB for each": large_constant,
        "One in decimal, of 1 KiB for each": lambda count: large_constant(count, True),
    },
}
